/* redact.h - keeping from each reader what Slurm's PrivateData hides from them.
 *
 * The dispatcher gives each caller a Viewer. There are then three guards:
 *
 * 1. A command declares the kinds of private data that it `filters_private`. It is refused to a
 * reader from whom any other kind is hidden, so a new one is closed at first.
 * 2. A handler asks policy/privacy.h or visibility.h about a value before it counts or writes it.
 * 3. Every reply passes through redact_reply, in case a handler forgot to ask. That takes hidden
 *    jobs, approved reservations, nodes and partitions out of any JSON, wherever they are. It alone
 *    hides the blockers of a job, and the names in refusals and warnings. */
#pragma once

#include "daemon/daemon.h"

/* Fails if something is hidden from the reader that is not among the PrivateKinds of
 * `filters_private`. */
bool redact_check_request(const Viewer *viewer, unsigned filters_private, GError **error);

/* Takes out of `report` what redact_reply would, for a handler that words the report itself. */
void redact_json(const Daemon *daemon, const Caller *caller, json_t *report);

/* Takes ownership of `reply`, and returns it as the caller may see it. */
Message *redact_reply(const Daemon *daemon, const Caller *caller, const Message *request,
                      Message *reply);
