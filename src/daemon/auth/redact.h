/* redact.h - keeping from each reader what Slurm's PrivateData hides from them.
 *
 * The agenda gives each caller a Viewer, and then guards the request at both ends:
 *
 * 1. A route, and each command of a form, declares the kinds of private data that it `honours`. It
 *    is refused to a reader from whom any other kind is hidden, so a new one is closed at first.
 * 2. Every reply passes through redact_reply. That takes the hidden jobs, reservations, nodes and
 *    partitions out of any JSON, wherever they are, and hidden names out of refusals and warnings.
 *
 * So a handler itself asks the Viewer only for what it counts, sums, pages or writes as records. */
#pragma once

#include "daemon/daemon.h"

/* Fails if something is hidden from the reader that is not among the PrivateKinds of `honours`. */
bool redact_check_route(const Viewer *viewer, unsigned honours, GError **error);

/* For a reservation as reservation_to_json writes it. */
bool redact_shows_reservation(const Daemon *daemon, const Caller *caller,
                              const json_t *reservation);

/* Takes over `reply`, and returns it as the caller may see it. */
Message *redact_reply(const Daemon *daemon, const Caller *caller, const Message *request,
                      Message *reply);

/* redact_text.c */

/* A copy of a message without each clause that names something hidden, unless the request itself
 * named it. Clauses are divided by "; ". */
char *redact_text(const Daemon *daemon, const Caller *caller, const Message *request,
                  const char *text);
