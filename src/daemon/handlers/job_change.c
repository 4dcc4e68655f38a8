/* job_change.c - cancelling, signalling, holding, releasing, requeueing and editing jobs.
 *
 * A request may name many jobs, and its reply has a JobResult for each that was refused. A change
 * to the jobs of another user is audited, and that user gets an alert. */
#include "base/text.h"
#include "daemon/handlers/jobs.h"
#include "daemon/tracker/tracker.h"
#include "model/array.h"
#include "os/clock.h"
#include "syntax/file_patterns.h"
#include "syntax/job_edit.h"
#include "syntax/job_ref.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

enum { MAX_SETTINGS = 100 };

typedef struct {
    Daemon *daemon;
    const Caller *caller;
    Change change;
    Message *reply;       /* borrowed */
    GHashTable *others;   /* for each user but the caller, the labels of their changed jobs */
    GPtrArray *to_cancel; /* copies of the jobs, where Slurm runs them; or NULL */
} ChangeContext;

/* A request that waits for Slurm. It is audited even if the client has gone by then. */
typedef struct {
    AsyncReply pending;
    ChangeContext ctx;
    Caller caller;
} Cancellation;

static bool check_rights(const ChangeContext *ctx, const Job *job, GError **error)
{
    if (caller_is_admin(ctx->daemon, ctx->caller))
        return true;
    g_autofree char *label = job_label(job);
    if (!caller_owns(ctx->caller, job))
        return fail(error, ERROR_DENIED,
                    "job %s is %s's%s; only its owner or an admin may change it", label, job->user,
                    g_str_equal(job->user, ctx->caller->name) ? ", under another uid" : "");
    ChangeKind kind = ctx->change.kind;
    bool lifts_hold = kind == CHANGE_RELEASE || kind == CHANGE_HOLD || kind == CHANGE_REQUEUE;
    return !lifts_hold || job->hold != HOLD_ADMIN ||
           fail(error, ERROR_DENIED, "an admin held job %s; ask one to release it", label);
}

/* A job's files are opened as its owner, so whoever chooses them can read, overwrite or run things
 * as the owner. The job's name can choose them too, through %x. */
static bool has_same_files(const Job *job, const Job *edited)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        g_autofree char *before = job_stream_path(job, stream);
        g_autofree char *after = job_stream_path(edited, stream);
        if (!g_str_equal(before, after))
            return false;
    }
    return g_str_equal(job->spec.work_dir, edited->spec.work_dir);
}

static bool check_promises(const ChangeContext *ctx, const Job *job, const GArray *delays,
                           GError **error)
{
    FOR_EACH_ELEMENT(const Delay, delay, delays) {
        const Job *promised = delay->job;
        if (ctx->change.force || g_str_equal(promised->user, job->user))
            continue;
        g_autofree char *label = job_label(promised);
        g_autofree char *time =
            calendar_format(promised->promised_start, ctx->daemon->policy->zone, "%F %H:%M");
        return fail(error, ERROR_FAILED,
                    "that would delay %s's job %s, which was promised a start by %s; give less "
                    "time, or add --force, and %s will be told",
                    promised->user, label, time, promised->user);
    }
    return true;
}

/* A longer limit may take the hardware that another user's job was promised. */
static bool edit_running(const ChangeContext *ctx, const Job *job, Job *edited, GError **error)
{
    g_autoptr(GArray) delays = sched_promises_delayed_by(
        engine_sched(ctx->daemon->engine), (Job *)job, edited->spec.request.time_limit);
    if (!check_promises(ctx, job, delays, error) ||
        !local_edit(ctx->daemon->local, job, edited, error))
        return false;
    g_auto(AlertContext) alerts = daemon_alert_context(ctx->daemon);
    FOR_EACH_ELEMENT(const Delay, delay, delays)
        alert_promise_moved(&alerts, delay->job, delay->start,
                            &(TimeExtension){ctx->caller->name, job});
    return true;
}

static bool update(const ChangeContext *ctx, const Job *job, GError **error)
{
    Daemon *daemon = ctx->daemon;
    g_autoptr(Job) edited = job_copy(job);
    if (!job_edit(edited, ctx->change.settings, clock_now(), daemon->policy->zone, error) ||
        !check_texts(edited, error))
        return false;
    bool is_owner = caller_owns(ctx->caller, job);
    if (!is_owner && ctx->caller->uid != 0 && !has_same_files(job, edited))
        return fail(error, ERROR_DENIED, "only %s or root may change the job's files or directory",
                    job->user);
    if (!check_nice(daemon, ctx->caller, edited->spec.nice, job->spec.nice, error))
        return false;
    bool is_admin = caller_is_admin(daemon, ctx->caller);
    if (!is_admin && job_is_running(job) && edited->spec.request.time_limit > job->shape.time_limit)
        return fail(error, ERROR_DENIED, "only an admin may give a running job more time; ask one");
    if (!is_admin && !job_check_owner_edit(edited, ctx->change.settings, error))
        return false;
    if (!is_owner)
        job_note_admin_edit(edited, ctx->change.settings);
    return job_is_running(job) ? edit_running(ctx, job, edited, error)
                               : local_edit(daemon->local, job, edited, error);
}

