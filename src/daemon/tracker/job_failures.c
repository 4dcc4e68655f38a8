/* job_failures.c - finding a GPU that answers NVML but fails every job.
 *
 * A GPU whose last job failed quickly is given out last, so a broken script moves on to other GPUs
 * and shows that it fails there too. A GPU is blamed when several jobs in a row have failed quickly
 * on it, their like has not spread its failures over the machine, and either it works elsewhere or
 * the jobs came from several groups.
 *
 * An array whose later tasks are broken looks the same, and a user can stage it with exit codes.
 * So a GPU is withheld only for a trial period, and few GPUs are on trial at a time. It is withheld
 * for good only if the next job of the same kind worked elsewhere, and a second user's jobs then
 * fail on it too. The last working GPU is never withheld, nor are more than half of them. */
#include "base/size.h"
#include "daemon/tracker/internal.h"
#include "os/clock.h"

#include <inttypes.h>
#include <string.h>

#define QUICK MINUTE
#define RESULTS_KEPT_FOR HOUR

/* A script may be edited between two submissions, so jobs further apart are not alike. */
#define SUBMITTED_TOGETHER (10 * SECOND)

/* People who debug also fail one after another, but not this close together. */
#define FAILED_TOGETHER (5 * MINUTE)

/* A running job counts as working once it has outlasted the failures by this factor and margin. */
#define OUTLAST_MARGIN (2 * SECOND)
enum { OUTLAST_FACTOR = 3, MIN_USERS = 3, MAX_RESULTS = 256 };

/* So many failures in a row blame a GPU that has just been on trial, blame any other, and are
 * told to the admins even if nothing can be blamed. */
enum { REPEAT_FAILURES = 2, MIN_FAILURES = 5, MANY_FAILURES = 20 };

/* How a job with GPUs ended. The newest is first in the watch's queue. */
typedef struct {
    char **gpus;
    char *user, *account, *script, *submit_line, *work_dir;
    int64_t id, array;
    Instant submit_time, start_time;
    Duration ended; /* by clock_uptime */
    Duration elapsed;
    bool has_failed; /* quickly; otherwise it worked */
} JobEnd;

static void result_destroy(void *item)
{
    JobEnd *result = item;
    g_strfreev(result->gpus);
    g_free(result->user);
    g_free(result->account);
    g_free(result->script);
    g_free(result->submit_line);
    g_free(result->work_dir);
    g_free(result);
}

/* It borrows the job's texts. */
static JobEnd result_of(const Job *job, Instant now)
{
    return (JobEnd){.gpus = job->gpu_uuids,
                    .user = job->user,
                    .account = job->spec.account,
                    .script = job->spec.command,
                    .start_time = job->start_time,
                    .submit_line = job->spec.submit_line,
                    .work_dir = job->spec.work_dir,
                    .id = job->id,
                    .array = job->array.id,
                    .submit_time = job->submit_time,
                    .ended = clock_uptime(),
                    .elapsed = job_elapsed(job, now)};
}

static bool has_gpus(const Job *job)
{
    return job->gpu_uuids && job->gpu_uuids[0];
}

static bool are_equal_but_for_numbers(const char *a, const char *b)
{
    for (; a && b; a++, b++) {
        a += strspn(a, G_CSET_DIGITS ".");
        b += strspn(b, G_CSET_DIGITS ".");
        if (*a != *b || !*a)
            return *a == *b;
    }
    return false;
}

/* Whether they are tasks of one array, or jobs of one sweep. */
static bool are_alike(const JobEnd *a, const JobEnd *b)
{
    if (a->array || b->array)
        return a->array == b->array;
    if (ABS(a->submit_time - b->submit_time) > SUBMITTED_TOGETHER ||
        !g_str_equal(a->user, b->user) || g_strcmp0(a->work_dir, b->work_dir) != 0)
        return false;
    return a->script ? g_strcmp0(a->script, b->script) == 0
                     : are_equal_but_for_numbers(a->submit_line, b->submit_line);
}

static int max_trials(const Tracker *tracker)
{
    return MAX((int)tracker_node(tracker)->size.gpus / 3, 1);
}

