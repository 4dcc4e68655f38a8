/* dice.h - random numbers that follow from a seed, so that a forecast can be repeated. GRand takes
 * too long to seed for each job. */
#pragma once

#include <stdint.h>

typedef uint64_t Dice;

/* From 0 up to 1, by SplitMix64. */
static inline double dice_roll(Dice *dice)
{
    uint64_t bits = *dice += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

/* Seeds that are near each other give rolls that are not. */
static inline Dice dice_seed(uint64_t subject, int draw)
{
    Dice dice = subject * 0xd1342543de82ef95 + (uint64_t)draw;
    return (Dice)(dice_roll(&dice) * 0x1p53);
}

static inline int dice_below(Dice *dice, int count)
{
    return (int)(dice_roll(dice) * count);
}
