/* quotas.h - a quota in words. */
#pragma once

#include "client/output.h"

/* "12.5 of 50 GPU-hours left: ..."; NULL if the user has no quota. */
const char *quota_describe(Output *out, const json_t *quota);
