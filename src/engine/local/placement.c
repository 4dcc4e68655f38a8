#include "engine/local/placement.h"

#include "base/idset.h"
#include "engine/local/state.h"
#include "model/gpus.h"

/* A policy with fewer CPUs than the machine limits how many are used, not which. One that
 * pretends to more has its places wrap round. */
static unsigned place_count(const LocalEngine *local)
{
    return MAX(local_node(local)->machine.size.cpus, local->engine.setup.machine->size.cpus);
}

void placement_reset(LocalEngine *local)
{
    g_free(local->cpu_holders);
    local->cpu_holders = g_new0(int, place_count(local));
}

void placement_hold(LocalEngine *local, const Job *job, int sign)
{
    if (sign > 0)
        g_hash_table_add(local->engine.running, (Job *)job);
    else
        g_hash_table_remove(local->engine.running, job);
    g_autoptr(GArray) places = idset_parse(job->cpu_list);
    for (guint i = 0; places && i < places->len; i++)
        if (g_array_index(places, unsigned, i) < place_count(local))
            local->cpu_holders[g_array_index(places, unsigned, i)] += sign;
}

static bool is_near(const Machine *machine, GpuSet gpus, unsigned place)
{
    for (int i = 0; i < machine->size.gpus; i++)
        if ((gpus & gpu_set_of(i)) && idset_contains(machine->gpus[i].near_cpus, place))
            return true;
    return false;
}

static char *format_members(const bool *is_member, unsigned count)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned number = 0; number < count; number++)
        if (is_member[number])
            g_array_append_val(members, number);
    return idset_format(members);
}

/* Jobs without GPUs fill the order from its end, to stay out of the way of those with. Places are
 * shared only if running jobs hold more than a new policy leaves. */
static char *choose_places(const LocalEngine *local, const Job *job)
{
    enum { NEAR, FREE, ANY };
    unsigned count = place_count(local);
    GpuSet gpus = allocation_devices(job->allocations);
    g_autofree bool *is_chosen = g_new0(bool, count);
    int64_t wanted = job->shape.each.cpus;
    for (int round = gpus ? NEAR : FREE; round <= ANY; round++)
        for (unsigned i = 0; i < count && wanted > 0; i++) {
            unsigned place = gpus ? i : count - 1 - i;
            if (is_chosen[place] || (round < ANY && local->cpu_holders[place]) ||
                (round == NEAR && !is_near(&local_node(local)->machine, gpus, place)))
                continue;
            is_chosen[place] = true;
            wanted--;
        }
    return format_members(is_chosen, count);
}

void placement_choose(LocalEngine *local, Job *job)
{
    const Machine *machine = &local_node(local)->machine;
    job->node_list = g_strdup(machine->name);
    job->gpu_uuids = g_new0(char *, gpu_set_count(allocation_devices(job->allocations)) + 1);
    for (int i = 0, count = 0; i < machine->size.gpus; i++)
        if (allocation_devices(job->allocations) & gpu_set_of(i))
            job->gpu_uuids[count++] = g_strdup(machine->gpus[i].uuid);
    job->cpu_list = choose_places(local, job);
    placement_hold(local, job, 1);
}
