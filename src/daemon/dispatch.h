/* dispatch.h - the requests that are owed a reply, and what each waits for.
 *
 * A turn of the loop makes the changes first, and one commit covers them all before any is
 * acknowledged. Questions come after it, so that they never see what is not on disk. So do the
 * commands, and one that writes gets a commit of its own. Both are taken in the order that they
 * came, passing over a user who has had their allowance. */
#pragma once

#include "daemon/connections.h"

typedef struct Dispatcher Dispatcher;

Dispatcher *dispatch_create(Daemon *daemon);

/* Before the connections, whose requests go unanswered. */
void dispatch_destroy(Dispatcher *dispatcher);

ConnectionHandlers dispatch_handlers(Dispatcher *dispatcher);
void dispatch_changes(Dispatcher *dispatcher);
void dispatch_queries(Dispatcher *dispatcher);
