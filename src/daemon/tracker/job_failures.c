#include "daemon/tracker/job_failures.h"

#include "base/size.h"
#include "os/clock.h"

#include <inttypes.h>
#include <string.h>

#define QUICK MINUTE
#define ENDS_KEPT_FOR HOUR

/* A script may be edited between two submissions, so jobs further apart are not similar. */
#define SUBMITTED_TOGETHER (10 * SECOND)

/* People who debug also fail one after another, but not this close together. */
#define FAILED_TOGETHER (5 * MINUTE)

/* A running job counts as working once it has outlasted the failures by this factor and margin. */
#define OUTLAST_MARGIN (2 * SECOND)
enum { OUTLAST_FACTOR = 3, MIN_USERS = 3, MAX_JOB_ENDS = 256 };

/* A GPU is blamed after MIN_FAILURES in a row, or after REPEAT_FAILURES if it has just been on
 * trial. MANY_FAILURES raise an alert even if nothing can be blamed. */
enum { REPEAT_FAILURES = 2, MIN_FAILURES = 5, MANY_FAILURES = 20 };

/* How a job with GPUs ended. The tracker's `job_ends` has the newest first. */
typedef struct {
    char **gpus;
    char *user, *account, *script, *submit_line, *work_dir;
    int64_t id, array;
    Instant submit_time, start_time;
    Duration ended; /* by clock_uptime */
    Duration elapsed;
    bool has_failed; /* It failed quickly. Otherwise it worked. */
} JobEnd;

static const Field job_end_strings[] = {FIELD(JobEnd, gpus),
                                        FIELD(JobEnd, user),
                                        FIELD(JobEnd, account),
                                        FIELD(JobEnd, script),
                                        FIELD(JobEnd, submit_line),
                                        FIELD(JobEnd, work_dir),
                                        {0}};

void job_end_destroy(void *end)
{
    record_clear(job_end_strings, end);
    g_free(end);
}

/* Returns a JobEnd that borrows the job's strings. */
static JobEnd job_end_of(const Job *job, Instant now)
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
static bool are_similar(const JobEnd *a, const JobEnd *b)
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
        int index = machine_find_gpu(tracker_node(tracker), *uuids);
        if (index >= 0)
            set |= gpu_set_of(index);
    }
    return set;
}

/* Whether jobs similar to `failure` have failed where neither that GPU nor a few other bad ones
 * could be the cause. */
static bool fails_elsewhere(const Tracker *tracker, const JobEnd *failure, const char *uuid)
{
    GpuSet good = 0;
    FOR_EACH(const JobEnd, end, tracker->job_ends)
        if (!end->has_failed && are_similar(end, failure))
            good |= set_of(tracker, end->gpus);
    GpuSet bad = set_of(tracker, (char *[]){(char *)uuid, NULL});
    FOR_EACH(const JobEnd, end, tracker->job_ends) {
        GpuSet had = end->has_failed && are_similar(end, failure) ? set_of(tracker, end->gpus) : 0;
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
        TrackedGpu *tracked = &tracker->gpus[i];
        if (g_strcmp0(tracked->failed_user, failure->user) != 0)
            continue;
        const char *uuid = machine->gpus[i].uuid;
        const JobEnd *last = NULL;
        FOR_EACH(const JobEnd, end, tracker->job_ends)
            if (!last && strv_contains(end->gpus, uuid))
                last = end;
        if (last && are_similar(last, failure) && fails_elsewhere(tracker, failure, uuid)) {
            g_clear_pointer(&tracked->failed_user, g_free);
            tracked->is_cleared = true;
        }
    }
}

