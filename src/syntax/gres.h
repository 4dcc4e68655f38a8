/* gres.h - the ways of writing a number of GPUs. A type goes to the job's shape. */
#pragma once

#include "model/job.h"

#define BAD_GRES "Invalid generic resource (gres) specification: "

/* Reads "2", "l40s" or "l40s:2". NULL changes nothing. */
bool gpu_count_parse(const char *text, Job *job, int64_t *count, GError **error);

/* Reads --gres, such as "gpu:l40s:2" or "none", into the GPUs per node. NULL changes nothing. */
bool gres_parse(const char *text, Job *job, GError **error);
