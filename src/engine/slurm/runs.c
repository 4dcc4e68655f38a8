/* runs.c - bringing the store's runs in line with what Slurm shows. */
#include "admission/shape.h"
#include "base/foreach.h"
#include "engine/slurm/notes.h"
#include "engine/slurm/state.h"
#include "slurmctl/reservations.h"
#include "store/metrics.h"
#include "syntax/hostlist.h"

#include <string.h>

typedef struct {
    Mirror *mirror;
    Store *store;
    const Policy *policy;
    Instant history_start, began;
    GHashTable *seen;      /* the keys of the runs that this Poll has shown */
    GHashTable *busy_gpus; /* UUIDs, borrowed from the policy */
    GArray *notifications;
} Ingest;

/* If a job names several partitions, as in "a,b", keeps the first that could take it. */
static void choose_partition(const Policy *policy, Job *job)
{
    g_auto(GStrv) names = g_strsplit(job->spec.partition, ",", -1);
    for (guint i = g_strv_length(names), last = i; last > 1 && i-- > 0;) {
        const Partition *partition = name_table_find(&policy->partitions, names[i]);
        if (i + 1 == last || (partition && shape_fits_partition(&job->shape, partition)))
            record_set_text(&job->spec.partition, names[i]);
    }
}

static void translate(const Ingest *ingest, Job *job)
{
    const Policy *policy = ingest->policy;
    const User *user = name_table_find(&policy->users, job->user);
    bool is_on_quota = g_str_has_prefix(job->spec.qos, QUOTA_QOS_PREFIX) &&
                       !name_table_find(&policy->qos, job->spec.qos);
    if (is_on_quota)
        record_set_text(&job->spec.qos,
                        policy_default_qos(policy, job->user, user ? user->account : NULL)->name);
    const Qos *qos = name_table_find(&policy->qos, job->spec.qos);
    job->usage_factor = qos ? qos->usage_factor : 1;
    if (is_on_quota && job->start_time && policy->billing.gpu > 0) {
        job->quota_rate = job->billing * job->usage_factor / policy->billing.gpu;
        job->quota_time = job->shape.time_limit;
    }
    choose_partition(policy, job);
    const Reservation *named =
        slurm_reservation_named(ingest->mirror->engine.decisions, job->spec.reservation);
    g_free(job->spec.reservation);
    job->spec.reservation = named ? reservation_label(named) : NULL;
    if (job->start_time)
        job->reserved_in = g_steal_pointer(&job->spec.reservation);
}

/* Gives the job up to `left` free GPUs, at most `per_node` on each. Returns how many it lacks. */
static int64_t take_free_gpus(const Ingest *ingest, Job *job, int64_t left, int64_t per_node)
{
    g_autoptr(GPtrArray) names = hostlist_expand(job->node_list, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        const Node *node = name_table_find(&ingest->policy->nodes, names->pdata[i]);
        int64_t wanted = MIN(per_node, left);
        for (int gpu = 0; node && gpu < node->machine.size.gpus && wanted > 0; gpu++)
            if (g_hash_table_add(ingest->busy_gpus, node->machine.gpus[gpu].uuid)) {
                strv_add(&job->gpu_uuids, node->machine.gpus[gpu].uuid);
                wanted--;
                left--;
            }
    }
    return left;
}

/* squeue says how many GPUs a job has, not which. It gets the first that are free, as in Slurm, and
 * as evenly as its nodes allow. */
static void choose_gpus(const Ingest *ingest, Job *job)
{
    int64_t left = job->spec.request.gpus - (job->gpu_uuids ? g_strv_length(job->gpu_uuids) : 0);
    if (left > 0 && !job->gpu_uuids)
        left = take_free_gpus(ingest, job, left, job->shape.each.gpus);
    if (left > 0)
        take_free_gpus(ingest, job, left, left);
}

/* Returns the same run as squeue shows it, or NULL. */
static const SlurmJob *find_queued(const Ingest *ingest, const Job *job)
{
    const SlurmJob *queued = g_hash_table_lookup(ingest->mirror->by_id, GSIZE_TO_POINTER(job->id));
    return queued && queued->job->submit_time == job->submit_time ? queued : NULL;
}

/* Fills in all of a stub except its end, from what squeue shows or showed. */
static void complete_stub(const Ingest *ingest, SlurmJob *slurm_job, const Job *before)
{
    const SlurmJob *queued = find_queued(ingest, slurm_job->job);
    if (!queued && !before)
        return;
    g_autoptr(Job) stub = slurm_job->job;
    Job *job = slurm_job->job = job_copy(before ? before : queued->job);
    job->state = stub->state;
    job->end_time = stub->end_time;
    job->cancelled_by = stub->cancelled_by;
    record_set_text(&job->canceller, stub->canceller);
    g_clear_pointer(&job->failure, g_free);
}

