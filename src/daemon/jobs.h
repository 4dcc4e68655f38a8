/* jobs.h - listing jobs. */
#pragma once

#include "daemon/daemon.h"

Handler handle_list, handle_script;

/* The reply to MESSAGE_LIST, or NULL. */
Message *list_jobs(Daemon *daemon, const JobFilter *filter, GError **error);

/* The one job or array that a request names, or 0. */
int64_t request_job_id(Unread body);
