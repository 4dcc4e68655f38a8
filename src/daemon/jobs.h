/* jobs.h - listing jobs, and changing those that the caller may. */
#pragma once

#include "daemon/daemon.h"

Handler handle_list, handle_cancel, handle_hold, handle_release;

/* The one job that a request names, or 0. */
int64_t request_job_id(Unread body);
