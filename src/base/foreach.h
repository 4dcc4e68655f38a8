/* foreach.h - typed loops over GLib's containers, and two macros for their items. */
#pragma once

#include <glib.h>

/* Loops over a GPtrArray that holds no NULL. The outer loop only declares `item_index`. */
#define FOR_EACH(Type, item, array)                                                                \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type * item; item##_index < (array)->len && ((item) = (array)->pdata[item##_index]);  \
             item##_index++)

/* Loops over a GArray, with a pointer to each element. */
#define FOR_EACH_ELEMENT(Type, item, array)                                                        \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type * item;                                                                          \
             item##_index < (array)->len && ((item) = &g_array_index(array, Type, item##_index));  \
             item##_index++)

/* Loops over the values of a GHashTable; the outer loop only declares the iterator. */
#define FOR_EACH_VALUE(Type, item, table)                                                          \
    for (GHashTableIter item##_iterator,                                                           \
         *item##_once = (g_hash_table_iter_init(&item##_iterator, table), &item##_iterator);       \
         item##_once; item##_once = NULL)                                                          \
        for (Type * item; g_hash_table_iter_next(item##_once, NULL, (void **)&(item));)

/* Evaluates to -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Allocates a struct from the rest of its initialiser: NEW(Point, .x = 1, .y = 2). */
#define NEW(Type, ...) ((Type *)g_memdup2(&(Type){__VA_ARGS__}, sizeof(Type)))
