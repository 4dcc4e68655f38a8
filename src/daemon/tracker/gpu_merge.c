/* gpu_merge.c - combining the GPUs that NVML lists with those that were seen before. */
#include "daemon/tracker/internal.h"
#include "model/gpu_types.h"

Machine machine_copy_without_gpus(const Machine *machine)
{
    return (Machine){.name = g_strdup(machine->name),
                     .size = {machine->size.cpus, machine->size.memory},
                     .cpu_order =
                         g_memdup2(machine->cpu_order, machine->size.cpus * sizeof(unsigned))};
}

void machine_add_gpu(Machine *machine, const Gpu *gpu)
{
    if (machine->size.gpus < MAX_GPUS)
        machine->gpus[machine->size.gpus++] = gpu_copy(gpu, NULL);
}

/* The first GPU that was found, and is neither known nor in `merged`; or NULL. */
static const Gpu *find_new(const Machine *found, const Machine *known, const Machine *merged)
{
    for (const Gpu *gpu = found->gpus; gpu < found->gpus + found->size.gpus; gpu++)
        if (machine_find_gpu(known, gpu->uuid) < 0 && machine_find_gpu(merged, gpu->uuid) < 0)
            return gpu;
    return NULL;
}

/* NVML closes the gap that a GPU leaves, so its old index may be another's now. */
static void add_unlisted(Machine *merged, const Machine *found, const Gpu *gpu)
{
    unsigned index = machine_unused_index(found, gpu->index);
    while (machine_unused_index(merged, index) != index)
        index = machine_unused_index(found, index + 1);
    Gpu moved = *gpu;
    moved.index = index;
    machine_add_gpu(merged, &moved);
}

/* The known order is kept while any GPU is unlisted. A policy that takes the first few GPUs then
 * keeps the same ones, and does not reach for a display card. */
Machine machine_merge_gpus(const Machine *found, const Machine *known)
{
    Machine merged = machine_copy_without_gpus(found);
    for (const Gpu *gpu = known->gpus; gpu < known->gpus + known->size.gpus; gpu++) {
        int place = machine_find_gpu(found, gpu->uuid);
        const Gpu *replacement = gpu_is_missing(gpu) ? find_new(found, known, &merged) : NULL;
        if (place >= 0 || replacement)
            machine_add_gpu(&merged, place >= 0 ? &found->gpus[place] : replacement);
        else
            add_unlisted(&merged, found, gpu);
    }
    for (const Gpu *gpu; merged.size.gpus < MAX_GPUS && (gpu = find_new(found, known, &merged));)
        machine_add_gpu(&merged, gpu);
    if (merged.size.gpus > found->size.gpus) {
        gpu_types_assign(&merged); /* a type depends on the other models, the missing ones too */
        return merged;
    }
    machine_clear(&merged);
    Machine whole = machine_copy_without_gpus(found);
    for (int i = 0; i < found->size.gpus; i++)
        machine_add_gpu(&whole, &found->gpus[i]);
    return whole;
}
