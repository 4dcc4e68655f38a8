#include "daemon/forecast/service.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "base/log.h"
#include "forecast/runtime_model.h"
#include "os/clock.h"
#include "os/task.h"

enum {
    LONG_QUEUE = 200,  /* waiting jobs and tasks */
    RESTS_A_ROUND = 4, /* unless someone waits; so forecasts take a fifth of a core at most */
    MAX_CANDIDATES_PER_BATCH = 10,
    SAVED_AT_ONCE = 500, /* forecasts: a millisecond or two of the loop */
};

#define SAVE_INTERVAL (SECOND / 100) /* so that requests are served between the writes */

#define FORECASTS_VALID_FOR MINUTE /* if nothing happens */

/* Questions about a long queue do not wait for a round, so it gets one this often, asked or not. */
#define REFRESH_INTERVAL (5 * MINUTE)

/* The scheduler has just left the job waiting, so it is never told "at once". */
#define SOONEST (2 * SECOND)

/* Most jobs of a burst start sooner than this, and the processor is better spent starting them. */
#define BURST_DELAY SECOND

struct ForecastService {
    Daemon *daemon;
    WorkerState *state;
    Task *task;           /* that runs the batch */
    ForecastBatch *batch; /* NULL unless one is under way */
    bool is_failing, is_wanted, has_new_history, has_queue;
    Duration batch_began, rests_until, refresh_due, save_due; /* by g_get_monotonic_time */
    GQueue requests;

    int64_t revision;     /* of the store, as the last round for the queue began; or -1 */
    Instant made, expiry; /* of the outlook; see ForecastBatch */
    GHashTable *forecasts, *limit_fractions;
    GPtrArray *unsaved; /* Forecast */
};

ForecastService *forecast_service_create(Daemon *daemon)
{
    ForecastService *service = g_new(ForecastService, 1);
    *service = (ForecastService){
        .daemon = daemon,
        .state = worker_state_create(daemon->store_path),
        .refresh_due = NEVER,
        .revision = -1,
        .forecasts = g_hash_table_new(NULL, NULL),
        .unsaved = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy),
        .limit_fractions = g_hash_table_new(NULL, NULL)};
    return service;
}

static void batch_destroy(ForecastBatch *batch)
{
    policy_destroy(batch->policy);
    g_ptr_array_unref(batch->requests);
    g_clear_pointer(&batch->forecasts, g_hash_table_unref);
    g_clear_pointer(&batch->limit_fractions, g_hash_table_unref);
    g_clear_pointer(&batch->kept, g_ptr_array_unref);
    g_clear_error(&batch->failure);
    g_free(batch);
}

void forecast_service_destroy(ForecastService *service)
{
    if (service->batch) {
        task_cancel(service->task);
        task_wait(service->task, NEVER);
    }
    g_queue_clear_full(&service->requests, (GDestroyNotify)forecast_request_release);
    g_hash_table_unref(service->forecasts);
    g_hash_table_unref(service->limit_fractions);
    g_ptr_array_unref(service->unsaved);
    worker_state_destroy(service->state);
    g_free(service);
}

/* A forecast that cannot be stored is lost to the accuracy report, and to nothing else. */
static void save_some(ForecastService *service, Duration now)
{
    service->save_due = now + SAVE_INTERVAL;
    guint left = service->unsaved->len - MIN(service->unsaved->len, SAVED_AT_ONCE);
    for (guint i = left; i < service->unsaved->len; i++)
        store_add_forecast(service->daemon->store, service->unsaved->pdata[i]);
    g_ptr_array_set_size(service->unsaved, (int)left);
}

static void take_forecasts(ForecastService *service, ForecastBatch *batch)
{
    g_hash_table_unref(service->forecasts);
    service->forecasts = g_steal_pointer(&batch->forecasts);
    service->made = batch->now;
    service->expiry = batch->expiry;
    g_hash_table_unref(service->limit_fractions);
    service->limit_fractions = g_steal_pointer(&batch->limit_fractions);
    service->refresh_due = g_get_monotonic_time() + REFRESH_INTERVAL;
    service->save_due = 0;
    g_ptr_array_extend_and_steal(service->unsaved, g_steal_pointer(&batch->kept));
}

static void run_batch(void *service, const atomic_bool *is_cancelled)
{
    forecast_batch_run(((ForecastService *)service)->batch, is_cancelled);
}

