/* apportion.h - rounding the parts of a total so that they still add up to it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Divides `total` into whole parts in the proportions of `weights`, by largest remainder. */
void apportion(int64_t total, const double *weights, int64_t *parts, size_t count);
