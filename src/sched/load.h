/* load.h - what a job takes of a node and of a limit, and which GPUs a node has to give. */
#pragma once

#include "sched/internal.h"

/* Returns what a job takes of each of its limits. An unkillable job takes nothing. */
static inline ResourceVector load_on_limits(const Job *job)
{
    const Resources *each = &job->shape.each;
    int64_t nodes = job->stuck_since ? 0 : job->shape.nodes;
    return (ResourceVector){{nodes * each->cpus, nodes * each->memory,
                             nodes * each->gpus, [RESOURCE_JOBS] = !job->stuck_since}};
}

/* Converts a load on a node to a load on a limit, by adding up the types of GPU. */
static inline ResourceVector load_without_types(ResourceVector load)
{
    ResourceVector sum = {{load.of[RESOURCE_CPUS], load.of[RESOURCE_MEMORY]}};
    for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++)
        sum.of[RESOURCE_GPUS] += load.of[i];
    return sum;
}

/* Returns the CPUs and the memory that a job of this shape takes of a node. Every job needs a CPU,
 * so an exclusive job keeps the others off by holding all of them. */
static inline ResourceVector load_without_gpus(const Shape *shape, const Node *node)
{
    return (ResourceVector){
        {shape->exclusive ? node->machine.size.cpus : shape->each.cpus, shape->each.memory}};
}

/* Returns what a running job takes of one of its nodes. */
static inline ResourceVector load_on_node(const Sched *sched, const Job *job,
                                          const NodeAllocation *allocation)
{
    const Node *node = sched_node(sched, allocation->node);
    ResourceVector load = load_without_gpus(&job->shape, node);
    for (int group = 0; group < node->gpu_group_count; group++)
        load.of[RESOURCE_GPUS + group] = allocation_amount(
            allocation, node->gpu_groups[group] & ~sched->nodes[node->index].withheld);
    return load;
}

/* Returns the node's GPUs of a type, or of any type for NULL, that are not withheld. */
static inline GpuSet node_working_gpus(const Sched *sched, const Node *node, const char *type)
{
    return machine_gpus_of_type(&node->machine, type) & ~sched->nodes[node->index].withheld;
}

/* Returns the node's working GPUs of which at least `amount` is free. */
static inline GpuSet node_free_gpus(const Sched *sched, const Node *node, int amount)
{
    const NodeState *state = &sched->nodes[node->index];
    GpuSet free = 0;
    for (int i = 0; i < node->machine.size.gpus; i++)
        if (state->gpu_free[i] >= amount)
            free |= gpu_set_of(i);
    return free & ~state->withheld;
}
