/* correlation.h - three coefficients between columns of whole numbers, in n log n time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each is NAN where a column is constant. Ties have their mean rank. */
typedef struct {
    double pearson, spearman, kendall_tau_b;
} Correlation;

/* A column made ready to be set against many others. It borrows its values. */
typedef struct Target Target;
Target *target_create(const int64_t *values, size_t count);
void target_destroy(Target *target);

Correlation correlate(const Target *target, const int64_t *values);
