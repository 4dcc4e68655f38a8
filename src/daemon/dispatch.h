/* dispatch.h - the calls that are owed a reply, and what each waits for.
 *
 * A turn of the loop makes the changes to jobs first, and one commit covers them all before any is
 * acknowledged. The queries come after it, so that they never see what is not on disk. A command
 * counts as a query, and one that writes gets a commit of its own. Calls are taken in the order in
 * which they came, but those of a user who is over their limits wait. */
#pragma once

#include "daemon/connections.h"

typedef struct {
    Daemon *daemon;
    GQueue changes, queries; /* Calls */
} Dispatcher;

/* Returns the handlers through which the connections fill the dispatcher. */
ConnectionHandlers dispatch_handlers(Dispatcher *dispatcher);

void dispatch_changes(Dispatcher *dispatcher);
void dispatch_queries(Dispatcher *dispatcher);

/* Drops the calls without a reply. Call it before the connections are destroyed. */
void dispatch_clear(Dispatcher *dispatcher);