static void on_batch_done(void *data)
{
    ForecastService *service = data;
    ForecastBatch *batch = service->batch;
    Duration now = g_get_monotonic_time();
    if (batch->failure && !service->is_failing)
        log_line("warning: no forecasts: %s", batch->failure->message);
    service->is_failing = batch->failure;
    if (batch->forecasts)
        take_forecasts(service, batch);
    FOR_EACH(ForecastRequest, request, batch->requests) {
        request->is_answered = true;
        request->has_failed = batch->failure;
    }
    if (batch->is_for_queue)
        service->rests_until = now + RESTS_A_ROUND * (now - service->batch_began);
    g_clear_pointer(&service->batch, batch_destroy);
}

void forecast_service_save(ForecastService *service)
{
    Duration now = g_get_monotonic_time();
    if (service->unsaved->len > 0 && service->save_due <= now)
        save_some(service, now);
    if (service->unsaved->len > 0)
        daemon_wake_after(service->daemon, service->save_due - now);
}

static bool has_news(const ForecastService *service)
{
    return service->revision != store_revision(service->daemon->store);
}

/* One more round follows the last start, to learn from it. */
static bool is_due(const ForecastService *service, Duration now)
{
    return (service->is_wanted || has_news(service)) && service->rests_until <= now &&
           (g_hash_table_size(service->forecasts) > 0 ||
            engine_has_waiting(service->daemon->engine, 1));
}

/* Applies the pause after a burst and the refresh of a long queue, and asks for the next turn. */
static void update_timing(ForecastService *service, Duration now)
{
    Engine *engine = service->daemon->engine;
    bool had_queue = service->has_queue;
    service->has_queue = engine_has_waiting(engine, 1);
    if (service->has_queue && !had_queue)
        service->rests_until = MAX(service->rests_until, now + BURST_DELAY);
    if (service->refresh_due <= now) {
        service->refresh_due = NEVER;
        service->is_wanted |= engine_has_waiting(engine, LONG_QUEUE);
    }
    Duration due = service->rests_until > now ? service->rests_until : service->refresh_due;
    daemon_wake_after(service->daemon, due - now);
}

void forecast_service_dispatch(ForecastService *service)
{
    Duration now = g_get_monotonic_time();
    update_timing(service, now);
    if (service->batch || (service->requests.length == 0 && !is_due(service, now)))
        return;
    ForecastBatch *batch = service->batch = g_new(ForecastBatch, 1);
    *batch = (ForecastBatch){
        .state = service->state,
        .policy = policy_share(engine_policy(service->daemon->engine)),
        .requests = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_request_release),
        .is_for_queue = is_due(service, now),
        .starts_afresh = service->has_new_history};
    for (guint candidates = 0;
         service->requests.length > 0 && candidates < MAX_CANDIDATES_PER_BATCH;) {
        ForecastRequest *request = g_queue_pop_head(&service->requests);
        g_ptr_array_add(batch->requests, request);
        batch->is_for_queue |= request->candidates->len == 0 && !request->tested;
        candidates +=
            request->is_abandoned ? 0 : MAX(request->candidates->len, request->tested != NULL);
    }
    if (batch->is_for_queue) {
        service->revision = store_revision(service->daemon->store);
        service->is_wanted = false;
    }
    service->has_new_history = false;
    service->batch_began = now;
    service->task = task_start(run_batch, on_batch_done, service);
}

void forecast_service_invalidate(ForecastService *service, bool has_new_history)
{
    service->revision = -1;
    service->has_new_history |= has_new_history;
}

static ForecastRequest *enqueue(ForecastService *service, ForecastRequest *request)
{
    g_queue_push_tail(&service->requests, g_rc_box_acquire(request));
    return request;
}

static bool is_being_made(const ForecastService *service)
{
    return service->batch && service->batch->is_for_queue;
}

static bool is_stale(const ForecastService *service)
{
    Instant now = clock_now();
    return has_news(service) || is_being_made(service) ||
           ABS(now - service->made) > FORECASTS_VALID_FOR || now > service->expiry;
}

ForecastRequest *forecast_service_ask_queue(ForecastService *service)
{
    Engine *engine = service->daemon->engine;
    if (!is_stale(service) || !engine_has_waiting(engine, 1))
        return NULL;
    if (engine_has_waiting(engine, LONG_QUEUE)) {
        service->is_wanted |= !is_being_made(service);
        return NULL;
    }
    return enqueue(service, forecast_request_create(NULL));
}

ForecastRequest *forecast_service_ask_candidates(ForecastService *service, GPtrArray *candidates)
{
    return enqueue(service, forecast_request_create(candidates));
}

