#include "daemon/forecast/service.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "base/log.h"
#include "forecast/runtime_model.h"
#include "os/clock.h"

enum {
    LONG_QUEUE = 200,  /* waiting jobs and tasks */
    RESTS_A_ROUND = 4, /* unless someone waits; so forecasts take a fifth of a core at most */
    MAX_CANDIDATES_PER_BATCH = 10,
    SAVED_AT_ONCE = 500, /* forecasts: a millisecond or two of the loop */
    SAVING_MILLISECONDS = 10,
};

#define FORECASTS_VALID_FOR MINUTE /* if nothing happens */

/* Questions about a long queue do not wait for a round, so it gets one this often, asked or not. */
#define REFRESH_MILLISECONDS UINT64_C(300000)

/* The scheduler has just left the job waiting, so it is never told "at once". */
#define SOONEST (2 * SECOND)

/* Most jobs of a burst start sooner than this, and the processor is better spent starting them. */
#define BURST_MILLISECONDS UINT64_C(1000)

struct ForecastService {
    Daemon *daemon;
    WorkerState *state;
    uv_work_t work;
    uv_timer_t rest, refresh, reduction;
    ForecastBatch *batch; /* under way, or not yet collected */
    bool is_working, is_failing, is_wanted, has_new_history, has_queue;
    uint64_t batch_began; /* by the loop's clock */
    GQueue requests;

    int64_t revision;     /* of the store, as the last round for the queue began; or -1 */
    Instant made, expiry; /* of the outlook; see ForecastBatch */
    GHashTable *forecasts, *limit_fractions;
    GPtrArray *unsaved; /* Forecast */
};

ForecastService *forecast_service_create(Daemon *daemon, uv_loop_t *loop, const char *store_path)
{
    ForecastService *forecast_service = g_new(ForecastService, 1);
    *forecast_service = (ForecastService){
        daemon,
        worker_state_create(store_path),
        .work.data = forecast_service,
        .revision = -1,
        .forecasts = g_hash_table_new(NULL, NULL),
        .unsaved = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy),
        .limit_fractions = g_hash_table_new(NULL, NULL)};
    uv_timer_init(loop, &forecast_service->rest);
    uv_timer_init(loop, &forecast_service->refresh);
    uv_timer_init(loop, &forecast_service->reduction);
    forecast_service->refresh.data = forecast_service;
    return forecast_service;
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

void forecast_service_destroy(ForecastService *forecast_service)
{
    uv_loop_t *loop = forecast_service->rest.loop;
    uv_close((uv_handle_t *)&forecast_service->rest, NULL);
    uv_close((uv_handle_t *)&forecast_service->refresh, NULL);
    uv_close((uv_handle_t *)&forecast_service->reduction, NULL);
    if (forecast_service->batch)
        forecast_service->batch->is_cancelled = true;
    uv_run(loop, UV_RUN_NOWAIT);
    while (forecast_service->is_working)
        uv_run(loop, UV_RUN_ONCE);
    g_clear_pointer(&forecast_service->batch, batch_destroy);
    g_queue_clear_full(&forecast_service->requests, (GDestroyNotify)forecast_request_release);
    g_hash_table_unref(forecast_service->forecasts);
    g_hash_table_unref(forecast_service->limit_fractions);
    g_ptr_array_unref(forecast_service->unsaved);
    worker_state_destroy(forecast_service->state);
    g_free(forecast_service);
}

/* It only wakes the loop. */
static void on_rested(uv_timer_t *timer)
{
}

static void on_refresh(uv_timer_t *timer)
{
    ForecastService *forecast_service = timer->data;
    forecast_service->is_wanted |= engine_has_waiting(forecast_service->daemon->engine, LONG_QUEUE);
}

/* A forecast that cannot be stored is lost to the accuracy report, and to nothing else. */
static void save_some(ForecastService *forecast_service)
{
    guint left =
        forecast_service->unsaved->len - MIN(forecast_service->unsaved->len, SAVED_AT_ONCE);
    for (guint i = left; i < forecast_service->unsaved->len; i++)
        store_add_forecast(forecast_service->daemon->store, forecast_service->unsaved->pdata[i]);
    store_commit(forecast_service->daemon->store, NULL);
    g_ptr_array_set_size(forecast_service->unsaved, (int)left);
    if (left > 0)
        uv_timer_start(&forecast_service->reduction, on_rested, SAVING_MILLISECONDS, 0);
}

static void take_forecasts(ForecastService *forecast_service, ForecastBatch *batch)
{
    g_hash_table_unref(forecast_service->forecasts);
    forecast_service->forecasts = g_steal_pointer(&batch->forecasts);
    forecast_service->made = batch->now;
    forecast_service->expiry = batch->expiry;
    g_hash_table_unref(forecast_service->limit_fractions);
    forecast_service->limit_fractions = g_steal_pointer(&batch->limit_fractions);
    uv_timer_start(&forecast_service->refresh, on_refresh, REFRESH_MILLISECONDS, 0);
    g_ptr_array_extend_and_steal(forecast_service->unsaved, g_steal_pointer(&batch->kept));
    save_some(forecast_service);
}

