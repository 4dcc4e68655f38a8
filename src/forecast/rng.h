/* rng.h - random numbers that follow from a seed, so that a forecast can be repeated. GRand takes
 * too long to seed for each job. */
#pragma once

#include <stdint.h>

typedef uint64_t Rng;

/* Returns a number from 0 up to 1, by SplitMix64. */
static inline double rng_uniform(Rng *rng)
{
    uint64_t bits = *rng += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

/* Returns a generator. Seeds that are near each other give unrelated numbers. */
static inline Rng rng_seed(uint64_t subject, int draw)
{
    Rng rng = subject * 0xd1342543de82ef95 + (uint64_t)draw;
    return (Rng)(rng_uniform(&rng) * 0x1p53);
}

static inline int rng_below(Rng *rng, int count)
{
    return (int)(rng_uniform(rng) * count);
}
