/* report_worker.h - reports on the history, worked out one at a time on a thread that reads the
 * store through a connection of its own. However long one takes, it delays no submission. */
#pragma once

#include "daemon/handlers/handler.h"

ReportWorker *report_worker_create(Daemon *daemon);

/* Waits for a report that is under way. */
void report_worker_destroy(ReportWorker *report_worker);

/* No report begins while the history is being renamed. This begins one that has waited for that. */
void report_worker_resume(ReportWorker *report_worker);

/* Queues a handler, with what it may use of `ctx`. `flags` are its command's. If the reply is
 * released before the handler has begun, it never begins. */
AsyncReply *report_worker_start(const Context *ctx, Handler *handler, unsigned flags);
