/* report_worker.h - reports on the history, worked out one at a time on a thread that reads the
 * store through a connection of its own. However long one takes, it delays no submission. */
#pragma once

#include "daemon/handlers/handler.h"

/* Waits for the report that is being made, and drops the others. */
void report_worker_stop(Daemon *daemon);

/* Begins the next report, unless one is being made or the history is being renamed. */
void report_worker_resume(Daemon *daemon);

/* Queues a handler, with what it may use of `ctx`. `flags` are its command's. If the reply is
 * released before the handler has begun, it never begins. */
AsyncReply *report_worker_start(const Context *ctx, Handler *handler, unsigned flags);