static GpuSet set_of(const Tracker *tracker, char *const *uuids)
{
    GpuSet set = 0;
    for (; *uuids; uuids++) {
        int place = machine_find_gpu(tracker_node(tracker), *uuids);
        set |= place < 0 ? 0 : gpu_set_of(place);
    }
    return set;
}

/* Whether the like of `failure` has failed where neither that GPU nor a few other bad ones could be
 * the cause. */
static bool fails_elsewhere(const Tracker *tracker, const JobEnd *failure, const char *uuid)
{
    GpuSet good = 0;
    for (const GList *at = tracker->results.head; at; at = at->next) {
        const JobEnd *result = at->data;
        if (!result->has_failed && are_alike(result, failure))
            good |= set_of(tracker, result->gpus);
    }
    GpuSet bad = set_of(tracker, (char *[]){(char *)uuid, NULL});
    for (const GList *at = tracker->results.head; at; at = at->next) {
        const JobEnd *result = at->data;
        GpuSet had =
            result->has_failed && are_alike(result, failure) ? set_of(tracker, result->gpus) : 0;
        if (!had || (had & bad))
            continue;
        GpuSet suspects = had & ~good;
        if (!suspects || gpu_set_count(bad) == max_trials(tracker))
            return true;
        bad |= suspects & -suspects;
    }
    return false;
}

/* Ends the trials of the GPUs that `failure` has shown not to be the cause. */
static void clear_other_gpus(Tracker *tracker, const JobEnd *failure)
{
    const Machine *machine = &tracker->daemon->machine;
    for (int i = 0; i < machine->size.gpus; i++) {
        TrackedGpu *card = &tracker->known[i];
        if (g_strcmp0(card->failed_user, failure->user) != 0)
            continue;
        const char *uuid = machine->gpus[i].uuid;
        const JobEnd *last = NULL;
        for (const GList *at = tracker->results.head; at && !last; at = at->next)
            if (strv_contains(((const JobEnd *)at->data)->gpus, uuid))
                last = at->data;
        if (last && are_alike(last, failure) && fails_elsewhere(tracker, failure, uuid)) {
            g_clear_pointer(&card->failed_user, g_free);
            card->is_cleared = true;
        }
    }
}

void job_failures_note(Tracker *tracker, const Job *ended)
{
    if (!has_gpus(ended) || ended->failure)
        return;
    JobEnd result = result_of(ended, clock_now());
    result.has_failed = ended->state == JOB_FAILED && result.elapsed < QUICK;
    if (!result.has_failed && ended->state != JOB_COMPLETED && result.elapsed < QUICK)
        return;
    for (char **uuid = result.gpus; *uuid; uuid++) {
        TrackedGpu *card = tracker_find_gpu(tracker, *uuid);
        if (card)
            card->failed_at = result.has_failed ? result.ended : 0;
        if (card && !result.has_failed)
            g_clear_pointer(&card->failed_user, g_free);
    }
    result.gpus = g_strdupv(result.gpus);
    result.user = g_strdup(result.user);
    result.account = g_strdup(result.account);
    result.script = g_strdup(result.script);
    result.submit_line = g_strdup(result.submit_line);
    result.work_dir = g_strdup(result.work_dir);
    g_queue_push_head(&tracker->results, g_memdup2(&result, sizeof result));
    if (tracker->results.length > MAX_RESULTS)
        result_destroy(g_queue_pop_tail(&tracker->results));
    if (result.has_failed) {
        clear_other_gpus(tracker, &result);
        tracker->needs_scan = true; /* only a new session with NVML shows a driver's upgrade */
    }
}

/* A failure weighs as much as a GiB that is used from outside, and the latest weighs most. */
double job_failures_penalty(const TrackedGpu *card, Duration now)
{
    Duration left = card->failed_at ? card->failed_at + RESULTS_KEPT_FOR - now : 0;
    return left > 0 ? (double)GIB + seconds_of(left) : 0;
}

