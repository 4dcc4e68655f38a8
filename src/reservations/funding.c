#include "reservations/funding.h"

#include "base/foreach.h"
#include "base/size.h"

Resources funding_whole_node(const Node *node, const Partition *partition)
{
    return node_usable(node, !partition || partition->has_gpus);
}

int64_t funding_beside_gpus(const Node *node, Resource resource, int64_t gpus)
{
    const Resources *size = &node->machine.size;
    int64_t unit = resource == RESOURCE_MEMORY ? MIB : 1;
    return gpus ? MAX(resources_get(size, resource) / unit * gpus / size->gpus, 1) * unit : 0;
}

static void pool_destroy(void *pool)
{
    g_strfreev(((FundedPool *)pool)->funders);
    g_free(pool);
}

static void add_to_pools(GPtrArray *pools, const Funding *funding, FundedPool more)
{
    if (more.size == 0)
        return;
    FOR_EACH(const char, funder, funding->by)
        strv_add(&more.funders, funder);
    strv_sort_unique(&more.funders);
    FOR_EACH(FundedPool, pool, pools)
        if (pool->resource == more.resource && g_strcmp0(pool->gpu_type, more.gpu_type) == 0 &&
            strv_equal(pool->funders, more.funders)) {
            pool->size += more.size;
            g_strfreev(more.funders);
            return;
        }
    g_ptr_array_add(pools, g_memdup2(&more, sizeof more));
}

/* An entry that gives only GPUs has the CPUs that go with them. */
static void add_funding(GPtrArray *pools, const Funding *funding, const Node *node,
                        const Partition *partition)
{
    GpuSet gpus = funding->gpu_set;
    if (partition)
        gpus = partition->has_gpus ? ~(GpuSet)0 : 0;
    for (int group = 0; group < node->gpu_group_count; group++)
        add_to_pools(pools, funding,
                     (FundedPool){NULL, RESOURCE_GPUS, node_group_type(node, group),
                                  gpu_set_count(gpus & node->gpu_groups[group])});
    int64_t cpus = funding->cpus;
    if (!cpus)
        cpus = funding->gpus ? funding_beside_gpus(node, RESOURCE_CPUS, funding->gpus)
                             : funding_whole_node(node, partition).cpus;
    add_to_pools(pools, funding, (FundedPool){NULL, RESOURCE_CPUS, .size = cpus});
}

static int by_funder_count(const void *a, const void *b)
{
    return COMPARE(g_strv_length((*(FundedPool *const *)a)->funders),
                   g_strv_length((*(FundedPool *const *)b)->funders));
}

GPtrArray *funding_pools_on(const Policy *policy, const Node *node, const Partition *partition)
{
    enum { OF_THE_PARTITION, OF_THE_NODE, OF_ANY_PARTITION };
    GPtrArray *pools = g_ptr_array_new_with_free_func(pool_destroy);
    for (int kind = OF_THE_PARTITION; kind <= OF_ANY_PARTITION && pools->len == 0; kind++)
        FOR_EACH(const Funding, funding, policy->funding) {
            const Partition *funded = name_table_find(&policy->partitions, funding->partition);
            if ((kind == OF_THE_PARTITION && funded && funded == partition) ||
                (kind == OF_THE_NODE && g_strcmp0(funding->node, node->name) == 0) ||
                (kind == OF_ANY_PARTITION && funded && g_ptr_array_find(funded->nodes, node, NULL)))
                add_funding(pools, funding, node, funded);
        }
    g_ptr_array_sort(pools, by_funder_count);
    return pools;
}

Resources funding_size(const Policy *policy, const Funding *funding)
{
    const Partition *partition = name_table_find(&policy->partitions, funding->partition);
    g_autoptr(GPtrArray) pools = g_ptr_array_new_with_free_func(pool_destroy);
    if (!partition)
        add_funding(pools, funding, name_table_find(&policy->nodes, funding->node), NULL);
    else
        FOR_EACH(const Node, node, partition->nodes)
            add_funding(pools, funding, node, partition);
    Resources size = {0};
    FOR_EACH(const FundedPool, pool, pools)
        *(pool->resource == RESOURCE_GPUS ? &size.gpus : &size.cpus) += pool->size;
    return size;
}

double funding_hourly_cost(const Policy *policy, const char *account)
{
    double worth = 0;
    FOR_EACH(const Funding, funding, policy->funding) {
        if (!names_contain(funding->by, account))
            continue;
        Resources size = funding_size(policy, funding);
        worth += resources_cost(&size, &policy->billing) / funding->by->len;
    }
    return worth;
}