void job_failures_note(Tracker *tracker, const Job *ended)
{
    if (!has_gpus(ended) || ended->failure)
        return;
    JobEnd end = job_end_of(ended, clock_now());
    end.has_failed = ended->state == JOB_FAILED && end.elapsed < QUICK;
    if (!end.has_failed && ended->state != JOB_COMPLETED && end.elapsed < QUICK)
        return;
    for (char **uuid = end.gpus; *uuid; uuid++) {
        TrackedGpu *tracked = tracker_find_gpu(tracker, *uuid);
        if (tracked)
            tracked->failed_at = end.has_failed ? end.ended : 0;
        if (tracked && !end.has_failed)
            g_clear_pointer(&tracked->failed_user, g_free);
    }
    record_dup_strings(job_end_strings, &end);
    g_ptr_array_insert(tracker->job_ends, 0, g_memdup2(&end, sizeof end));
    if (tracker->job_ends->len > MAX_JOB_ENDS)
        g_ptr_array_set_size(tracker->job_ends, MAX_JOB_ENDS);
    if (end.has_failed) {
        clear_other_gpus(tracker, &end);
        tracker->needs_scan = true; /* Only a new NVML session shows an upgrade of the driver. */
    }
}

/* A failure counts as much as a GiB of outside use, and the latest counts most. */
double job_failures_penalty(const TrackedGpu *tracked, Duration now)
{
    Duration left = tracked->failed_at ? tracked->failed_at + ENDS_KEPT_FOR - now : 0;
    return left > 0 ? (double)GIB + seconds_of(left) : 0;
}

/* Returns the failures on a GPU since a job last worked there, newest first. */
static GPtrArray *list_failures(const Tracker *tracker, const char *uuid)
{
    GPtrArray *failures = g_ptr_array_new();
    FOR_EACH(JobEnd, end, tracker->job_ends) {
        if (!strv_contains(end->gpus, uuid))
            continue;
        if (!end->has_failed)
            break;
        g_ptr_array_add(failures, end);
    }
    return failures;
}

/* The blame is proven when a job that started after the failures works elsewhere. */
typedef enum { BLAME_NONE, BLAME_UNDECIDED, BLAME_LIKELY, BLAME_PROVEN } Blame;

static Blame blame_by(const JobEnd *working, const JobEnd *failure)
{
    return working->start_time > failure->start_time ? BLAME_PROVEN : BLAME_LIKELY;
}

/* Blames a GPU if jobs similar to its last failure work on other GPUs. */
static Blame compare_with_similar(const Tracker *tracker, const char *uuid,
                                  const GPtrArray *failures, int needed, Instant now)
{
    const JobEnd *last = failures->pdata[0];
    Duration longest = 0;
    int count = 0;
    FOR_EACH(const JobEnd, failure, failures)
        if (count < needed && are_similar(failure, last)) {
            count++;
            longest = MAX(longest, failure->elapsed);
        }
    if (count < needed || fails_elsewhere(tracker, last, uuid))
        return BLAME_NONE;
    Blame blame = BLAME_NONE;
    FOR_EACH(const JobEnd, end, tracker->job_ends)
        if (!end->has_failed && !strv_contains(end->gpus, uuid) && are_similar(end, last))
            blame = MAX(blame, blame_by(end, last));
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs) {
        const Job *job = tracked_run_job(tracker, run);
        if (!job || !has_gpus(job) || strv_contains(job->gpu_uuids, uuid))
            continue;
        JobEnd running = job_end_of(job, now);
        bool works = running.elapsed > OUTLAST_FACTOR * longest + OUTLAST_MARGIN;
        if (are_similar(&running, last))
            blame = MAX(blame, works ? blame_by(&running, last) : BLAME_UNDECIDED);
    }
    return blame;
}

/* Whether the GPU fails the jobs of several users and accounts. On a busy machine the bad GPU is
 * the only free one, so similar jobs run nowhere else. The members of one account may share a
 * broken script. */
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
        const TrackedGpu *tracked = tracker_find_gpu(tracker, node->gpus[i].uuid);
        GpuCause other = tracked ? tracked->incident.cause : CAUSE_NONE;
        if (stored && stored->cause != CAUSE_CHECKING)
            other = stored->cause;
        if (tracked && tracked->is_suspect)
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
    const TrackedRun *holder = tracker_find_holder(tracker, uuid);
    return holder && clock_uptime() - holder->began >= QUICK;
}

