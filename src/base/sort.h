/* sort.h - sorting millions of records by a number, several times faster than by comparison. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t key, value;
} SortItem;

/* Sorts by key. Items with equal keys keep their order. */
void sort_items(SortItem *items, size_t count);

/* Sorts numbers in rising order, by comparison. */
void sort_doubles(double *numbers, size_t count);
