/* survey.h - reading a running cluster's setup. */
#pragma once

#include "cluster/setup.h"

json_t *slurm_survey(GError **error);
