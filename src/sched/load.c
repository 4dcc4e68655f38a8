#include "sched/load.h"

ResourceVector load_without_types(ResourceVector load)
{
    ResourceVector sum = {{load.of[RESOURCE_CPUS], load.of[RESOURCE_MEMORY]}};
    for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++)
        sum.of[RESOURCE_GPUS] += load.of[i];
    return sum;
}

ResourceVector load_on_node(const Sched *sched, const Job *job, const NodeAllocation *allocation)
{
    const Node *node = sched->policy->nodes.all->pdata[allocation->node];
    ResourceVector load = load_without_gpus(&job->shape, node);
    for (int group = 0; group < node->gpu_group_count; group++)
        load.of[RESOURCE_GPUS + group] = allocation_amount(
            allocation, node->gpu_groups[group] & ~sched->nodes[node->index].withheld);
    return load;
}

GpuSet node_working_gpus(const Sched *sched, const Node *node, const char *type)
{
    return machine_gpus_of_type(&node->machine, type) & ~sched->nodes[node->index].withheld;
}

GpuSet node_free_gpus(const Sched *sched, const Node *node, int amount)
{
    const NodeState *state = &sched->nodes[node->index];
    GpuSet free = 0;
    for (int i = 0; i < node->machine.size.gpus; i++)
        if (state->gpu_free[i] >= amount)
            free |= gpu_set_of(i);
    return free & ~state->withheld;
}
