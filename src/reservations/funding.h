/* funding.h - the policy's funding, as what each set of groups paid for on each node. */
#pragma once

#include "policy/policy.h"

/* The CPUs, or the GPUs of one type, that the same groups funded on one node. */
typedef struct {
    char **funders; /* by name */
    Resource resource;
    const char *gpu_type;
    int64_t size;
} FundedPool;

/* Returns the pools that a request for `partition` (or NULL) uses, the fewest funders first. The
 * partition's own funding counts if it has any, then the node's, then any other partition's. */
GPtrArray *funding_pools_on(const Policy *policy, const Node *node, const Partition *partition);

/* Returns what reserving all of a node takes, through `partition` (or NULL). A partition without
 * GPUs leaves them usable. */
Resources funding_whole_node(const Node *node, const Partition *partition);

/* Returns the part of a node's CPUs or memory that goes with so many of its GPUs. */
int64_t funding_beside_gpus(const Node *node, Resource resource, int64_t gpus);

/* Returns the CPUs and GPUs of one entry, over all its nodes. */
Resources funding_size(const Policy *policy, const Funding *funding);

/* Returns the hourly cost of the hardware that the account funded. Co-funders have equal parts. */
double funding_hourly_cost(const Policy *policy, const char *account);