/* If Slurm records no GPUs for an ended run, gives it those that it was seen to have or request. */
static void recall_gpus(const Ingest *ingest, SlurmJob *slurm_job, const Job *before)
{
    const Job *job = slurm_job->job;
    const SlurmJob *queued = find_queued(ingest, job);
    int64_t gpus = before ? before->spec.request.gpus : 0;
    if (queued)
        gpus = MAX(gpus, queued->asked_gpus);
    if (gpus && !job->spec.request.gpus)
        slurm_job_set_gpus(slurm_job, gpus);
}

static bool is_same(const Job *a, const Job *b)
{
    g_autoptr(GByteArray) first = g_byte_array_new();
    g_autoptr(GByteArray) second = g_byte_array_new();
    record_write(first, job_fields, a);
    record_write(second, job_fields, b);
    return first->len == second->len && memcmp(first->data, second->data, first->len) == 0;
}

static void queue_notification(const Ingest *ingest, JobNotification notification, const Job *job,
                               const Sample *totals)
{
    QueuedNotification queued = {notification, job_copy(job), totals ? *totals : (Sample){0}};
    g_array_append_val(ingest->notifications, queued);
}

static void save_use(const Ingest *ingest, const Job *job, const Sample *totals)
{
    g_autoptr(GPtrArray) no_gpus = g_ptr_array_new();
    RunStats stats = {.key = job->key, .use = USE_UNKNOWN, .gpus = no_gpus};
    use_add_sample(&stats.use, totals);
    store_set_use(ingest->store, &stats);
}

/* Stores a run, and queues its notification. `before` is NULL for a run that is new. */
static void save(const Ingest *ingest, Job *job, const Job *before, const Sample *totals)
{
    if (before) {
        job->key = before->key;
        job->superseded = before->superseded;
        job->gpu_uuids =
            job->start_time == before->start_time ? g_strdupv(before->gpu_uuids) : NULL;
    }
    if (job_is_running(job))
        choose_gpus(ingest, job);
    if (job->state == JOB_NODE_FAIL && !job->failure)
        job->failure =
            g_strdup(job->start_time ? "its node failed" : "its nodes or its partition went");
    if (!before) {
        store_add_job(ingest->store, job, NULL);
        store_supersede(ingest->store, job->id);
    } else if (!is_same(job, before)) {
        store_update_job(ingest->store, job);
    }
    g_hash_table_add(ingest->seen, GSIZE_TO_POINTER(job->key));
    if (totals && totals->elapsed)
        save_use(ingest, job, totals);

    /* squeue may show a cancel first, but only the accounts say who cancelled. */
    bool was_notified = before && job_has_ended(before) && (before->canceller || !job->canceller);
    if (job_has_ended(job) && !was_notified && g_strcmp0(job->notice, RESIZED) != 0 &&
        job->end_time >= ingest->began)
        queue_notification(ingest, NOTIFY_ENDED, job, totals);
    else if (job_is_running(job) && !(before && before->start_time == job->start_time))
        queue_notification(ingest, NOTIFY_ADOPTED, job, NULL);
    else if (job->eligibility == ELIGIBLE_NEVER &&
             !(before && before->eligibility == ELIGIBLE_NEVER))
        queue_notification(ingest, NOTIFY_DEPENDENCY_FAILED, job, NULL);
}

/* Ends a run provisionally. The accounts may still say how it really ended. */
static void close_run(const Ingest *ingest, const Job *run, JobState state, Instant end,
                      const char *failure)
{
    g_autoptr(Job) job = job_copy(run);
    g_clear_pointer(&job->gpu_uuids, g_strfreev);
    job->state = state;
    job->end_time = MAX(job->start_time ? MIN(end, job->start_time + job->shape.time_limit) : end,
                        MAX(job->start_time, job->submit_time));
    record_set_text(&job->failure, failure);
    save(ingest, job, run, NULL);
}

static bool was_seen(const Ingest *ingest, const Job *job)
{
    return g_hash_table_contains(ingest->seen, GSIZE_TO_POINTER(job->key));
}

/* Gives a job of the queue the submit time that the accounts know its latest run by. */
static void follow_resizes(const Ingest *ingest, Job *job)
{
    g_autoptr(Job) run =
        job->start_time ? store_find_run(ingest->store, job->id, job->submit_time) : NULL;
    if (!run || g_strcmp0(run->notice, RESIZED) != 0 || run->end_time <= job->submit_time)
        return;
    job->submit_time = job->eligible_time = job->start_time = run->end_time;
    follow_resizes(ingest, job);
}

