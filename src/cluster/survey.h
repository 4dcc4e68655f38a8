/* survey.h - reading a running cluster's setup. */
#pragma once

#include "cluster/setup.h"

json_t *slurm_survey(GError **error);

bool survey_covers_partition_key(const char *key);

/* "Key=value", or "Key = value", with `separator` after each. */
json_t *survey_read_pairs(const char *text, const char *separator);
