/* shape.h - what a job's options come to, and which nodes could ever hold that. */
#pragma once

#include "policy/policy.h"

/* Fills in `job->shape` from `job->spec.request`, on as few nodes as will do. Its `exclusive`,
 * `gpu_type` and `only_node` are inputs. Fails only on values that make no sense. */
bool shape_resolve(Job *job, const Partition *partition, const Qos *qos, GError **error);

/* Returns whether the shape takes more of `resource` than the node keeps for the shape's own GPUs.
 * Only such a job can leave too little for the other GPUs. An exclusive job never does. */
static inline bool shape_exceeds_keep(const Shape *shape, const Node *node, Resource resource)
{
    int64_t keep = resources_get(&node->keep_per_gpu, resource);
    return keep > 0 && !shape->exclusive && shape->each.gpus <= MAX_GPUS &&
           resources_get(&shape->each, resource) > keep * shape->each.gpus;
}

/* Returns whether the shape may start only where it leaves `keep_per_gpu` for each free GPU. */
static inline bool shape_must_leave_keep(const Shape *shape, const Node *node)
{
    return (node->keep_per_gpu.cpus || node->keep_per_gpu.memory) &&
           (shape_exceeds_keep(shape, node, RESOURCE_CPUS) ||
            shape_exceeds_keep(shape, node, RESOURCE_MEMORY));
}

/* Returns the most that a job like `shape` could have of `node` when it is empty. */
Resources shape_capacity(const Shape *shape, const Partition *partition, const Node *node);

bool shape_fits_node(const Shape *shape, const Partition *partition, const Node *node);
bool shape_fits_partition(const Shape *shape, const Partition *partition);
