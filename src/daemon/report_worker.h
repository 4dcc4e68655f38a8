/* report_worker.h - reports on the history, worked out one at a time on a thread that reads the
 * store through a connection of its own. However long one takes, it delays no submission. */
#pragma once

#include "daemon/daemon.h"

ReportWorker *report_worker_create(Daemon *daemon, uv_loop_t *loop);

/* Waits for a report that is under way. */
void report_worker_destroy(ReportWorker *report_worker);

/* No report begins while the history is being renamed. This begins one that has waited for that. */
void report_worker_resume(ReportWorker *report_worker);

/* For a MESSAGE_REPORT. One that is released before it has begun never begins. */
AsyncHandler report_worker_start;

/* For a MESSAGE_COMMAND that only reads the history; NULL for any other. */
AsyncHandler report_worker_start_command;
