/* spread.h - samples gathered under keys, and how each lot is spread. */
#pragma once

#include "base/json.h"

#include <stdbool.h>

/* A lot for each key from 0 on, made as it is needed. */
typedef GPtrArray Lots;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lots, g_ptr_array_unref)

Lots *lots_create(void);
void lots_add(Lots *lots, guint key, double sample);
size_t lots_count(const Lots *lots, guint key);

/* "jobs", and the "mean", "median", "p90" and "max", each with `suffix`, or null if there is no
 * sample. Quantiles lie between the two nearest samples. */
json_t *lots_report(Lots *lots, guint key, const char *suffix);
