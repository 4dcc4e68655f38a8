/* job_filter.h - reading which jobs a request is about, at a bounded cost. */
#pragma once

#include "model/job_filter.h"

/* As record_read, and refuses a filter that would take too long to apply. */
bool read_filter(Cursor *body, JobFilter *filter, GError **error);

/* The one job or array that a request names, or 0. */
int64_t request_job_id(Cursor body);
