/* shape.h - what a job's options come to, and which nodes could ever hold that. */
#pragma once

#include "policy/policy.h"

/* Fills in `job->shape` from `job->asked`, on as few nodes as will do. Its `exclusive`,
 * `gpu_type` and `only_node` are inputs. Fails only on figures that make no sense. */
bool shape_resolve(Job *job, const Partition *partition, const Qos *qos, GError **error);

/* Whether the shape leaves `keep_per_gpu` alone. An exclusive job leaves nothing. */
static inline bool shape_leaves_keep(const Shape *shape)
{
    return shape->each.gpus == 0 && !shape->exclusive;
}

/* The most that a job like `shape` could have of `node` when it is empty. */
Resources shape_room(const Shape *shape, const Partition *partition, const Node *node);

bool shape_fits_node(const Shape *shape, const Partition *partition, const Node *node);
bool shape_fits_partition(const Shape *shape, const Partition *partition);
