/* distribution.h - samples gathered under keys, and how each lot is spread. */
#pragma once

#include "base/json.h"

#include <stdbool.h>

/* A lot for each key from 0 on, made as it is needed. */
typedef GPtrArray SampleGroups;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleGroups, g_ptr_array_unref)

SampleGroups *sample_groups_create(void);
void sample_groups_add(SampleGroups *groups, guint key, double sample);
size_t sample_groups_count(const SampleGroups *groups, guint key);

/* "jobs", and the "mean", "median", "p90" and "max", each with `suffix`, or null if there is no
 * sample. Quantiles lie between the two nearest samples. */
json_t *sample_groups_report(SampleGroups *groups, guint key, const char *suffix);
