/* statistics.h - distributions of samples, and correlations in n log n time. */
#pragma once

#include "base/json.h"

/* It has a group for each key from 0 on, which is made when it is needed. */
typedef GPtrArray SampleGroups;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleGroups, g_ptr_array_unref)

SampleGroups *sample_groups_create(void);
void sample_groups_add(SampleGroups *groups, guint key, double sample);
size_t sample_groups_count(const SampleGroups *groups, guint key);

/* Returns "jobs", and the "mean", "median", "p90" and "max", each with `suffix`. They are null
 * without samples. Quantiles are interpolated. */
json_t *sample_groups_report(SampleGroups *groups, guint key, const char *suffix);

typedef enum { PEARSON, SPEARMAN, KENDALL_TAU_B, COEFFICIENT_COUNT } Coefficient;

/* A coefficient is NAN if a column is constant. Ties have their mean rank. */
typedef struct {
    double of[COEFFICIENT_COUNT];
} Correlation;

/* A column that is ranked once, to be correlated with many others. It borrows its values. */
typedef struct RankedColumn RankedColumn;
RankedColumn *ranked_column_create(const int64_t *values, size_t count);
void ranked_column_destroy(RankedColumn *target);

Correlation correlate(const RankedColumn *target, const int64_t *values);
