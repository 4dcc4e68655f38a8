/* job_events.c - a job's wait, start and end. Trouble always reaches its owner's inbox; email, and
 * alerts of other events, come only if --mail-type asks. */
#include "alerts/rules.h"
#include "model/array.h"
#include "model/mail.h"
#include "syntax/file_patterns.h"

#include <inttypes.h>
#include <unistd.h>

/* The admins are alerted when one user's files in /dev/shm hold this part of the node's memory. */
#define LARGE_PART_OF_MEMORY 0.05

enum { SINGLE_SHM_ALERTS = 3, SINGLE_WAITS = 3 };

typedef struct {
    const char *wording;
    unsigned mail_types; /* any of which asks for it */
    bool is_trouble;
} Ending;

#define ON_FAILURE (MAIL_FAIL | MAIL_END)
static const Ending endings[JOB_STATE_COUNT] = {
    [JOB_COMPLETED] = {"job_ended", MAIL_END},
    [JOB_CANCELLED] = {"job_cancelled", ON_FAILURE},
    [JOB_FAILED] = {"job_failed", ON_FAILURE, true},
    [JOB_DEADLINE] = {"job_failed.deadline", ON_FAILURE, true},
    [JOB_TIMEOUT] = {"job_timed_out", ON_FAILURE | MAIL_TIME_LIMIT, true},
    [JOB_OUT_OF_MEMORY] = {"job_out_of_memory", ON_FAILURE, true},
    [JOB_NODE_FAIL] = {"job_node_lost", ON_FAILURE | MAIL_REQUEUE, true},
    [JOB_REQUEUED] = {"job_requeued", MAIL_REQUEUE, true},
    [JOB_PREEMPTED] = {"job_preempted", ON_FAILURE, true},
};

/* As in Slurm, an array counts as one job unless --mail-type has ARRAY_TASKS. */
static bool stands_alone(const Job *job)
{
    return !job->array.id || (job->spec.mail_types & MAIL_ARRAY_TASKS);
}

static int singles_for(const Job *job)
{
    if (!job->array.id)
        return SINGLE_JOBS;
    return stands_alone(job) ? SINGLE_TASKS : 0;
}

void alert_job_began(const AlertContext *alerts, const Job *job)
{
    if (!(job->spec.mail_types & MAIL_BEGIN))
        return;
    Duration limit = job->shape.time_limit;
    Instant end = limit == UNLIMITED ? NEVER : job->start_time + limit;
    AlertSpec spec = {
        .wording = stands_alone(job) ? "job_began" : "job_began.array",
        .values = {WITH_TIME("wait", job->start_time - job->submit_time), WITH_TIME("end", end)},
        .cause = stands_alone(job) ? alert_printf(alerts, "run %" PRId64 " began", job->key)
                                   : alert_printf(alerts, "array %" PRId64 " began", job->array.id),
        .job = job,
        .singles = singles_for(job)};
    alert_raise(alerts, &spec);
}

void alert_dependency_failed(const AlertContext *alerts, const Job *job)
{
    if (job->spec.cancel_if_never || job->spec.kind != KIND_BATCH) /* its end raises an alert */
        return;
    const char *dependency = job->spec.dependency ? job->spec.dependency : "";
    AlertSpec spec = {.wording = "dependency_failed",
                      .values = {WITH_TEXT("dependency", alert_excerpt(alerts, dependency))},
                      .cause = alert_printf(alerts, "run %" PRId64 " stranded", job->key),
                      .job = job,
                      .is_unmailed = !(job->spec.mail_types & MAIL_INVALID_DEPEND),
                      .singles = MAX(singles_for(job), 1)};
    alert_raise(alerts, &spec);
}

void alert_invalid_owner(const AlertContext *alerts, const Job *job)
{
    g_autofree char *cause = user_state_describe(job->owner_state, job->user, job->uid);
    bool has_expired = job->owner_state == USER_EXPIRED;
    const char *other_state = job->owner_state == USER_REPLACED ? "replaced" : "gone";
    AlertSpec spec = {
        .wording = "owner_invalid",
        .values = {WITH_TEXT("user", job->user), WITH_NUMBER("uid", job->uid),
                   WITH_TEXT("cause", has_expired ? "expired" : other_state)},
        .cause = alert_printf(alerts, "%s, week %" PRId64, cause, alerts->now / (7 * DAY)),
        .user = has_expired ? job->user : NULL, /* otherwise the name may be someone else's */
        .to_admins = true,
        .singles = SINGLE_TASKS};
    alert_raise(alerts, &spec);
}

