/* restore.c - rebuilding the local engine from the store and the spool. */
#include "base/clock.h"
#include "base/each.h"
#include "engine/local/state.h"

/* Beyond kill_wait: for the launch, the kill itself, and word of the end to arrive. */
#define GRACE_MARGIN (5 * SECOND)

/* Indices may have changed since the job started, and UUIDs have not. */
static Seat *find_seat(const Policy *policy, const Job *job)
{
    const Node *node = policy->nodes.all->pdata[0];
    Seat *seat = g_new0(Seat, 1);
    for (int i = 0; job->gpu_uuids && i < node->machine.size.gpus; i++)
        if (g_strv_contains((const char *const *)job->gpu_uuids, node->machine.gpus[i].uuid))
            seat->gpus |= gpu_set_of(i);
    return seat;
}

static void adopt(Engine *engine, Job *job, Instant now)
{
    int64_t id = job->id;
    local_tell_monitor(engine, job);
    if (runner_adopt(engine->runner, job))
        return;
    /* The spool is not flushed, so after a power cut a job may have run and left no folder. */
    if (job->start_time < now - clock_uptime())
        local_on_end(engine, id, &(Outcome){.lost = true, .failure = "the machine restarted"});
    else
        local_apply(engine, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
}

void local_adopt(Engine *engine)
{
    g_autoptr(GList) jobs = g_hash_table_get_keys(engine->running);
    engine->needs_adoption = false;
    for (const GList *at = jobs; at; at = at->next)
        adopt(engine, at->data, clock_now());
}

/* Folders whose job's end was saved just before the last daemon died. */
static void sweep_spool(Engine *engine)
{
    g_autoptr(GDir) spool = g_dir_open(engine->setup.spool_path, 0, NULL);
    for (const char *name; spool && (name = g_dir_read_name(spool));) {
        RunName run = {0};
        if (!spool_parse_name(name, &run))
            continue;
        const Job *job = engine_find(engine, run.id);
        if (!job || !job_is_running(job) || job->attempt != run.attempt)
            runner_forget(engine->runner, run);
    }
}

void local_restore(Engine *engine)
{
    const Policy *policy = engine->setup.policy;
    g_clear_pointer(&engine->sched, sched_destroy);
    g_clear_pointer(&engine->by_name, g_tree_unref);
    engine->by_name = g_tree_new(parents_compare_names);
    g_hash_table_remove_all(engine->jobs);
    g_hash_table_remove_all(engine->counts);
    g_hash_table_remove_all(engine->arrays);
    g_clear_pointer(&engine->gates, gates_destroy);
    g_clear_pointer(&engine->pauses, g_ptr_array_unref);
    g_array_set_size(engine->to_tell, 0);
    g_array_set_size(engine->to_forget, 0);
    g_clear_pointer(&engine->decisions, decisions_destroy);

    GError *error = NULL;
    Store *store = engine->setup.store;
    Decisions *decisions = store_decisions(store, &error);
    engine->decisions = decisions ? decisions : decisions_create();
    engine->sched = sched_create(policy, engine->decisions, policy->kill_wait + GRACE_MARGIN);
    engine->gates = gates_create();
    engine->next_purge = engine->next_notices = engine->resume_at = 0;
    seat_reset(engine);

    g_autoptr(GPtrArray) quota_use = decisions ? store_quota_use(store, &error) : NULL;
    g_autoptr(GPtrArray) charges = quota_use ? store_charges(store, &error) : NULL;
    engine->pauses = charges ? store_pauses(store, &error) : NULL;
    g_autoptr(GPtrArray) jobs = engine->pauses ? store_active_jobs(store, &error) : NULL;
    if (!jobs) {
        engine_give_up(&engine->setup, error);
        return;
    }
    FOR_EACH(const Charge, charge, charges)
        sched_add_usage(engine->sched, charge->account, charge->user, charge->usage);
    FOR_EACH(const UserHours, use, quota_use)
        sched_quota(engine->sched, use->user)->used = use->gpu_hours;
    FOR_EACH(const Pause, pause, engine->pauses)
        sched_pause(engine->sched, pause, true);

    Instant now = clock_now();
    g_ptr_array_set_free_func(jobs, NULL);
    FOR_EACH(Job, job, jobs) {
        if (job_is_running(job)) {
            job->seats = find_seat(policy, job);
            seat_hold(engine, job, 1);
        }
        local_add(engine, job, now);
    }
    sweep_spool(engine);
    engine->last_pass = now;
    sched_shares(engine->sched, now);
    engine->needs_pass = engine->needs_adoption = true;
}
