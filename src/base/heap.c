#include "base/heap.h"

void heap_push(Heap *heap, int64_t key, void *item)
{
    if (heap->count == heap->capacity) {
        heap->capacity = MAX(2 * heap->capacity, 16);
        heap->entries = g_renew(HeapEntry, heap->entries, heap->capacity);
    }
    size_t hole = heap->count++;
    for (; hole > 0 && heap->entries[(hole - 1) / 2].key > key; hole = (hole - 1) / 2)
        heap->entries[hole] = heap->entries[(hole - 1) / 2];
    heap->entries[hole] = (HeapEntry){key, item};
}

void *heap_pop_until(Heap *heap, int64_t max_key)
{
    HeapEntry *entries = heap->entries;
    if (heap->count == 0 || entries->key > max_key)
        return NULL;
    void *first = entries->item;
    HeapEntry last = entries[--heap->count];
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < heap->count; hole = child) {
        child += child + 1 < heap->count && entries[child + 1].key < entries[child].key;
        if (entries[child].key >= last.key)
            break;
        entries[hole] = entries[child];
    }
    entries[hole] = last;
    return first;
}

void heap_clear(Heap *heap)
{
    g_free(heap->entries);
    *heap = (Heap){0};
}