void alert_jobs_changed(const AlertContext *alerts, const char *user, const char *admin,
                        ChangeKind kind, const char *jobs, const char *settings)
{
    static const char *const wordings[] = {
        [CHANGE_CANCEL] = "job_changed.cancel",   [CHANGE_SIGNAL] = "job_changed.signal",
        [CHANGE_HOLD] = "job_changed.hold",       [CHANGE_RELEASE] = "job_changed.release",
        [CHANGE_REQUEUE] = "job_changed.requeue", [CHANGE_UPDATE] = "job_changed.update"};
    AlertSpec spec = {
        .wording = wordings[kind],
        .values = {WITH_TEXT("admin", admin), WITH_TEXT("jobs", alert_excerpt(alerts, jobs)),
                   WITH_TEXT("settings", alert_excerpt(alerts, settings ? settings : "")),
                   WITH_TEXT("all_jobs", alert_printf(alerts, "%.1000s", jobs)),
                   WITH_TEXT("all_settings",
                             settings ? alert_printf(alerts, "%.1000s", settings) : NULL)},
        .user = user,
        .is_unmailed = true,
        .singles = SINGLE_JOBS};
    alert_raise(alerts, &spec);
}

/* Slurm gives only a uid. That is the daemon's own for a cancel that Fatia passed on, which
 * alert_jobs_changed reports. */
static bool is_cancelled_by_admin(const Job *job)
{
    return job->state == JOB_CANCELLED &&
           (job->canceller || (job->cancelled_by != job->uid && job->cancelled_by != geteuid()));
}

/* Chooses among the sentences of a job that was requeued, was cancelled or failed. */
static const char *cause_of_end(const Job *job)
{
    if (job->state == JOB_REQUEUED && job->hold)
        return "hold";
    if (job->state == JOB_REQUEUED)
        return job_requeue_delay(job) ? "loop" : "requeue";
    if (job->failure)
        return "failure";
    if (is_cancelled_by_admin(job))
        return "admin";
    if (job->state == JOB_CANCELLED)
        return job->cancelled_by == job->uid ? "owner" : "dashboard";
    return job->exit_signal ? "signal" : "exit";
}

static void raise_end(const AlertContext *alerts, const Job *job, const ResourceUse *use,
                      bool is_mailed)
{
    bool has_log = job->state == JOB_FAILED && job->spec.kind == KIND_BATCH && !job->failure;
    g_autofree char *log = has_log ? job_stream_path(job, STDERR_FILENO) : NULL;
    const char *admin = job->canceller;
    if (!admin && is_cancelled_by_admin(job))
        admin = alert_printf(alerts, "uid %u", job->cancelled_by);
    ResourceUse used = job->start_time && !isnan(use->cpu_seconds) ? *use : USE_UNKNOWN;
    Resources total = job_total(job);
    AlertSpec spec = {
        .wording = endings[job->state].wording,
        .values =
            {WITH_TEXT("cause", cause_of_end(job)), WITH_TEXT("failure", job->failure),
             WITH_TEXT("admin", admin), WITH_TEXT("log", log), WITH_NUMBER("code", job->exit_code),
             WITH_NONZERO("signal", job->exit_signal),
             WITH_TEXT("signal_name", job->exit_signal ? g_strsignal((int)job->exit_signal) : NULL),
             WITH_NONZERO("requeued", job->superseded), WITH_TIME("delay", job_requeue_delay(job)),
             WITH_TIME("limit", job->shape.time_limit),
             WITH_NUMBER("memory_limit", job->shape.each.memory),
             WITH_TIME("elapsed", job->start_time ? job_elapsed(job, alerts->now) : NEVER),
             WITH_NUMBER("cpus", total.cpus),
             WITH_NUMBER("cpu_use", used.cpu_seconds / used.seconds / (double)total.cpus),
             WITH_NUMBER("memory", total.memory), WITH_NUMBER("peak_memory", used.peak_memory)},
        .job = job,
        .is_unmailed = !is_mailed,
        .singles = singles_for(job)};
    alert_raise(alerts, &spec);
}

void alert_job_ended(const AlertContext *alerts, const Job *job, const ResourceUse *use)
{
    const Ending *ending = &endings[job->state];
    unsigned asked = job->spec.mail_types & ending->mail_types;
    if (!job->superseded)
        asked &= ~MAIL_REQUEUE;
    if (!stands_alone(job)) /* alert_array_ended answers these */
        asked &= ending->is_trouble ? ~MAIL_END : 0;
    /* The user of an srun or salloc has already seen it fail. */
    bool is_noteworthy =
        ending->is_trouble && (job->spec.kind == KIND_BATCH || job->state != JOB_FAILED);
    if (job->state == JOB_CANCELLED && job->eligibility == ELIGIBLE_NEVER && job->failure) {
        is_noteworthy = job->spec.kind == KIND_BATCH;
        asked |= job->spec.mail_types & MAIL_INVALID_DEPEND;
    }
    if (asked || is_noteworthy || is_cancelled_by_admin(job))
        raise_end(alerts, job, use, asked);
}

