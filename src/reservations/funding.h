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

/* Those that a request for `partition` (or NULL) draws on, the fewest funders first. A funded
 * partition is its nodes, but where both are funded each kind of request has its own. */
GPtrArray *funding_pools_on(const Policy *policy, const Node *node, const Partition *partition);

/* What reserving all of a node takes, through `partition` (or NULL). One without GPUs leaves them
 * usable. */
Resources funding_whole_node(const Node *node, const Partition *partition);

/* The part of a node's CPUs or memory that goes with so many of its GPUs. */
int64_t funding_beside_gpus(const Node *node, Resource resource, int64_t gpus);

/* The CPUs and GPUs of one entry, over all its nodes. */
Resources funding_size(const Policy *policy, const Funding *funding);

/* What an hour of the hardware that the account funded costs, co-funders having equal parts. */
double funding_hourly_cost(const Policy *policy, const char *account);
