#include "engine/local/launch.h"

#include "base/idset.h"
#include "engine/local/environment.h"
#include "engine/local/outcome.h"
#include "engine/local/state.h"
#include "model/gpus.h"
#include "syntax/file_patterns.h"

#include <unistd.h>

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

void launch_job(LocalEngine *local, const Job *job)
{
    const EngineSetup *setup = &local->engine.setup;
    g_auto(Payload) payload = {0};
    g_autoptr(GError) error = NULL;
    if (!store_read_payload(setup->store, job, &payload, &error)) {
        outcome_on_end(local, job->id,
                       &(Outcome){.exit_signal = LAUNCH_FAILED_SIGNAL, .failure = error->message});
        return;
    }
    const KernelFeatures *features = local_kernel_features(local);
    char *gpus =
        machine_gpu_minors(&local_node(local)->machine, allocation_devices(job->allocations));
    /* A driver that loaded late has made files that the launcher did not see. */
    g_autofree char *unseen = idset_subtract(gpus, features->gpus);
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
        .variables =
            environment_for_job(setup, job, &payload, !features->filter_fault && !without_file),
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
    monitors_start(local->monitors, &launch, &payload);
}