void alert_array_ended(const AlertContext *alerts, const Job *last)
{
    int64_t array = last->array.id;
    store_close_digests(alerts->store, array, alerts->now);
    if (stands_alone(last) || !(last->spec.mail_types & ON_FAILURE))
        return;
    int64_t counts[JOB_STATE_COUNT] = {0};
    store_count_tasks(alerts->store, array, counts);
    if (!(last->spec.mail_types & MAIL_END) && !counts[JOB_CANCELLED])
        return;
    Job whole = *last;
    whole.id = array;
    whole.array = (ArrayPart){0};
    AlertSpec spec = {.wording = "array_ended", .job = &whole, .singles = SINGLE_JOBS};
    AlertValue *value = spec.values;
    int64_t tasks = counts[JOB_COMPLETED];
    for (JobState state = JOB_COMPLETED + 1; state < JOB_STATE_COUNT; state++) {
        *value++ = (AlertValue)WITH_NONZERO(job_state_name(state), counts[state]);
        tasks += counts[state];
    }
    *value++ = (AlertValue)WITH_NUMBER("completed", counts[JOB_COMPLETED]);
    *value = (AlertValue)WITH_NUMBER("tasks", tasks);
    alert_raise(alerts, &spec);
}

void alert_on_shm_files(const AlertContext *alerts, const Job *job, const Sample *totals)
{
    if (!totals || totals->shm_left <= 0)
        return;
    AlertSpec to_owner = {
        .wording = "shm_left",
        .values = {WITH_NUMBER("left", totals->shm_left),
                   WITH_NUMBER("total", totals->shm_of_owner)},
        .cause = alert_printf(alerts, "run %" PRId64 " left files in /dev/shm", job->key),
        .job = job,
        .singles = job->array.id ? 1 : SINGLE_SHM_ALERTS};
    alert_raise(alerts, &to_owner);

    const Node *node = alerts->policy->nodes.all->pdata[0];
    if ((double)totals->shm_of_owner < LARGE_PART_OF_MEMORY * (double)node->machine.size.memory)
        return;
    g_autofree char *label = job_label(job);
    AlertSpec to_admins = {
        .wording = "shm_large",
        .values = {WITH_NUMBER("left", totals->shm_left),
                   WITH_NUMBER("total", totals->shm_of_owner), WITH_TEXT("user", job->user),
                   WITH_NUMBER("uid", job->uid), WITH_TEXT("last_job", label),
                   WITH_TEXT("last_name", alert_excerpt(alerts, job->spec.name))},
        .cause = alert_printf(alerts, "files of %s in /dev/shm on day %" PRId64, job->user,
                              alerts->now / DAY),
        .to_admins = true};
    alert_raise(alerts, &to_admins);
}

void alert_wait_without_date(const AlertContext *alerts, const Job *waiting, const Job *running)
{
    g_autofree char *label = job_label(running);
    AlertSpec spec = {.wording = "wait_without_date",
                      .values = {WITH_TEXT("user", waiting->user),
                                 WITH_TEXT("other_user", running->user),
                                 WITH_TEXT("other_job", label)},
                      .cause = alert_printf(alerts, "%s waits for %s in week %" PRId64,
                                            waiting->user, running->user, alerts->now / (7 * DAY)),
                      .user = running->user,
                      .to_admins = true,
                      .job = waiting,
                      .singles = SINGLE_WAITS};
    alert_raise(alerts, &spec);
}

void alert_promise_moved(const AlertContext *alerts, const Job *job, Instant start,
                         const TimeExtension *extension)
{
    g_autofree char *label = extension ? job_label(extension->job) : NULL;
    AlertSpec spec = {.wording = "promise_moved",
                      .values = {WITH_TIME("promised", job->promised_start),
                                 WITH_TIME("start", start),
                                 WITH_TEXT("admin", extension ? extension->admin : NULL),
                                 WITH_TEXT("other_user", extension ? extension->job->user : NULL),
                                 WITH_TEXT("other_job", label)},
                      .cause = alert_printf(alerts, "promise of run %" PRId64 " for %" PRId64,
                                            job->key, job->promised_start),
                      .job = job};
    if (extension) /* the owner is alerted to every extension */
        store_set_alerted(alerts->store, spec.cause, 0);
    alert_raise(alerts, &spec);
}
