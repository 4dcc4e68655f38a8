/* jobs.h - what the handlers that read, submit and change jobs have in common. */
#pragma once

#include "daemon/handlers/handler.h"
#include "daemon/handlers/messages.h"

typedef struct {
    const Job *job;
    QueueStatus status;
} ListedJob;

/* Orders ListedJobs: the running jobs by id, and then the waiting jobs as the queue does. */
int listed_job_compare(const void *first, const void *second);

/* Reads a JobFilter, and refuses one that would take too long to apply. */
bool read_filter(Cursor *body, JobFilter *filter, GError **error);

/* Returns the reply to MESSAGE_LIST, with only what the caller may see. */
Message *list_jobs(Daemon *daemon, const Caller *caller, const JobFilter *filter, GError **error);

/* Returns a copy of the job that the first argument names, unless it is hidden from the caller. Of
 * several tasks or runs, it chooses one that waits if that is preferred, and otherwise the last to
 * start. */
Job *arg_job(const Context *ctx, bool prefers_waiting, QueueStatus *status, GError **error);

/* Reads a JobSpec, and returns the caller's job for it. */
Job *read_submission(const Daemon *daemon, const Caller *caller, Cursor *body, GError **error);

/* Checks the name, the directory and the lengths of all texts of a new or edited job. */
bool check_texts(const Job *job, GError **error);

/* Only an admin may give a nice value that is negative and lower than it was `before`. */
bool check_nice(const Daemon *daemon, const Caller *caller, int64_t nice, int64_t before,
                GError **error);
