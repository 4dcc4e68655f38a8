/* placement.c - where on the machine a job runs, and launching it there. */
#include "base/idset.h"
#include "engine/local/environment.h"
#include "engine/local/internal.h"
#include "model/gpus.h"
#include "os/fd.h"
#include "syntax/file_patterns.h"

static const Machine *policy_machine(const Engine *engine)
{
    return &((const Node *)engine->setup.policy->nodes.all->pdata[0])->machine;
}

/* A policy with fewer CPUs than the machine limits how many are used, not which. One that
 * pretends to more has its places wrap round. */
static unsigned place_count(const Engine *engine)
{
    return MAX(policy_machine(engine)->size.cpus, engine->setup.machine->size.cpus);
}

void placement_reset(Engine *engine)
{
    g_free(engine->local->cpu_holders);
    engine->local->cpu_holders = g_new0(int, place_count(engine));
}

void placement_hold(Engine *engine, const Job *job, int sign)
{
    if (sign > 0)
        g_hash_table_add(engine->running, (Job *)job);
    else
        g_hash_table_remove(engine->running, job);
    g_autoptr(GArray) places = idset_parse(job->cpu_list);
    for (guint i = 0; places && i < places->len; i++)
        if (g_array_index(places, unsigned, i) < place_count(engine))
            engine->local->cpu_holders[g_array_index(places, unsigned, i)] += sign;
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
static char *choose_places(const Engine *engine, const Job *job)
{
    enum { NEAR, FREE, ANY };
    unsigned count = place_count(engine);
    GpuSet gpus = allocation_devices(job->allocations);
    g_autofree bool *is_chosen = g_new0(bool, count);
    int64_t wanted = job->shape.each.cpus;
    for (int round = gpus ? NEAR : FREE; round <= ANY; round++)
        for (unsigned i = 0; i < count && wanted > 0; i++) {
            unsigned place = gpus ? i : count - 1 - i;
            if (is_chosen[place] || (round < ANY && engine->local->cpu_holders[place]) ||
                (round == NEAR && !is_near(policy_machine(engine), gpus, place)))
                continue;
            is_chosen[place] = true;
            wanted--;
        }
    return format_members(is_chosen, count);
}

void placement_choose(Engine *engine, Job *job)
{
    const Machine *machine = policy_machine(engine);
    job->node_list = g_strdup(machine->name);
    job->gpu_uuids = g_new0(char *, gpu_set_count(allocation_devices(job->allocations)) + 1);
    for (int i = 0, count = 0; i < machine->size.gpus; i++)
        if (allocation_devices(job->allocations) & gpu_set_of(i))
            job->gpu_uuids[count++] = g_strdup(machine->gpus[i].uuid);
    job->cpu_list = choose_places(engine, job);
    placement_hold(engine, job, 1);
}

static char *kernel_cpus(const Machine *detected, const Job *job)
{
    if (!detected->cpu_order)
        return NULL;
    g_autoptr(GArray) cpus = idset_parse(job->cpu_list);
    for (guint i = 0; i < cpus->len; i++) {
        unsigned *cpu = &g_array_index(cpus, unsigned, i);
        *cpu = detected->cpu_order[*cpu % detected->size.cpus];
    }
    return idset_format(idset_sort(cpus));
}

void local_launch(Engine *engine, const Job *job)
{
    const EngineSetup *setup = &engine->setup;
    g_auto(Payload) payload = {0};
    g_autoptr(GError) error = NULL;
    if (!store_read_payload(setup->store, job, &payload, &error)) {
        local_on_end(engine, job->id,
                     &(Outcome){.exit_signal = LAUNCH_FAILED_SIGNAL, .failure = error->message});
        return;
    }
    const KernelFeatures *can = monitors_kernel_features(engine->local->monitors);
    char *gpus = machine_gpu_minors(policy_machine(engine), allocation_devices(job->allocations));
    /* A driver that loaded late has made files that the launcher did not see. */
    g_autofree char *unseen = idset_subtract(gpus, can->gpus);
    g_autofree char *without_file = gpu_minors_without_file(unseen);
    RunName run = {job->id, job->attempt};
    g_autofree char *folder = spool_folder_name(run);
    g_auto(Launch) launch = {
        .run = run,
        .kind = job->spec.kind,
        .uid = job->uid,
        .gid = job->gid,
        .user = g_strdup(job->user),
        .time_limit = job->shape.time_limit,
        .kill_wait = setup->policy->kill_wait,
        .early_signal = job->spec.early_signal,
        .size = job->shape.each,
        .cpus = kernel_cpus(setup->machine, job),
        .gpus = gpus,
        .variables = environment_for_job(setup, job, &payload, !can->filter_fault && !without_file),
        .node = g_strdup(job->node_list),
        .timezone = g_strdup(setup->policy->timezone),
        .tmp_dir = g_strdup(setup->policy->tmp_dir),
        .script_path = g_build_filename(setup->spool_path, folder, SPOOL_SCRIPT, NULL),
        .work_dir = g_strdup(job->spec.work_dir),
        .input = job_stream_path(job, STDIN_FILENO),
        .output = job_stream_path(job, STDOUT_FILENO),
        .errors = job_stream_path(job, STDERR_FILENO),
        .notice = g_strdup(job->notice),
    };
    monitors_start(engine->local->monitors, &launch, &payload);
}