/* `chosen` is a copy that has only the tasks that were named. */
static bool change_job(const ChangeContext *ctx, const Job *chosen, GError **error)
{
    if (!check_rights(ctx, chosen, error))
        return false;
    if (ctx->to_cancel) {
        g_ptr_array_add(ctx->to_cancel, job_copy(chosen));
        return true;
    }
    LocalEngine *local = ctx->daemon->local;
    Change change = ctx->change;
    if (change.hold && (change.hold != HOLD_ADMIN || caller_owns(ctx->caller, chosen)))
        change.hold = HOLD_USER;
    if (!caller_owns(ctx->caller, chosen))
        change.admin = ctx->caller->name;
    if (job_has_ended(chosen))
        return local_requeue(local, chosen->id, chosen->array.tasks, change.hold, error);
    const Job *job = local_split_array(local, chosen->id, chosen->array.tasks);
    return change.kind == CHANGE_UPDATE
               ? update(ctx, job, error)
               : local_change(local, job, &change, ctx->caller->uid, error);
}

static void note_refusal(const ChangeContext *ctx, int64_t id, const GError *refusal)
{
    record_write(ctx->reply, job_result_fields, &(JobResult){id, refusal->code, refusal->message});
}

static void note_change(const ChangeContext *ctx, const Job *job)
{
    if (caller_owns(ctx->caller, job))
        return;
    if (!g_hash_table_contains(ctx->others, job->user))
        g_hash_table_insert(ctx->others, g_strdup(job->user),
                            g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(g_hash_table_lookup(ctx->others, job->user), job_label(job));
}

static void audit_change(void *user, void *labels, void *context)
{
    static char *const actions[] = {
        [CHANGE_CANCEL] = "job cancel",   [CHANGE_SIGNAL] = "job signal",
        [CHANGE_HOLD] = "job hold",       [CHANGE_RELEASE] = "job release",
        [CHANGE_REQUEUE] = "job requeue", [CHANGE_UPDATE] = "job update"};
    const ChangeContext *ctx = context;
    char **settings = ctx->change.settings;
    g_autofree char *subject = g_strconcat("user ", user, NULL);
    g_autofree char *jobs = text_list(labels);
    g_autofree char *changes = settings ? g_strjoinv(" ", settings) : NULL;
    g_autofree char *detail =
        g_strdup_printf("job %.1000s%s%.1000s", jobs, changes ? ": " : "", changes ? changes : "");
    ChangeKind kind = ctx->change.kind;
    AuditEntry entry = {.time = clock_now(),
                        .actor = ctx->caller->name,
                        .action = actions[kind],
                        .subject = subject,
                        .detail = detail,
                        .concerns = user};
    store_add_audit(ctx->daemon->store, &entry);
    /* Where Fatia runs the jobs, the alert for a job's end says who cancelled it. */
    if (kind == CHANGE_CANCEL && ctx->daemon->local)
        return;
    g_auto(AlertContext) alerts = daemon_alert_context(ctx->daemon);
    alert_jobs_changed(&alerts, user, ctx->caller->name, kind, jobs, changes);
}

static void collect_copy(void *jobs, const Job *job, const QueueStatus *status)
{
    g_ptr_array_add(jobs, job_copy(job));
}

static int by_id(const void *a, const void *b)
{
    return COMPARE((*(Job *const *)a)->id, (*(Job *const *)b)->id);
}

/* Changes the jobs of a filter. It skips those in a state to which the change does not apply,
 * unless that is all of them. */
static bool change_chosen(const ChangeContext *ctx, const JobFilter *filter, guint *count,
                          GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_destroy);
    if (!engine_list(ctx->daemon->engine, ctx->caller->viewer, filter, collect_copy, jobs, error))
        return false;
    g_ptr_array_sort(jobs, by_id);
    guint skipped = 0;
    FOR_EACH(const Job, job, jobs) {
        g_autoptr(GError) refusal = NULL;
        if (change_job(ctx, job, &refusal)) {
            if (!ctx->to_cancel)
                note_change(ctx, job);
        } else if (refusal->code != ERROR_JOB_STATE || ++skipped == jobs->len) {
            note_refusal(ctx, job->id, refusal);
        }
    }
    *count = jobs->len;
    return true;
}

static void note_state(void *states, const Job *job, const QueueStatus *status)
{
    *(unsigned *)states |= STATE_BIT(job->state);
}

