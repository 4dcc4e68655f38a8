/* heap.h - a binary min-heap of pointers with integer keys. A zeroed heap is empty. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t key;
    void *item;
} HeapEntry;

typedef struct {
    HeapEntry *entries;
    size_t count, capacity;
} Heap;

void heap_push(Heap *heap, int64_t key, void *item);

/* Returns the smallest key, or INT64_MAX if the heap is empty. */
static inline int64_t heap_min(const Heap *heap)
{
    return heap->count ? heap->entries->key : INT64_MAX;
}

/* Removes and returns the item with the smallest key; NULL if no key is at most `max_key`. */
void *heap_pop_until(Heap *heap, int64_t max_key);

void heap_clear(Heap *heap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Heap, heap_clear)