/* The accounts keep the old names, and a run that is read again must not undo a rename. */
static void use_current_names(const Policy *file, Job *job)
{
    const NameTable *lists[] = {&file->accounts, &file->qos, &file->partitions};
    char **names[] = {&job->spec.account, &job->spec.qos, &job->spec.partition};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *current = name_table_current_name(lists[i], *names[i]);
        if (current != *names[i])
            record_set_text(names[i], current);
    }
}

static void ingest_ended(const Ingest *ingest, SlurmJob *slurm_job, bool is_final)
{
    Job *job = slurm_job->job;
    g_autoptr(Job) before = store_find_run(ingest->store, job->id, job->submit_time);
    if (before ? job_has_ended(before) && !is_final : job->end_time <= ingest->history_start)
        return;
    if (slurm_job->is_stub)
        complete_stub(ingest, slurm_job, before);
    job = slurm_job->job;
    translate(ingest, job);
    use_current_names(ingest->mirror->file_policy, job);
    recall_gpus(ingest, slurm_job, before);
    if (before)
        job->spec.nice = before->spec.nice;
    if (before && !job->het_id) /* sacct does not show it for one that never started */
        job->het_id = before->het_id;
    save(ingest, job, before, &slurm_job->totals);
}

static void ingest_active(const Ingest *ingest, Job *job)
{
    const Job *known = engine_find(&ingest->mirror->engine, job->id);
    bool is_known_run = known && known->submit_time == job->submit_time;
    if (known && !is_known_run && !was_seen(ingest, known))
        close_run(ingest, known, JOB_REQUEUED, job->submit_time, NULL);
    g_autoptr(Job) stored =
        is_known_run ? NULL : store_find_run(ingest->store, job->id, job->submit_time);
    const Job *before = is_known_run ? known : stored;
    /* The accounts were read after the queue. And a job that is being cleared up is shown with
     * parts of its last run and of its next. */
    if (before && was_seen(ingest, before))
        return;
    if (job->state == JOB_COMPLETING) {
        if (before)
            g_hash_table_add(ingest->seen, GSIZE_TO_POINTER(before->key));
        return;
    }
    translate(ingest, job);
    save(ingest, job, before, NULL);
}

static void find_busy_gpus(const Ingest *ingest)
{
    FOR_EACH_VALUE(const Job, job, ingest->mirror->engine.running) {
        g_autoptr(Job) now =
            was_seen(ingest, job) ? store_find_run(ingest->store, job->id, job->submit_time) : NULL;
        for (char **uuid = job->gpu_uuids; uuid && *uuid && !(now && job_has_ended(now)); uuid++)
            g_hash_table_add(ingest->busy_gpus, *uuid);
    }
}

static void queued_notification_clear(void *queued)
{
    job_destroy(((QueuedNotification *)queued)->job);
}

GArray *mirror_store_runs(Mirror *mirror, Poll *poll)
{
    Store *store = mirror->engine.setup.store;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) busy_gpus = g_hash_table_new(g_str_hash, g_str_equal);
    Ingest ingest = {
        .mirror = mirror,
        .store = store,
        .policy = mirror->live,
        .history_start = store_note_number(store, NOTE_HISTORY_START),
        .began = store_note_number(store, NOTE_BEGAN),
        .seen = seen,
        .busy_gpus = busy_gpus,
        .notifications = g_array_new(FALSE, FALSE, sizeof(QueuedNotification)),
    };
    g_array_set_clear_func(ingest.notifications, queued_notification_clear);
    FOR_EACH(SlurmJob, slurm_job, poll->ended)
        ingest_ended(&ingest, slurm_job, true);
    FOR_EACH(SlurmJob, slurm_job, poll->queue) {
        follow_resizes(&ingest, slurm_job->job);
        if (job_has_ended(slurm_job->job))
            ingest_ended(&ingest, slurm_job, false);
    }
    find_busy_gpus(&ingest);
    FOR_EACH(SlurmJob, slurm_job, poll->queue)
        if (!job_has_ended(slurm_job->job))
            ingest_active(&ingest, slurm_job->job);
    FOR_EACH_VALUE(const Job, job, mirror->engine.jobs)
        if (poll->is_whole && !was_seen(&ingest, job))
            close_run(&ingest, job, job->start_time ? JOB_NODE_FAIL : JOB_CANCELLED,
                      poll->read_until, "Slurm no longer knows of it");
    return ingest.notifications;
}