static StartRange start_range_of_task(const JobForecast *known, int64_t task)
{
    int64_t rank = idset_below(known->tasks, task);
    int64_t count = idset_count(known->tasks);
    return (StartRange){start_of_task(known->next.early, known->last.early, rank, count),
                        start_of_task(known->next.likely, known->last.likely, rank, count),
                        start_of_task(known->next.late, known->last.late, rank, count)};
}

static bool look_up(const ForecastService *service, const Job *job, int64_t task,
                    const QueueStatus *status, Instant now, StartRange *start_range)
{
    *start_range = (StartRange){0};
    if (job->state != JOB_PENDING || wait_is_open_ended(status->wait))
        return true;
    const JobForecast *known = g_hash_table_lookup(service->forecasts, GSIZE_TO_POINTER(job->id));
    StartRange told = known ? start_range_of_task(known, task) : (StartRange){0};
    if (!known || (told.likely < now - FORECASTS_VALID_FOR && is_stale(service)))
        return false;
    if (status->cannot_start_now && told.likely <= service->made + SOONEST)
        return true; /* the forecast does not know what Slurm waits for */
    *start_range = start_range_within(told, MAX(now + SOONEST, job->spec.begin_time), NEVER);
    return true;
}

bool forecast_service_start_range(const ForecastService *service, const Job *job,
                                  const QueueStatus *status, StartRange *start_range)
{
    return look_up(service, job, idset_first(job->array.tasks), status, clock_now(), start_range);
}

QueueStatus forecast_service_add_starts(const ForecastService *service, const Job *job,
                                        const QueueStatus *status, Instant now)
{
    QueueStatus foreseen = *status;
    StartRange start_range;
    look_up(service, job, idset_first(job->array.tasks), status, now, &start_range);
    foreseen.likely_start = start_range.likely;
    if (job->array.tasks)
        look_up(service, job, idset_last(job->array.tasks), status, now, &start_range);
    foreseen.likely_last_start = start_range.likely;
    return foreseen;
}

/* How long the job's limit would keep all the hardware busy. */
static double weight_of(const Job *job, const Resources *all)
{
    Resources total = job_total(job);
    double part =
        MAX((double)total.cpus / (double)all->cpus, (double)total.gpus / (double)MAX(all->gpus, 1));
    return part * (double)MIN(job->shape.time_limit, 7 * DAY);
}

static double usual_part_of(const ForecastService *service, const Job *job)
{
    const double *part =
        g_hash_table_lookup(service->limit_fractions, GSIZE_TO_POINTER(runtime_model_kind_of(job)));
    return part ? *part : DEFAULT_LIMIT_FRACTION;
}

/* The part of the rest of its limit that a job in the way will use. Its user's past runs count only
 * until it has outlived them. `job` may be NULL. */
static double part_left_of(const ForecastService *service, const Job *job, Instant now)
{
    if (!job || !job_is_running(job))
        return DEFAULT_LIMIT_FRACTION;
    double part = usual_part_of(service, job);
    bool has_outlived = (double)(now - job->start_time) > part * (double)job->shape.time_limit;
    return has_outlived ? MAX(part, DEFAULT_LIMIT_FRACTION) : part;
}

StartRange forecast_service_first_guess(const ForecastService *service, const Job *job,
                                        const Explanation *explanation)
{
    if (job->eligibility)
        return (StartRange){0};
    Resources all = {0};
    FOR_EACH(const Node, node, engine_policy(service->daemon->engine)->nodes.all)
        all = resources_add(all, node->machine.size);
    Instant now = clock_now();
    double by_limits = 0;
    double wait = 0;
    for (guint i = 0; i < explanation->blockers->len; i++) {
        const Blocker *blocker = &g_array_index(explanation->blockers, Blocker, i);
        double left = (double)(blocker->time - now);
        by_limits = MAX(by_limits, left);
        wait = MAX(wait, left * part_left_of(service, blocker->job, now));
    }
    for (guint i = 0; i < explanation->ahead->len; i++) {
        const JobsAhead *jobs_ahead = &g_array_index(explanation->ahead, JobsAhead, i);
        double work = (double)jobs_ahead->count * weight_of(jobs_ahead->first, &all);
        by_limits += work;
        wait += work * usual_part_of(service, jobs_ahead->first);
    }
    if (by_limits <= 0 || by_limits >= (double)UNLIMITED / 2)
        return (StartRange){0};
    Duration likely = (Duration)wait;
    return (StartRange){now + likely / 3, now + likely, now + MIN(3 * likely, (Duration)by_limits)};
}
