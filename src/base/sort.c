/* sort_items is a radix sort from the lowest digit, over as many digits as the keys' range has. */
#include "base/sort.h"

#include "base/foreach.h"

#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static size_t digit_of(const SortItem *item, int64_t min, int shift)
{
    return ((uint64_t)item->key - (uint64_t)min) >> shift & (DIGITS - 1);
}

void sort_items(SortItem *items, size_t count)
{
    if (count < 2)
        return;
    int64_t min = items->key;
    int64_t max = min;
    for (size_t i = 0; i < count; i++) {
        min = MIN(min, items[i].key);
        max = MAX(max, items[i].key);
    }
    g_autofree SortItem *sorted = g_new(SortItem, count);
    for (int shift = 0; shift < 64 && ((uint64_t)max - (uint64_t)min) >> shift;
         shift += DIGIT_BITS) {
        size_t offsets[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            offsets[digit_of(&items[i], min, shift) + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            offsets[digit] += offsets[digit - 1];
        for (size_t i = 0; i < count; i++)
            sorted[offsets[digit_of(&items[i], min, shift)]++] = items[i];
        memcpy(items, sorted, count * sizeof *items);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_doubles(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_doubles);
}