static Blame find_blame(const Tracker *tracker, const TrackedGpu *tracked, const Gpu *gpu,
                        const GPtrArray *failures, Instant now)
{
    const JobEnd *last = failures->pdata[0];
    if (failures->len >= MIN_FAILURES && fails_many_users(tracker, gpu->uuid, failures))
        return BLAME_PROVEN;
    bool is_repeat = g_strcmp0(tracked->failed_user, last->user) == 0;
    return compare_with_similar(tracker, gpu->uuid, failures,
                                is_repeat ? REPEAT_FAILURES : MIN_FAILURES, now);
}

static void record_incident(TrackedGpu *tracked, const Gpu *gpu, GpuCause cause, const JobEnd *last)
{
    char *reason =
        g_strdup_printf("GPU %u seems to fail jobs: several in a row ended with an error within a "
                        "minute, the last of them job %" PRId64 " of %s, while other GPUs work",
                        gpu->index, last->id, last->user);
    tracked_gpu_add_incident(tracked, cause, reason);
    record_set_text(&tracked->failed_user, last->user);
    tracked->is_cleared = false;
}

static void review_gpu(Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                       const GPtrArray *withholdings)
{
    TrackedGpu *tracked = tracker_find_gpu(tracker, gpu->uuid);
    if (!tracked || !tracked->failed_at || has_working_job(tracker, gpu->uuid))
        return;
    g_autoptr(GPtrArray) failures = list_failures(tracker, gpu->uuid);
    if (failures->len == 0)
        return;
    const JobEnd *last = failures->pdata[0];
    Blame blame = find_blame(tracker, tracked, gpu, failures, alerts->now);
    const Withholding *stored = withholdings_find(withholdings, gpu->uuid);
    if (tracked->incident.cause != CAUSE_NONE || (stored && stored->cause != CAUSE_CHECKING)) {
        tracked->is_proven |= blame == BLAME_PROVEN;
        return;
    }
    /* A job with several GPUs does not show which of them is bad. */
    bool is_certain = tracked->is_proven && !last->gpus[1] && tracked->failed_user &&
                      !g_str_equal(tracked->failed_user, last->user);
    GpuCause cause = is_certain ? CAUSE_FAILS_JOBS : CAUSE_ON_TRIAL;
    if (blame == BLAME_NONE || !may_withhold(tracker, withholdings, cause)) {
        if (failures->len >= MANY_FAILURES && !fails_elsewhere(tracker, last, gpu->uuid))
            alert_gpu_fails_jobs(alerts, gpu, failures->len, last->id);
    } else if (blame == BLAME_UNDECIDED) {
        tracked->is_suspect = true;
    } else {
        tracked->is_proven = blame == BLAME_PROVEN || (tracked->is_proven && tracked->failed_user);
        record_incident(tracked, gpu, cause, last);
    }
}

void job_failures_review(Tracker *tracker, const AlertContext *alerts,
                         const GPtrArray *withholdings)
{
    GPtrArray *ends = tracker->job_ends;
    while (ends->len > 0 &&
           clock_uptime() - ((const JobEnd *)ends->pdata[ends->len - 1])->ended >= ENDS_KEPT_FOR)
        g_ptr_array_remove_index(ends, ends->len - 1);
    for (int i = 0; i < MAX_GPUS; i++)
        tracker->gpus[i].is_suspect = false;
    const Machine *node = tracker_node(tracker);
    for (int i = 0; i < node->size.gpus; i++)
        review_gpu(tracker, alerts, &node->gpus[i], withholdings);
}

void job_failures_forget(Tracker *tracker, const char *uuid)
{
    for (guint i = tracker->job_ends->len; i-- > 0;)
        if (strv_contains(((const JobEnd *)tracker->job_ends->pdata[i])->gpus, uuid))
            g_ptr_array_remove_index(tracker->job_ends, i);
    TrackedGpu *tracked = tracker_find_gpu(tracker, uuid);
    if (tracked) {
        g_clear_pointer(&tracked->failed_user, g_free);
        tracked->failed_at = 0;
    }
}
