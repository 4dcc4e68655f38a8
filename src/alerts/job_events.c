/* job_events.c - a job's start and end. Trouble always reaches its owner's inbox; mail, and news
 * of all else, only if --mail-type asks. */
#include "alerts/rules.h"
#include "model/array.h"
#include "model/mail.h"
#include "syntax/file_patterns.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *kind, *verb;
    unsigned mail_types; /* any of which asks for it */
    bool is_trouble;
} Ending;

#define ON_FAILURE (MAIL_FAIL | MAIL_END)
static const Ending endings[JOB_STATE_COUNT] = {
    [JOB_COMPLETED] = {"job_ended", "completed", MAIL_END},
    [JOB_CANCELLED] = {"job_cancelled", "got cancelled", ON_FAILURE},
    [JOB_FAILED] = {"job_failed", "failed", ON_FAILURE, true},
    [JOB_DEADLINE] = {"job_failed", "missed the deadline", ON_FAILURE, true},
    [JOB_TIMEOUT] = {"job_timed_out", "timed out", ON_FAILURE | MAIL_TIME_LIMIT, true},
    [JOB_OUT_OF_MEMORY] = {"job_out_of_memory", "ran out of memory", ON_FAILURE, true},
    [JOB_NODE_FAIL] = {"job_node_lost", "lost the node", ON_FAILURE | MAIL_REQUEUE, true},
    [JOB_REQUEUED] = {"job_requeued", "got requeued", MAIL_REQUEUE, true},
    [JOB_PREEMPTED] = {"job_preempted", "got preempted", ON_FAILURE, true},
};

/* Otherwise, as in Slurm, its array counts as one job. */
static bool stands_alone(const Job *job)
{
    return !job->array.id || (job->spec.mail_types & MAIL_ARRAY_TASKS);
}

static const char *name_array(const AlertContext *alerts, const Job *task)
{
    return alert_printf(alerts, "Array %" PRId64 " (%s)", task->array.id,
                        alert_excerpt(alerts, task->spec.name));
}

static AlertSpec draft_about(const AlertContext *alerts, const Job *job, const char *kind,
                             const char *verb)
{
    return (AlertSpec){
        .kind = kind,
        .title = alert_printf(alerts, "%s %s", alert_name_job(alerts, job), verb),
        .user = job->user,
        .job = job,
        .plural = alert_name_jobs(alerts, job, verb),
        .singles = !job->array.id      ? SINGLE_JOBS
                   : stands_alone(job) ? SINGLE_TASKS
                                       : 0,
    };
}

void alert_job_began(const AlertContext *alerts, const Job *job)
{
    if (!(job->spec.mail_types & MAIL_BEGIN))
        return;
    AlertSpec spec = draft_about(alerts, job, "job_began", "began");
    spec.cause = stands_alone(job) ? alert_printf(alerts, "run %" PRId64 " began", job->key)
                                   : alert_printf(alerts, "array %" PRId64 " began", job->array.id);
    if (!stands_alone(job)) {
        spec.title = alert_printf(alerts, "%s began", name_array(alerts, job));
        spec.plural = NULL;
    }
    Duration limit = job->shape.time_limit;
    spec.message = alert_printf(alerts, "It waited %s, and %s. 'fatia top' shows what it uses.",
                                pool_duration(alerts->strings, job->start_time - job->submit_time),
                                limit == UNLIMITED
                                    ? "has no time limit"
                                    : alert_printf(alerts, "may run until %s",
                                                   alert_time(alerts, job->start_time + limit)));
    alert_raise(alerts, &spec);
}

void alert_dependency_failed(const AlertContext *alerts, const Job *job)
{
    if (job->spec.cancel_if_never || job->spec.kind != KIND_BATCH) /* its end tells of it */
        return;
    AlertSpec spec = draft_about(alerts, job, "dependency_failed", "can never start");
    spec.cause = alert_printf(alerts, "run %" PRId64 " stranded", job->key);
    spec.is_unmailed = !(job->spec.mail_types & MAIL_INVALID_DEPEND);
    spec.singles = MAX(spec.singles, 1);
    spec.message =
        alert_printf(alerts,
                     "Its dependency (%s) can never be met. Cancel it, or lift that with "
                     "'scontrol update JobId=%s Dependency='.",
                     alert_excerpt(alerts, job->spec.dependency ? job->spec.dependency : ""),
                     pool_keep(alerts->strings, job_label(job)));
    alert_raise(alerts, &spec);
}

