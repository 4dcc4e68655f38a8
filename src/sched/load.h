/* load.h - what a job takes of a node and of a limit, and which GPUs a node has to give. */
#pragma once

#include "sched/internal.h"

/* What a job takes of each of its limits. A stuck job takes nothing. */
static inline ResourceVector load_on_limits(const Job *job)
{
    const Resources *each = &job->shape.each;
    int64_t nodes = job->stuck_since ? 0 : job->shape.nodes;
    return (ResourceVector){{nodes * each->cpus, nodes * each->memory,
                             nodes * each->gpus, [RESOURCE_JOBS] = !job->stuck_since}};
}

/* What a part of a node comes to under a limit, which adds up the types of GPU. */
ResourceVector load_without_types(ResourceVector load);

/* The CPUs and the memory that a job of this shape takes of a node. Every job needs a CPU, so an
 * exclusive job keeps the others off by holding all of them. */
static inline ResourceVector load_without_gpus(const Shape *shape, const Node *node)
{
    return (ResourceVector){
        {shape->exclusive ? node->machine.size.cpus : shape->each.cpus, shape->each.memory}};
}

/* What a running job takes of one of its nodes. */
ResourceVector load_on_node(const Sched *sched, const Job *job, const NodeAllocation *allocation);

/* The node's GPUs of a type, or of any type for NULL, that are not withheld. */
GpuSet node_working_gpus(const Sched *sched, const Node *node, const char *type);

/* The node's working GPUs of which at least `amount` is free. */
GpuSet node_free_gpus(const Sched *sched, const Node *node, int amount);