void forecast_service_collect(ForecastService *forecast_service)
{
    if (forecast_service->unsaved->len > 0 &&
        !uv_is_active((uv_handle_t *)&forecast_service->reduction))
        save_some(forecast_service);
    ForecastBatch *batch = forecast_service->batch;
    if (!batch || forecast_service->is_working)
        return;
    if (batch->failure && !forecast_service->is_failing)
        log_line("warning: no forecasts: %s", batch->failure->message);
    forecast_service->is_failing = batch->failure;
    if (batch->forecasts)
        take_forecasts(forecast_service, batch);
    FOR_EACH(ForecastRequest, forecast_request, batch->requests) {
        forecast_request->is_answered = true;
        forecast_request->has_failed = batch->failure;
    }
    if (batch->is_for_queue)
        uv_timer_start(&forecast_service->rest, on_rested,
                       RESTS_A_ROUND *
                           (uv_now(forecast_service->rest.loop) - forecast_service->batch_began),
                       0);
    g_clear_pointer(&forecast_service->batch, batch_destroy);
}

static void on_work(uv_work_t *work)
{
    forecast_batch_run(((ForecastService *)work->data)->batch);
}

static void on_worked(uv_work_t *work, int status)
{
    ((ForecastService *)work->data)->is_working = false;
}

static bool has_news(const ForecastService *forecast_service)
{
    return forecast_service->revision != store_revision(forecast_service->daemon->store);
}

/* One more round follows the last start, to learn from it. */
static bool is_due(const ForecastService *forecast_service)
{
    return (forecast_service->is_wanted || has_news(forecast_service)) &&
           !uv_is_active((uv_handle_t *)&forecast_service->rest) &&
           (g_hash_table_size(forecast_service->forecasts) > 0 ||
            engine_has_waiting(forecast_service->daemon->engine, 1));
}

static void sit_out_burst(ForecastService *forecast_service)
{
    bool had_queue = forecast_service->has_queue;
    forecast_service->has_queue = engine_has_waiting(forecast_service->daemon->engine, 1);
    if (forecast_service->has_queue && !had_queue &&
        uv_timer_get_due_in(&forecast_service->rest) < BURST_MILLISECONDS)
        uv_timer_start(&forecast_service->rest, on_rested, BURST_MILLISECONDS, 0);
}

void forecast_service_dispatch(ForecastService *forecast_service)
{
    sit_out_burst(forecast_service);
    if (forecast_service->batch ||
        (forecast_service->requests.length == 0 && !is_due(forecast_service)))
        return;
    ForecastBatch *batch = forecast_service->batch = g_new(ForecastBatch, 1);
    *batch = (ForecastBatch){
        forecast_service->state, policy_share(engine_policy(forecast_service->daemon->engine)),
        g_ptr_array_new_with_free_func((GDestroyNotify)forecast_request_release),
        is_due(forecast_service), forecast_service->has_new_history};
    for (guint candidates = 0;
         forecast_service->requests.length > 0 && candidates < MAX_CANDIDATES_PER_BATCH;) {
        ForecastRequest *forecast_request = g_queue_pop_head(&forecast_service->requests);
        g_ptr_array_add(batch->requests, forecast_request);
        batch->is_for_queue |= forecast_request->candidates->len == 0 && !forecast_request->tested;
        candidates += forecast_request->is_abandoned ? 0
                                                     : MAX(forecast_request->candidates->len,
                                                           forecast_request->tested != NULL);
    }
    if (batch->is_for_queue) {
        forecast_service->revision = store_revision(forecast_service->daemon->store);
        forecast_service->is_wanted = false;
    }
    forecast_service->has_new_history = false;
    forecast_service->is_working = true;
    forecast_service->batch_began = uv_now(forecast_service->rest.loop);
    uv_queue_work(forecast_service->rest.loop, &forecast_service->work, on_work, on_worked);
}

void forecast_service_invalidate(ForecastService *forecast_service, bool has_new_history)
{
    forecast_service->revision = -1;
    forecast_service->has_new_history |= has_new_history;
}

static ForecastRequest *enqueue(ForecastService *forecast_service,
                                ForecastRequest *forecast_request)
{
    g_queue_push_tail(&forecast_service->requests, g_rc_box_acquire(forecast_request));
    return forecast_request;
}

static bool is_being_made(const ForecastService *forecast_service)
{
    return forecast_service->batch && forecast_service->batch->is_for_queue;
}

static bool is_stale(const ForecastService *forecast_service)
{
    Instant now = clock_now();
    return has_news(forecast_service) || is_being_made(forecast_service) ||
           ABS(now - forecast_service->made) > FORECASTS_VALID_FOR ||
           now > forecast_service->expiry;
}