void alert_invalid_owner(const AlertContext *alerts, const Job *job)
{
    g_autofree char *cause = user_state_describe(job->owner_state, job->user, job->uid);
    alert_raise(
        alerts,
        &(AlertSpec){
            .kind = "owner_invalid",
            .cause = alert_printf(alerts, "%s, week %" PRId64, cause, alerts->now / (7 * DAY)),
            .title = alert_printf(alerts, "The jobs of %s cannot start", job->user),
            .message =
                alert_printf(alerts,
                             "They wait because %s. They can start again when that is mended. "
                             "'squeue -u %s' lists them, and scancel removes them.",
                             cause, job->user),
            /* In the other states the name may be someone else's. */
            .user = job->owner_state == USER_EXPIRED ? job->user : NULL,
            .to_admins = true,
            .plural = "users' jobs cannot start",
            .singles = SINGLE_TASKS});
}

void alert_jobs_changed(const AlertContext *alerts, const char *user, const char *admin,
                        const char *verb, const char *detail)
{
    alert_raise(alerts, &(AlertSpec){.kind = "job_changed",
                                     .title = alert_printf(alerts, "%s %s your %s", admin, verb,
                                                           alert_excerpt(alerts, detail)),
                                     .message = alert_printf(
                                         alerts, "%s, an admin, %s your %s. Ask them why.", admin,
                                         verb, detail),
                                     .user = user,
                                     .is_unmailed = true,
                                     .plural = "changes by admins to your jobs",
                                     .singles = SINGLE_JOBS});
}

/* Slurm gives only a uid. That is the daemon's own for a cancel that Fatia passed on, of which
 * alert_jobs_changed tells. */
static bool is_cancelled_by_admin(const Job *job)
{
    return job->state == JOB_CANCELLED &&
           (job->canceller || (job->cancelled_by != job->uid && job->cancelled_by != geteuid()));
}

static const char *describe_cancel(const AlertContext *alerts, const Job *job)
{
    if (job->failure)
        return alert_printf(alerts, "Fatia did so: %s.", job->failure);
    if (!is_cancelled_by_admin(job))
        return job->cancelled_by == job->uid ? "You asked for that."
                                             : "That was asked for on the dashboard.";
    g_autofree char *admin =
        job->canceller ? g_strdup(job->canceller) : g_strdup_printf("uid %u", job->cancelled_by);
    return alert_printf(alerts, "It was cancelled by %s, an admin. Ask them why.", admin);
}

static const char *describe_requeue(const AlertContext *alerts, const Job *job)
{
    Duration delay = job_requeue_delay(job);
    if (job->hold)
        return "It is back in the queue, held until 'scontrol release' frees it.";
    if (delay == 0)
        return "It is back in the queue, and will start its script from the top.";
    return alert_printf(
        alerts,
        "It is requeued again and again within seconds, so it now waits %s before it "
        "starts. Its log may say why.",
        pool_duration(alerts->strings, delay));
}

static const char *describe_failure(const AlertContext *alerts, const Job *job)
{
    g_autofree char *log = job_stream_path(job, STDERR_FILENO);
    const char *place =
        job->spec.kind == KIND_BATCH ? alert_printf(alerts, " See its log, %s.", log) : "";
    if (job->failure)
        return alert_printf(alerts, "It could not start: %s.", job->failure);
    if (job->exit_signal)
        return alert_printf(alerts, "It was killed by signal %u (%s).%s", job->exit_signal,
                            g_strsignal((int)job->exit_signal), place);
    return alert_printf(alerts, "It exited with code %u.%s", job->exit_code, place);
}