static bool change_named(const ChangeContext *ctx, JobFilter filter, const JobRef *ref,
                         GError **error)
{
    g_autofree char *text = ref->tasks ? g_strdup_printf("%" PRId64 "_%s", ref->id, ref->tasks)
                                       : g_strdup_printf("%" PRId64, ref->id);
    filter.ids = (char *[]){text, NULL};
    guint count = 0;
    unsigned states = 0;
    if (!change_chosen(ctx, &filter, &count, error))
        return false;
    if (count > 0)
        return true;
    JobFilter any = {filter.ids, .states = ALL_STATES};
    if (!engine_list(ctx->daemon->engine, ctx->caller->viewer, &any, note_state, &states, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    if (!states)
        fail(&refusal, ERROR_NO_SUCH_JOB, "there is no job %s", text);
    else if (!(states & ACTIVE_STATES))
        fail(&refusal, ERROR_JOB_ENDED, "job %s has already ended", text);
    if (refusal)
        note_refusal(ctx, ref->id, refusal);
    return true;
}

/* Reads a request into `ctx`, and makes its change or notes the jobs to cancel. */
static bool change_all(ChangeContext *ctx, Cursor body, GError **error)
{
    Change *change = &ctx->change;
    g_auto(JobFilter) filter = {0};
    if (!read_filter(&body, &filter, error) || !record_read(&body, change_fields, change, error))
        return false;
    if (change->kind > CHANGE_UPDATE || change->signal >= NSIG || change->target > TARGET_ALL)
        return fail(error, ERROR_FAILED, "there is no such change");
    if (change->settings && g_strv_length(change->settings) > MAX_SETTINGS)
        return fail(error, ERROR_FAILED, "give at most %d settings at once", MAX_SETTINGS);
    if (ctx->to_cancel && change->kind != CHANGE_CANCEL)
        return fail(error, ERROR_FAILED, NOT_OUR_JOBS);
    filter.states &= change->kind == CHANGE_REQUEUE && filter.ids ? ALL_STATES : ACTIVE_STATES;
    filter.earlier_attempts = filter.states_in_period = false;
    if (!filter.ids)
        return change_chosen(ctx, &filter, &(guint){0}, error);
    g_autoptr(GArray) refs = job_refs_merge(filter.ids);
    FOR_EACH_ELEMENT(const JobRef, ref, refs)
        if (!change_named(ctx, filter, ref, error))
            return false;
    return true;
}

static ChangeContext change_context_create(Daemon *daemon, const Caller *caller, Message *reply)
{
    GHashTable *others =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return (ChangeContext){daemon, caller, .reply = reply, .others = others};
}

static void change_context_clear(ChangeContext *ctx)
{
    change_clear(&ctx->change);
    g_hash_table_unref(ctx->others);
    g_clear_pointer(&ctx->to_cancel, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChangeContext, change_context_clear)

Message *handle_change(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_autoptr(Message) reply = message_create(MESSAGE_DONE);
    g_auto(ChangeContext) ctx = change_context_create(daemon, caller, reply);
    bool is_done = change_all(&ctx, body, error);
    g_hash_table_foreach(ctx.others, audit_change, &ctx);
    return is_done ? g_steal_pointer(&reply) : NULL;
}

static void cancellation_clear(void *item)
{
    Cancellation *cancellation = item;
    change_context_clear(&cancellation->ctx);
    g_free(cancellation->caller.name);
    g_clear_pointer(&cancellation->pending.reply, g_byte_array_unref);
}

static void cancellation_release(AsyncReply *pending)
{
    g_rc_box_release_full(pending, cancellation_clear);
}

static void on_cancelled(void *context, guint count, const GError *failure)
{
    Cancellation *cancellation = context;
    ChangeContext *ctx = &cancellation->ctx;
    FOR_EACH(const Job, job, ctx->to_cancel)
        if (job_index < count)
            note_change(ctx, job);
        else
            note_refusal(ctx, job->id, failure);
    g_hash_table_foreach(ctx->others, audit_change, ctx);
    cancellation->pending.is_done = true;
    cancellation_release(&cancellation->pending);
}

AsyncReply *change_in_slurm(Daemon *daemon, const Caller *caller, Cursor body)
{
    if (!daemon->mirror)
        return NULL;
    Message *reply = message_create(MESSAGE_DONE);
    Cancellation *cancellation = g_rc_box_new(Cancellation);
    *cancellation = (Cancellation){
        .pending = {cancellation_release, .reply = reply},
        .ctx = change_context_create(daemon, caller, reply),
        .caller = {caller->uid, caller->gid, g_strdup(caller->name)},
    };
    ChangeContext *ctx = &cancellation->ctx;
    ctx->to_cancel = g_ptr_array_new_with_free_func((GDestroyNotify)job_destroy);
    g_autoptr(GError) error = NULL;
    if (change_all(ctx, body, &error) && ctx->to_cancel->len > 0 &&
        mirror_cancel(daemon->mirror, ctx->to_cancel, on_cancelled, cancellation, &error))
        g_rc_box_acquire(cancellation);
    else
        cancellation->pending.is_done = true;
    if (error)
        async_reply_fail(&cancellation->pending, error);
    ctx->caller = &cancellation->caller; /* The connection may close before Slurm answers. */
    return &cancellation->pending;
}

void change_abandon(Daemon *daemon, const Caller *caller, int64_t id)
{
    const Job *job = engine_find(daemon->engine, id);
    if (daemon->local && job && job->spec.kind != KIND_BATCH && caller_owns(caller, job))
        local_change(daemon->local, job, &(Change){CHANGE_CANCEL}, caller->uid, NULL);
}
