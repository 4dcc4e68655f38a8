/* heap.h - things in the order of a number, the least first. A zeroed heap is empty. */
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

/* INT64_MAX if it is empty. */
static inline int64_t heap_min(const Heap *heap)
{
    return heap->count ? heap->entries->key : INT64_MAX;
}

/* Takes the least, unless that is over `most`; then NULL. */
void *heap_pop_until(Heap *heap, int64_t most);

void heap_clear(Heap *heap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Heap, heap_clear)
