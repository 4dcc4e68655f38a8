/* jobs.h - listing jobs. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/handlers/job_filter.h"

MessageHandler handle_list, handle_script;

/* The reply to MESSAGE_LIST, with only what the caller may see; or NULL. */
Message *list_jobs(Daemon *daemon, const Caller *caller, const JobFilter *filter, GError **error);

/* Like engine_list, without the jobs that are hidden from the caller. */
bool visit_visible_jobs(Daemon *daemon, const Caller *caller, const JobFilter *filter,
                        JobVisitor *visit, void *context, GError **error);

/* A copy of the job that `id` names. Of several tasks or runs, it is one that waits if that is
 * preferred, and else the last to start. One that is hidden from the caller is not found. */
Job *find_one_job(Daemon *daemon, const Caller *caller, const char *id, bool prefers_waiting,
                  QueueStatus *status, GError **error);