/* The failures on a GPU since a job last worked there, newest first. */
static GPtrArray *list_failures(const Tracker *tracker, const char *uuid)
{
    GPtrArray *failures = g_ptr_array_new();
    for (const GList *at = tracker->results.head; at; at = at->next) {
        JobEnd *result = at->data;
        if (!strv_contains(result->gpus, uuid))
            continue;
        if (!result->has_failed)
            break;
        g_ptr_array_add(failures, result);
    }
    return failures;
}

/* It is proven when a job that started after the failures works elsewhere. */
typedef enum { BLAME_NONE, BLAME_UNDECIDED, BLAME_LIKELY, BLAME_PROVEN } Blame;

static Blame blame_by(const JobEnd *working, const JobEnd *failure)
{
    return working->start_time > failure->start_time ? BLAME_PROVEN : BLAME_LIKELY;
}

/* Goes by whether the like of the last failure works on other GPUs. */
static Blame compare_with_like(const Tracker *tracker, const char *uuid, const GPtrArray *failures,
                               int needed, Instant now)
{
    const JobEnd *last = failures->pdata[0];
    Duration longest = 0;
    int count = 0;
    FOR_EACH(const JobEnd, failure, failures)
        if (count < needed && are_alike(failure, last)) {
            count++;
            longest = MAX(longest, failure->elapsed);
        }
    if (count < needed || fails_elsewhere(tracker, last, uuid))
        return BLAME_NONE;
    Blame blame = BLAME_NONE;
    for (const GList *at = tracker->results.head; at; at = at->next) {
        const JobEnd *result = at->data;
        if (!result->has_failed && !strv_contains(result->gpus, uuid) && are_alike(result, last))
            blame = MAX(blame, blame_by(result, last));
    }
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs) {
        const Job *job = tracked_run_job(tracker, run);
        if (!job || !has_gpus(job) || strv_contains(job->gpu_uuids, uuid))
            continue;
        JobEnd running = result_of(job, now);
        bool works = running.elapsed > OUTLAST_FACTOR * longest + OUTLAST_MARGIN;
        if (are_alike(&running, last))
            blame = MAX(blame, works ? blame_by(&running, last) : BLAME_UNDECIDED);
    }
    return blame;
}

/* On a busy machine the bad GPU is the only free one, so the like of its jobs runs nowhere else.
 * The members of one account may share a broken script. */
static bool fails_many_users(const Tracker *tracker, const char *uuid, const GPtrArray *failures)
{
    const JobEnd *last = failures->pdata[0];
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_other_account = false;
    FOR_EACH(const JobEnd, failure, failures) {
        if (failures->len < MANY_FAILURES && last->ended - failure->ended > FAILED_TOGETHER)
            break;
        if (g_hash_table_contains(users, failure->user) || fails_elsewhere(tracker, failure, uuid))
            continue;
        g_hash_table_add(users, failure->user);
        has_other_account |= g_strcmp0(failure->account, last->account) != 0;
    }
    return has_other_account && g_hash_table_size(users) >= MIN_USERS;
}

static bool may_withhold(Tracker *tracker, const GPtrArray *withholdings, GpuCause cause)
{
    const Machine *node = tracker_node(tracker);
    int working = 0;
    int failing = 0;
    int trials = 0;
    for (int i = 0; i < node->size.gpus; i++) {
        const Withholding *stored = withholdings_find(withholdings, node->gpus[i].uuid);
        const TrackedGpu *card = tracker_find_gpu(tracker, node->gpus[i].uuid);
        GpuCause other = card ? card->incident.cause : CAUSE_NONE;
        if (stored && stored->cause != CAUSE_CHECKING)
            other = stored->cause;
        if (card && card->is_suspect)
            other = CAUSE_ON_TRIAL;
        trials += other == CAUSE_ON_TRIAL;
        working += other == CAUSE_NONE;
        failing += other == CAUSE_ON_TRIAL || other == CAUSE_FAILS_JOBS;
    }
    return working > 1 && failing < node->size.gpus / 2 &&
           (cause != CAUSE_ON_TRIAL || trials < max_trials(tracker));
}

static bool has_working_job(const Tracker *tracker, const char *uuid)
{
    const TrackedRun *holder = gpus_find_holder(tracker, uuid);
    return holder && clock_uptime() - holder->began >= QUICK;
}

