#include "engine/local/placement.h"

#include "base/idset.h"
#include "engine/local/state.h"

/* A policy with fewer CPUs than the machine limits how many are used, not which. One that
 * pretends to more has its CPU indices wrap round. */
static unsigned cpu_count(const LocalEngine *local)
{
    return MAX(local_node(local)->machine.size.cpus, local->engine.setup.machine->size.cpus);
}

void placement_reset(LocalEngine *local)
{
    g_free(local->cpu_holders);
    local->cpu_holders = g_new0(int, cpu_count(local));
}

void placement_occupy(LocalEngine *local, const Job *job, int sign)
{
    if (sign > 0)
        g_hash_table_add(local->engine.running, (Job *)job);
    else
        g_hash_table_remove(local->engine.running, job);
    g_autoptr(GArray) cpus = idset_parse(job->cpu_list);
    for (guint i = 0; cpus && i < cpus->len; i++)
        if (g_array_index(cpus, unsigned, i) < cpu_count(local))
            local->cpu_holders[g_array_index(cpus, unsigned, i)] += sign;
}

static bool is_near(const Machine *machine, GpuSet gpus, unsigned cpu)
{
    for (int i = 0; i < machine->size.gpus; i++)
        if ((gpus & gpu_set_of(i)) && idset_contains(machine->gpus[i].near_cpus, cpu))
            return true;
    return false;
}

/* Jobs without GPUs fill the order from its end, to stay out of the way of jobs with GPUs. CPUs are
 * shared only if running jobs hold more than a new policy leaves. */
static char *choose_cpus(const LocalEngine *local, const Job *job)
{
    enum { NEAR, FREE, ANY };
    unsigned count = cpu_count(local);
    GpuSet gpus = allocation_devices(job->allocations);
    g_autofree bool *is_chosen = g_new0(bool, count);
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (int round = gpus ? NEAR : FREE; round <= ANY; round++)
        for (unsigned i = 0; i < count && chosen->len < job->shape.each.cpus; i++) {
            unsigned cpu = gpus ? i : count - 1 - i;
            if (is_chosen[cpu] || (round < ANY && local->cpu_holders[cpu]) ||
                (round == NEAR && !is_near(&local_node(local)->machine, gpus, cpu)))
                continue;
            is_chosen[cpu] = true;
            g_array_append_val(chosen, cpu);
        }
    return idset_format(idset_sort(chosen));
}

void placement_choose(LocalEngine *local, Job *job)
{
    const Machine *machine = &local_node(local)->machine;
    job->node_list = g_strdup(machine->name);
    job->gpu_uuids = g_new0(char *, gpu_set_count(allocation_devices(job->allocations)) + 1);
    for (int i = 0, count = 0; i < machine->size.gpus; i++)
        if (allocation_devices(job->allocations) & gpu_set_of(i))
            job->gpu_uuids[count++] = g_strdup(machine->gpus[i].uuid);
    job->cpu_list = choose_cpus(local, job);
    placement_occupy(local, job, 1);
}
