/* sort.h - sorting millions of records by a number, several times faster than by comparison. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t key, value;
} Keyed;

/* By key, and stable. */
void keyed_sort(Keyed *items, size_t count);
