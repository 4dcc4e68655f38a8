/* features.h - what is known of a job as a forecast is made, a byte for each fact.
 *
 * A tree only compares, so a coarse scale that keeps the order loses little, and never has to be
 * fitted to the data. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_FEATURES = 128 };

typedef struct {
    uint8_t of[MAX_FEATURES];
    int count;
} Features;

/* Waits are learnt and scored on this scale, where twice as long is as bad at an hour as at a week,
 * and seconds hardly count. */
static inline double log_of_wait(double seconds)
{
    return log1p(seconds / 60);
}

static inline double wait_of_log(double log)
{
    return 60 * expm1(MAX(log, 0));
}

/* Adds a value on a linear scale from `low` to `high`. NAN means that the value is not known. */
static inline void features_add_between(Features *features, double value, double low, double high)
{
    g_assert(features->count < MAX_FEATURES);
    features->of[features->count++] =
        isnan(value) ? 0 : (uint8_t)CLAMP(1.5 + 254 * (value - low) / (high - low), 1, 255);
}

/* Adds a value in steps of 7%, up to 2^24. */
static inline void features_add_amount(Features *features, double amount)
{
    features_add_between(features, log2(1 + (amount < 0 ? 0 : amount)), 0, 24);
}

/* Adds a value that may be negative, on a logarithmic scale up to 2^16. */
static inline void features_add_balance(Features *features, double balance)
{
    features_add_between(features, copysign(log2(1 + fabs(balance)), balance), -16, 16);
}