ForecastRequest *forecast_service_ask_queue(ForecastService *forecast_service)
{
    Engine *engine = forecast_service->daemon->engine;
    if (!is_stale(forecast_service) || !engine_has_waiting(engine, 1))
        return NULL;
    if (engine_has_waiting(engine, LONG_QUEUE)) {
        forecast_service->is_wanted |= !is_being_made(forecast_service);
        return NULL;
    }
    return enqueue(forecast_service, forecast_request_create(NULL));
}

ForecastRequest *forecast_service_ask_candidates(ForecastService *forecast_service,
                                                 GPtrArray *candidates)
{
    return enqueue(forecast_service, forecast_request_create(candidates));
}

static StartRange start_range_of_task(const JobForecast *known, int64_t task)
{
    int64_t rank = idset_below(known->tasks, task);
    int64_t count = idset_count(known->tasks);
    return (StartRange){start_of_task(known->next.early, known->last.early, rank, count),
                        start_of_task(known->next.likely, known->last.likely, rank, count),
                        start_of_task(known->next.late, known->last.late, rank, count)};
}

static bool look_up(const ForecastService *forecast_service, const Job *job, int64_t task,
                    const QueueStatus *status, Instant now, StartRange *start_range)
{
    *start_range = (StartRange){0};
    if (job->state != JOB_PENDING || wait_is_open_ended(status->wait))
        return true;
    const JobForecast *known =
        g_hash_table_lookup(forecast_service->forecasts, GSIZE_TO_POINTER(job->id));
    StartRange told = known ? start_range_of_task(known, task) : (StartRange){0};
    if (!known || (told.likely < now - FORECASTS_VALID_FOR && is_stale(forecast_service)))
        return false;
    if (status->cannot_start_now && told.likely <= forecast_service->made + SOONEST)
        return true; /* the forecast does not know what Slurm waits for */
    *start_range = start_range_within(told, MAX(now + SOONEST, job->spec.begin_time), NEVER);
    return true;
}

bool forecast_service_start_range(const ForecastService *forecast_service, const Job *job,
                                  const QueueStatus *status, StartRange *start_range)
{
    return look_up(forecast_service, job, idset_first(job->array.tasks), status, clock_now(),
                   start_range);
}

QueueStatus forecast_service_add_starts(const ForecastService *forecast_service, const Job *job,
                                        const QueueStatus *status, Instant now)
{
    QueueStatus foreseen = *status;
    StartRange start_range;
    look_up(forecast_service, job, idset_first(job->array.tasks), status, now, &start_range);
    foreseen.likely_start = start_range.likely;
    if (job->array.tasks)
        look_up(forecast_service, job, idset_last(job->array.tasks), status, now, &start_range);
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

static double usual_part_of(const ForecastService *forecast_service, const Job *job)
{
    const double *part = g_hash_table_lookup(forecast_service->limit_fractions,
                                             GSIZE_TO_POINTER(runtime_model_kind_of(job)));
    return part ? *part : DEFAULT_LIMIT_FRACTION;
}

/* The part of the rest of its limit that a job in the way will use. Its user's past runs count only
 * until it has outlived them. `job` may be NULL. */
static double part_left_of(const ForecastService *forecast_service, const Job *job, Instant now)
{
    if (!job || !job_is_running(job))
        return DEFAULT_LIMIT_FRACTION;
    double part = usual_part_of(forecast_service, job);
    bool has_outlived = (double)(now - job->start_time) > part * (double)job->shape.time_limit;
    return has_outlived ? MAX(part, DEFAULT_LIMIT_FRACTION) : part;
}

StartRange forecast_service_first_guess(const ForecastService *forecast_service, const Job *job,
                                        const Explanation *explanation)
{
    if (job->eligibility)
        return (StartRange){0};
    Resources all = {0};
    FOR_EACH(const Node, node, engine_policy(forecast_service->daemon->engine)->nodes.all)
        all = resources_add(all, node->machine.size);
    Instant now = clock_now();
    double by_limits = 0;
    double wait = 0;
    for (guint i = 0; i < explanation->blockers->len; i++) {
        const Blocker *blocker = &g_array_index(explanation->blockers, Blocker, i);
        double left = (double)(blocker->time - now);
        by_limits = MAX(by_limits, left);
        wait = MAX(wait, left * part_left_of(forecast_service, blocker->job, now));
    }
    for (guint i = 0; i < explanation->ahead->len; i++) {
        const JobsAhead *jobs_ahead = &g_array_index(explanation->ahead, JobsAhead, i);
        double work = (double)jobs_ahead->count * weight_of(jobs_ahead->first, &all);
        by_limits += work;
        wait += work * usual_part_of(forecast_service, jobs_ahead->first);
    }
    if (by_limits <= 0 || by_limits >= (double)UNLIMITED / 2)
        return (StartRange){0};
    Duration likely = (Duration)wait;
    return (StartRange){now + likely / 3, now + likely, now + MIN(3 * likely, (Duration)by_limits)};
}
