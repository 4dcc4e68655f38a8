/* quotas.h - a quota in words. */
#pragma once

#include "cli/page.h"

/* "12.5 of 50 GPU-hours left: ..."; NULL if the user has no quota. */
const char *quota_describe(Page *page, const json_t *quota);
