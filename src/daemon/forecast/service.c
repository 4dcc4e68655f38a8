#include "daemon/forecast/service.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "base/log.h"
#include "forecast/runtime_model.h"
#include "os/clock.h"
#include "os/task.h"

enum {
    LONG_QUEUE = 200, /* waiting jobs and tasks */
    PAUSE_FACTOR = 4, /* The pause after a batch lets forecasts take a fifth of a core. */
    MAX_CANDIDATES_PER_BATCH = 10,
    SAVED_AT_ONCE = 500, /* forecasts: a millisecond or two of the loop */
};

#define SAVE_INTERVAL (SECOND / 100) /* Requests are served between the writes. */

#define FORECASTS_VALID_FOR MINUTE /* if nothing happens */

/* Requests do not wait for the forecast of a long queue, so it is renewed this often. */
#define REFRESH_INTERVAL (5 * MINUTE)

/* The scheduler has just left the job waiting, so its forecast is never "at once". */
#define MIN_WAIT (2 * SECOND)

/* Most jobs of a burst start sooner than this, and the processor is better spent starting them. */
#define BURST_DELAY SECOND

struct ForecastService {
    Daemon *daemon;
    WorkerState state;
    Task *task;           /* that runs the batch */
    ForecastBatch *batch; /* NULL unless one is under way */
    bool is_failing, is_wanted, has_new_history, has_queue;
    Duration batch_began, paused_until, refresh_due, save_due; /* by g_get_monotonic_time */
    GQueue requests;

    int64_t revision; /* of the store, when the last batch for the queue began; or -1 */
    QueueForecast queue;
    GPtrArray *unsaved; /* Forecasts */
};

ForecastService *forecast_service_create(Daemon *daemon)
{
    return NEW(ForecastService, .daemon = daemon, .state.store_path = daemon->store_path,
               .refresh_due = NEVER, .revision = -1,
               .queue = {.jobs = g_hash_table_new(NULL, NULL),
                         .limit_fractions = g_hash_table_new(NULL, NULL)},
               .unsaved = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy));
}

static void request_clear(void *item)
{
    ForecastRequest *request = item;
    g_ptr_array_unref(request->candidates);
    g_free(request->start_ranges);
    g_clear_pointer(&request->tested, tested_job_destroy);
    g_free(request->user);
    g_free(request->limit.description);
}

static void request_release(void *request)
{
    g_rc_box_release_full(request, request_clear);
}

void forecast_request_abandon(ForecastRequest *request)
{
    request->is_abandoned = true;
    request_release(request);
}

static void queue_forecast_clear(QueueForecast *queue)
{
    g_hash_table_unref(queue->jobs);
    g_hash_table_unref(queue->limit_fractions);
}

void forecast_service_destroy(ForecastService *service)
{
    if (service->batch) {
        task_cancel(service->task);
        task_wait(service->task, NEVER);
    }
    g_queue_clear_full(&service->requests, request_release);
    queue_forecast_clear(&service->queue);
    g_ptr_array_unref(service->unsaved);
    g_clear_pointer(&service->state.forecaster, forecaster_destroy);
    g_clear_pointer(&service->state.store, store_close);
    g_free(service);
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
    if (batch->queue.jobs) {
        queue_forecast_clear(&service->queue);
        service->queue = batch->queue;
        service->refresh_due = now + REFRESH_INTERVAL;
        service->save_due = 0;
        g_ptr_array_extend_and_steal(service->unsaved, batch->to_store);
    }
    FOR_EACH(ForecastRequest, request, batch->requests) {
        request->is_answered = true;
        request->has_failed = batch->failure;
    }
    if (batch->is_for_queue)
        service->paused_until = now + PAUSE_FACTOR * (now - service->batch_began);
    policy_destroy(batch->policy);
    g_ptr_array_unref(batch->requests);
    g_clear_error(&batch->failure);
    g_clear_pointer(&service->batch, g_free);
}

/* A forecast that cannot be stored is missed only by the accuracy report. */
void forecast_service_save(ForecastService *service)
{
    GPtrArray *unsaved = service->unsaved;
    Duration now = g_get_monotonic_time();
    if (unsaved->len > 0 && service->save_due <= now) {
        service->save_due = now + SAVE_INTERVAL;
        guint left = unsaved->len - MIN(unsaved->len, SAVED_AT_ONCE);
        for (guint i = left; i < unsaved->len; i++)
            store_add_forecast(service->daemon->store, unsaved->pdata[i]);
        g_ptr_array_set_size(unsaved, (int)left);
    }
    if (unsaved->len > 0)
        daemon_wake_after(service->daemon, service->save_due - now);
}

static bool has_changes(const ForecastService *service)
{
    return service->revision != store_revision(service->daemon->store);
}

/* Whether to forecast the queue unasked. A batch follows the last start, to learn from it. */
static bool is_due(const ForecastService *service, Duration now)
{
    return (service->is_wanted || has_changes(service)) && service->paused_until <= now &&
           (g_hash_table_size(service->queue.jobs) > 0 ||
            engine_has_waiting(service->daemon->engine, 1));
}

/* Applies the pause after a burst and the refresh of a long queue, and asks for the next turn. */
static void update_timing(ForecastService *service, Duration now)
{
    Engine *engine = service->daemon->engine;
    bool had_queue = service->has_queue;
    service->has_queue = engine_has_waiting(engine, 1);
    if (service->has_queue && !had_queue)
        service->paused_until = MAX(service->paused_until, now + BURST_DELAY);
    if (service->refresh_due <= now) {
        service->refresh_due = NEVER;
        service->is_wanted |= engine_has_waiting(engine, LONG_QUEUE);
    }
    Duration due = service->paused_until > now ? service->paused_until : service->refresh_due;
    daemon_wake_after(service->daemon, due - now);
}