static const char *describe_end(const AlertContext *alerts, const Job *job)
{
    StringPool *strings = alerts->strings;
    switch (job->state) {
    case JOB_FAILED:
        return describe_failure(alerts, job);
    case JOB_DEADLINE:
        return "It could no longer have ended by its --deadline. Submit it with a later one, or "
               "with less --time.";
    case JOB_TIMEOUT:
        return alert_printf(
            alerts,
            "It reached its limit of %s. Ask for more with --time, or use --signal to save "
            "its work before the end.",
            pool_duration(strings, job->shape.time_limit));
    case JOB_OUT_OF_MEMORY:
        return alert_printf(alerts, "It needed more than its %s. Ask for more with --mem.",
                            pool_size(strings, (double)job->shape.each.memory));
    case JOB_NODE_FAIL:
        return alert_printf(alerts, "It was lost: %s. %s", job->failure,
                            job->superseded
                                ? "It is back in the queue."
                                : "Submit it again; with --requeue that happens by itself.");
    case JOB_PREEMPTED:
        return job->superseded
                   ? "It made way for a job of higher priority, and is back in the queue."
                   : "It made way for a job of higher priority. Submit it again.";
    case JOB_REQUEUED:
        return describe_requeue(alerts, job);
    case JOB_CANCELLED:
        return describe_cancel(alerts, job);
    default:
        return "It exited with code 0.";
    }
}

static const char *describe_use(const AlertContext *alerts, const Job *job, const ResourceUse *use)
{
    StringPool *strings = alerts->strings;
    g_autofree char *label = job_label(job);
    if (!job->start_time)
        return "";
    Resources has = job_total(job);
    const char *used =
        isnan(use->cpu_seconds)
            ? ""
            : alert_printf(
                  alerts, ", kept %s of %s busy, and used %s of its %s of memory",
                  pool_percent(strings, use->cpu_seconds / use->seconds / (double)has.cpus),
                  pool_count(strings, has.cpus, "CPU"), pool_size(strings, use->peak_memory),
                  pool_size(strings, (double)has.memory));
    return alert_printf(alerts, " It ran for %s%s; 'fatia job %s' says more.",
                        pool_duration(strings, job_elapsed(job, alerts->now)), used, label);
}

void alert_job_ended(const AlertContext *alerts, const Job *job, const ResourceUse *use)
{
    const Ending *ending = &endings[job->state];
    unsigned asked = job->spec.mail_types & ending->mail_types;
    if (!job->superseded)
        asked &= ~MAIL_REQUEUE;
    if (!stands_alone(job)) /* alert_array_ended answers these */
        asked &= ending->is_trouble ? ~MAIL_END : 0;
    /* Whoever sits at an srun has seen it fail. */
    bool is_news = ending->is_trouble && (job->spec.kind == KIND_BATCH || job->state != JOB_FAILED);
    if (job->state == JOB_CANCELLED && job->eligibility == ELIGIBLE_NEVER && job->failure) {
        is_news = job->spec.kind == KIND_BATCH;
        asked |= job->spec.mail_types & MAIL_INVALID_DEPEND;
    }
    if (!asked && !is_news && !is_cancelled_by_admin(job))
        return;
    AlertSpec spec = draft_about(alerts, job, ending->kind, ending->verb);
    spec.is_unmailed = !asked;
    spec.message =
        alert_printf(alerts, "%s%s", describe_end(alerts, job), describe_use(alerts, job, use));
    alert_raise(alerts, &spec);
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
    const char *tally = NULL;
    for (JobState state = JOB_COMPLETED; state < JOB_STATE_COUNT; state++)
        if (counts[state])
            tally = alert_printf(alerts, "%s%s%" PRId64 " %s", tally ? tally : "",
                                 tally ? ", " : "", counts[state], endings[state].verb);
    Job whole = *last;
    whole.id = array;
    whole.array = (ArrayPart){0};
    alert_raise(
        alerts,
        &(AlertSpec){
            "array_ended",
            .title = alert_printf(alerts, "%s ended: %s", name_array(alerts, last),
                                  tally ? tally : "no task ran"),
            .message = alert_printf(alerts, "'sacct -X -j %" PRId64 "' lists its tasks.", array),
            .user = last->user, .job = &whole, .plural = "arrays ended", .singles = SINGLE_JOBS});
}