static Blame find_blame(const Tracker *tracker, const TrackedGpu *card, const Gpu *gpu,
                        const GPtrArray *failures, Instant now)
{
    const JobEnd *last = failures->pdata[0];
    if (failures->len >= MIN_FAILURES && fails_many_users(tracker, gpu->uuid, failures))
        return BLAME_PROVEN;
    bool is_repeat = g_strcmp0(card->failed_user, last->user) == 0;
    return compare_with_like(tracker, gpu->uuid, failures,
                             is_repeat ? REPEAT_FAILURES : MIN_FAILURES, now);
}

static void withhold(TrackedGpu *card, const Gpu *gpu, GpuCause cause, const JobEnd *last)
{
    health_note_incident(
        card, cause,
        g_strdup_printf("GPU %u seems to fail jobs: several in a row ended with an "
                        "error within a minute, the last of them job %" PRId64
                        " of %s, while other GPUs work",
                        gpu->index, last->id, last->user));
    record_set_text(&card->failed_user, last->user);
    card->is_cleared = false;
}

static void review_gpu(Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                       const GPtrArray *withholdings)
{
    TrackedGpu *card = tracker_find_gpu(tracker, gpu->uuid);
    if (!card || !card->failed_at || has_working_job(tracker, gpu->uuid))
        return;
    g_autoptr(GPtrArray) failures = list_failures(tracker, gpu->uuid);
    if (failures->len == 0)
        return;
    const JobEnd *last = failures->pdata[0];
    Blame blame = find_blame(tracker, card, gpu, failures, alerts->now);
    const Withholding *stored = withholdings_find(withholdings, gpu->uuid);
    if (card->incident.cause != CAUSE_NONE || (stored && stored->cause != CAUSE_CHECKING)) {
        card->is_proven |= blame == BLAME_PROVEN;
        return;
    }
    /* A job with several GPUs does not show which of them is bad. */
    bool is_certain = card->is_proven && !last->gpus[1] && card->failed_user &&
                      !g_str_equal(card->failed_user, last->user);
    GpuCause cause = is_certain ? CAUSE_FAILS_JOBS : CAUSE_ON_TRIAL;
    if (blame == BLAME_NONE || !may_withhold(tracker, withholdings, cause)) {
        if (failures->len >= MANY_FAILURES && !fails_elsewhere(tracker, last, gpu->uuid))
            alert_gpu_fails_jobs(alerts, gpu, failures->len, last->id);
    } else if (blame == BLAME_UNDECIDED) {
        card->is_suspect = true;
    } else {
        card->is_proven = blame == BLAME_PROVEN || (card->is_proven && card->failed_user);
        withhold(card, gpu, cause, last);
    }
}

void job_failures_review(Tracker *tracker, const AlertContext *alerts,
                         const GPtrArray *withholdings)
{
    while (tracker->results.tail &&
           clock_uptime() - ((const JobEnd *)tracker->results.tail->data)->ended >=
               RESULTS_KEPT_FOR)
        result_destroy(g_queue_pop_tail(&tracker->results));
    for (int i = 0; i < MAX_GPUS; i++)
        tracker->known[i].is_suspect = false;
    const Machine *node = tracker_node(tracker);
    for (int i = 0; i < node->size.gpus; i++)
        review_gpu(tracker, alerts, &node->gpus[i], withholdings);
}

void job_failures_forget(Tracker *tracker, const char *uuid)
{
    for (GList *at = tracker->results.head, *next; at; at = next) {
        next = at->next;
        if (strv_contains(((const JobEnd *)at->data)->gpus, uuid)) {
            result_destroy(at->data);
            g_queue_delete_link(&tracker->results, at);
        }
    }
    TrackedGpu *card = tracker_find_gpu(tracker, uuid);
    if (card) {
        g_clear_pointer(&card->failed_user, g_free);
        card->failed_at = 0;
    }
}

void job_failures_clear(Tracker *tracker)
{
    g_queue_clear_full(&tracker->results, result_destroy);
}