void forecast_service_dispatch(ForecastService *service)
{
    Duration now = g_get_monotonic_time();
    update_timing(service, now);
    if (service->batch || (service->requests.length == 0 && !is_due(service, now)))
        return;
    ForecastBatch *batch = service->batch = g_new(ForecastBatch, 1);
    *batch = (ForecastBatch){.state = &service->state,
                             .policy = policy_share(engine_policy(service->daemon->engine)),
                             .requests = g_ptr_array_new_with_free_func(request_release),
                             .is_for_queue = is_due(service, now),
                             .has_new_history = service->has_new_history};
    guint candidates = 0;
    while (service->requests.length > 0 && candidates < MAX_CANDIDATES_PER_BATCH) {
        ForecastRequest *request = g_queue_pop_head(&service->requests);
        g_ptr_array_add(batch->requests, request);
        batch->is_for_queue |= request->candidates->len == 0 && !request->tested;
        if (!request->is_abandoned)
            candidates += MAX(request->candidates->len, request->tested != NULL);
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

ForecastRequest *forecast_service_ask_candidates(ForecastService *service, GPtrArray *candidates)
{
    ForecastRequest *request = g_rc_box_new(ForecastRequest);
    *request = (ForecastRequest){candidates, g_new0(StartRange, candidates->len)};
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
    return has_changes(service) || is_being_made(service) ||
           ABS(now - service->queue.made) > FORECASTS_VALID_FOR || now > service->queue.expiry;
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
    return forecast_service_ask_candidates(service, g_ptr_array_new());
}

static StartRange start_range_of_task(const JobForecast *known, int64_t task)
{
    int64_t rank = idset_below(known->tasks, task);
    int64_t count = idset_count(known->tasks);
    return (StartRange){start_of_task(known->next.early, known->last.early, rank, count),
                        start_of_task(known->next.likely, known->last.likely, rank, count),
                        start_of_task(known->next.late, known->last.late, rank, count)};
}

static bool find_start_range(const ForecastService *service, const Job *job, int64_t task,
                             const QueueStatus *status, Instant now, StartRange *range)
{
    *range = (StartRange){0};
    if (job->state != JOB_PENDING || wait_is_open_ended(status->wait))
        return true;
    const JobForecast *known = g_hash_table_lookup(service->queue.jobs, GSIZE_TO_POINTER(job->id));
    StartRange forecast = known ? start_range_of_task(known, task) : (StartRange){0};
    if (!known || (forecast.likely < now - FORECASTS_VALID_FOR && is_stale(service)))
        return false;
    if (status->cannot_start_now && forecast.likely <= service->queue.made + MIN_WAIT)
        return true; /* The forecast does not know what Slurm waits for. */
    *range = start_range_within(forecast, MAX(now + MIN_WAIT, job->spec.begin_time), NEVER);
    return true;
}

bool forecast_service_start_range(const ForecastService *service, const Job *job,
                                  const QueueStatus *status, StartRange *range)
{
    return find_start_range(service, job, idset_first(job->array.tasks), status, clock_now(),
                            range);
}

QueueStatus forecast_service_add_starts(const ForecastService *service, const Job *job,
                                        const QueueStatus *status, Instant now)
{
    QueueStatus result = *status;
    StartRange range;
    find_start_range(service, job, idset_first(job->array.tasks), status, now, &range);
    result.likely_start = range.likely;
    if (job->array.tasks)
        find_start_range(service, job, idset_last(job->array.tasks), status, now, &range);
    result.likely_last_start = range.likely;
    return result;
}

/* Returns how long the job would keep all the hardware busy, if it ran to its limit. */
static double work_of(const Job *job, const Resources *all)
{
    Resources total = job_total(job);
    double fraction =
        MAX((double)total.cpus / (double)all->cpus, (double)total.gpus / (double)MAX(all->gpus, 1));
    return fraction * (double)MIN(job->shape.time_limit, 7 * DAY);
}

static double limit_fraction_of(const ForecastService *service, const Job *job)
{
    const double *fraction = g_hash_table_lookup(service->queue.limit_fractions,
                                                 GSIZE_TO_POINTER(runtime_model_kind_of(job)));
    return fraction ? *fraction : DEFAULT_LIMIT_FRACTION;
}

/* Returns the fraction of its remaining limit that a blocking job will use. Its user's past runs
 * count only until it has run longer than they did. `job` may be NULL. */
static double fraction_left_of(const ForecastService *service, const Job *job, Instant now)
{
    if (!job || !job_is_running(job))
        return DEFAULT_LIMIT_FRACTION;
    double fraction = limit_fraction_of(service, job);
    bool has_outlived = (double)(now - job->start_time) > fraction * (double)job->shape.time_limit;
    return has_outlived ? MAX(fraction, DEFAULT_LIMIT_FRACTION) : fraction;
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
    FOR_EACH_ELEMENT(const Blocker, blocker, explanation->blockers) {
        double left = (double)(blocker->time - now);
        by_limits = MAX(by_limits, left);
        wait = MAX(wait, left * fraction_left_of(service, blocker->job, now));
    }
    FOR_EACH_ELEMENT(const JobsAhead, ahead, explanation->ahead) {
        double work = (double)ahead->count * work_of(ahead->first, &all);
        by_limits += work;
        wait += work * limit_fraction_of(service, ahead->first);
    }
    if (by_limits <= 0 || by_limits >= (double)UNLIMITED / 2)
        return (StartRange){0};
    Duration likely = (Duration)wait;
    return (StartRange){now + likely / 3, now + likely, now + MIN(3 * likely, (Duration)by_limits)};
}
