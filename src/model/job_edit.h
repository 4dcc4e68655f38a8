/* job_edit.h - the settings of "scontrol update JobId=...". */
#pragma once

#include "model/job.h"

/* Applies each "Name=Value" to a copy of a job. Figures go to `draft->asked`, so the caller must
 * resolve its shape again. A setting that only a waiting job can take fails on a running one. */
bool job_edit(Job *draft, char *const *settings, Instant now, GTimeZone *zone, GError **error);
