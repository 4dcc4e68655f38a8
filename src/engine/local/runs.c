#include "engine/local/runs.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "base/log.h"
#include "engine/local/drains.h"
#include "engine/local/eligibility.h"
#include "engine/local/environment.h"
#include "engine/local/jobs.h"
#include "engine/local/state.h"
#include "model/gpus.h"
#include "os/clock.h"
#include "syntax/file_patterns.h"

#include <inttypes.h>
#include <unistd.h>

static char *kernel_cpus(const Machine *detected, const Job *job)
{
    if (!detected->cpu_order)
        return NULL;
    g_autoptr(GArray) cpus = idset_parse(job->cpu_list);
    FOR_EACH_ELEMENT(unsigned, cpu, cpus)
        *cpu = detected->cpu_order[*cpu % detected->size.cpus];
    return idset_format(idset_sort(cpus));
}

void run_launch(LocalEngine *local, const Job *job)
{
    const EngineSetup *setup = &local->engine.setup;
    g_auto(Payload) payload = {0};
    g_autoptr(GError) error = NULL;
    if (!store_read_payload(setup->store, job, &payload, &error)) {
        run_on_end(local, job->id,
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

/* Returns the longest that a job can have run, if nobody saw its end. */
static Duration longest_possible_run(const Job *job, Instant now)
{
    Instant boot = now - clock_uptime();
    return MIN((boot > job->start_time ? boot : now) - job->start_time, job->shape.time_limit);
}

/* Whether nothing of the job ran, as when the launcher dies between making the folder and forking.
 * The spool is not flushed, so after a restart of the machine it proves nothing. */
static bool never_began(const LocalEngine *local, const Job *job, Instant now)
{
    return job->spec.kind == KIND_BATCH && job->start_time >= now - clock_uptime() &&
           spool_shows_no_start(local->engine.setup.spool, (RunName){job->id, job->attempt});
}

static UserState copy_owner_state(void *refused, const Job *job)
{
    const Job *other = refused;
    return job_belongs_to(job, other->user, other->uid) ? other->owner_state : job->owner_state;
}

/* Puts back a job of which nothing ran. If its owner is the cause, all their jobs wait. */
static void undo_start(LocalEngine *local, Job *job, UserState owner_state, Instant now)
{
    g_autoptr(Job) refused = job_copy(job);
    refused->owner_state = owner_state;
    g_array_append_vals(local->spool_to_remove, &(RunName){job->id, job->attempt}, 1);
    local_apply_event(local, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
    if (owner_state != USER_VALID)
        local_review_owners(local, copy_owner_state, refused);
}

void run_on_end(LocalEngine *local, int64_t id, const Outcome *outcome)
{
    Job *job = g_hash_table_lookup(local->engine.jobs, &id);
    Instant now = clock_now();
    const Outcome cut_off = {.is_machines_fault = true, .failure = "a job's start was cut off"};
    if (outcome->lost && !outcome->elapsed && never_began(local, job, now))
        outcome = &cut_off;
    if (outcome->is_machines_fault)
        drains_back_off(local, outcome->failure, now);
    bool can_try_again = outcome->is_machines_fault || outcome->owner_state != USER_VALID;
    /* srun tells its user instead, unless the cause may be an outage of the directory. */
    if (can_try_again && (job->spec.kind == KIND_BATCH || outcome->owner_state == USER_UNKNOWN)) {
        undo_start(local, job, outcome->owner_state, now);
        return;
    }
    Outcome known = *outcome;
    if (known.lost && !known.elapsed)
        known.elapsed = longest_possible_run(job, now);
    if (job->stuck_since)
        log_line("the last process of job %" PRId64 " has now ended", id);
    local_apply_event(local, job, &(JobEvent){EVENT_END, now, .outcome = &known}, NULL);
}

void run_on_stuck(LocalEngine *local, int64_t id)
{
    Job *job = g_hash_table_lookup(local->engine.jobs, &id);
    g_autofree char *held = resources_format(&job->shape.each);
    log_line("warning: a process of job %" PRId64 " (%s) cannot be killed, so %s are withheld "
             "until it goes; see 'fatia doctor'",
             id, job->user, held);
    local_apply_event(local, job, &(JobEvent){EVENT_UNKILLABLE, clock_now()}, NULL);
}
