#include "daemon/forecast/worker.h"

#include "base/foreach.h"
#include "engine/snapshot.h"
#include "forecast/forecaster.h"
#include "os/clock.h"
#include "store/space.h"

#include <string.h>

/* Of runs and of jobs: how far back it looks when it starts. */
enum { RUNS_RECALLED = 5000, JOBS_RECALLED = JOBS_WITH_FORECASTS };

enum { WORK_FOR_THE_QUEUE = 1000000, WORK_FOR_A_DRAFT = 200000, MAX_DRAWS = 99 };

struct WorkerState {
    char *store_path;
    Store *store;
    Forecaster *forecaster;
    Instant last_end; /* that the forecaster has been told of */
};

ForecastRequest *forecast_request_create(GPtrArray *candidates)
{
    candidates = candidates ? candidates : g_ptr_array_new();
    ForecastRequest *forecast_request = g_rc_box_new(ForecastRequest);
    *forecast_request = (ForecastRequest){candidates, g_new0(StartRange, candidates->len)};
    return forecast_request;
}

static void forecast_request_clear(void *forecast_request)
{
    g_ptr_array_unref(((ForecastRequest *)forecast_request)->candidates);
    g_free(((ForecastRequest *)forecast_request)->start_ranges);
    g_clear_pointer(&((ForecastRequest *)forecast_request)->tested, tested_job_destroy);
    g_free(((ForecastRequest *)forecast_request)->user);
    g_free(((ForecastRequest *)forecast_request)->limit.description);
}

void forecast_request_release(ForecastRequest *forecast_request)
{
    g_rc_box_release_full(forecast_request, forecast_request_clear);
}

void forecast_request_abandon(ForecastRequest *forecast_request)
{
    forecast_request->is_abandoned = true;
    forecast_request_release(forecast_request);
}

WorkerState *worker_state_create(const char *store_path)
{
    return g_memdup2(&(WorkerState){g_strdup(store_path)}, sizeof(WorkerState));
}

void worker_state_destroy(WorkerState *state)
{
    g_clear_pointer(&state->forecaster, forecaster_destroy);
    g_clear_pointer(&state->store, store_close);
    g_free(state->store_path);
    g_free(state);
}

static bool recall(WorkerState *state, GError **error)
{
    g_autoptr(GPtrArray) forecasts =
        store_forecasts(state->store, store_next_id(state->store) - JOBS_RECALLED, true, error);
    if (!forecasts)
        return false;
    state->forecaster = forecaster_create();
    state->last_end = 0;
    FOR_EACH(const Forecast, forecast, forecasts)
        forecaster_recall(state->forecaster, forecast);
    return true;
}

static bool catch_up(WorkerState *state, const Policy *policy, Snapshot *stored, GError **error)
{
    if (!state->forecaster && !recall(state, error))
        return false;
    g_autoptr(GPtrArray) ended =
        store_latest_ended(state->store, state->last_end, RUNS_RECALLED, error);
    if (!ended || !engine_read_snapshot(state->store, policy, stored, error))
        return false;
    FOR_EACH(const Job, job, ended) {
        forecaster_note(state->forecaster, job);
        state->last_end = MIN(job->end_time, clock_now()); /* a log may be dated in the future */
    }
    return true;
}

static int by_submission(const void *first, const void *second)
{
    const Job *a = *(Job *const *)first;
    const Job *b = *(Job *const *)second;
    return a->submit_time != b->submit_time ? COMPARE(a->submit_time, b->submit_time)
                                            : COMPARE(a->id, b->id);
}

static SchedSnapshot present_of(WorkerState *state, const Snapshot *stored)
{
    SchedSnapshot snapshot = {clock_now(), stored->sched, stored->jobs};
    g_ptr_array_sort(snapshot.jobs, by_submission);
    FOR_EACH(Job, job, snapshot.jobs)
        if (job_is_running(job)) {
            sched_add(snapshot.sched, job, snapshot.now);
            forecaster_note(state->forecaster, job);
        }
    sched_shares(snapshot.sched, snapshot.now);
    return snapshot;
}

static JobForecast *job_forecast_create(const Prediction *prediction, const char *tasks)
{
    size_t size = tasks ? strlen(tasks) + 1 : 1;
    JobForecast *forecast = g_malloc(sizeof(JobForecast) + size);
    *forecast = (JobForecast){prediction->told, prediction->last};
    g_strlcpy(forecast->tasks, tasks ? tasks : "", size);
    return forecast;
}

static void forecast_queue(ForecastBatch *batch, const SchedSnapshot *snapshot)
{
    Forecaster *forecaster = batch->state->forecaster;
    batch->kept = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy);
    batch->forecasts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    batch->limit_fractions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Budget budget = {WORK_FOR_THE_QUEUE, MAX_DRAWS, batch->is_cancelled};
    g_autofree Prediction *predictions =
        forecaster_predict(forecaster, snapshot, 0, budget, batch->kept);
    batch->expiry = forecaster_next_overrun(forecaster);
    FOR_EACH(const Job, job, snapshot->jobs) {
        if (job->state != JOB_PENDING || job->hold)
            continue;
        g_hash_table_insert(batch->forecasts, GSIZE_TO_POINTER(job->id),
                            job_forecast_create(&predictions[job_index], job->array.tasks));
        if (predictions[job_index].told.likely)
            batch->expiry = MIN(batch->expiry, predictions[job_index].told.likely);
        void *kind = GSIZE_TO_POINTER(runtime_model_kind_of(job));
        if (!g_hash_table_contains(batch->limit_fractions, kind)) {
            double part = forecaster_limit_fraction(forecaster, job);
            g_hash_table_insert(batch->limit_fractions, kind, g_memdup2(&part, sizeof part));
        }
    }
}

static StartRange forecast_candidate(ForecastBatch *batch, const SchedSnapshot *snapshot,
                                     Job *draft)
{
    Budget budget = {WORK_FOR_A_DRAFT, MAX_DRAWS, batch->is_cancelled};
    guint place = snapshot->jobs->len;
    g_ptr_array_add(snapshot->jobs, draft);
    g_autofree Prediction *prediction =
        forecaster_predict(batch->state->forecaster, snapshot, place, budget, NULL);
    g_ptr_array_steal_index(snapshot->jobs, place);
    return prediction->told;
}

/* After one failure Slurm is not asked again, so that a round waits for it only once. */
static void find_limits(ForecastBatch *batch)
{
    const JobLimit *failure = NULL;
    FOR_EACH(ForecastRequest, forecast_request, batch->requests) {
        if (!forecast_request->tested || forecast_request->is_abandoned || *batch->is_cancelled)
            continue;
        forecast_request->limit =
            failure ? (JobLimit){LIMIT_UNKNOWN, g_strdup(failure->description)}
                    : slurm_find_job_limit(forecast_request->tested, forecast_request->user,
                                           forecast_request->uid, batch->policy);
        if (forecast_request->limit.effect == LIMIT_UNKNOWN)
            failure = &forecast_request->limit;
    }
}

/* Naming a reservation that Fatia made in Slurm does not keep a job inside it. */
static void unconfine_jobs(const Snapshot *stored)
{
    FOR_EACH(Job, job, stored->jobs) {
        const Reservation *named = decisions_reservation(stored->decisions, job->spec.reservation);
        if (named && named->slurm.name && !named->slurm.is_external)
            g_clear_pointer(&job->spec.reservation, g_free);
    }
}

static bool needs_forecasts(const ForecastBatch *batch)
{
    FOR_EACH(const ForecastRequest, forecast_request, batch->requests)
        if (forecast_request->candidates->len > 0)
            return true;
    return batch->is_for_queue;
}

void forecast_batch_run(ForecastBatch *batch, const atomic_bool *is_cancelled)
{
    batch->is_cancelled = is_cancelled;
    WorkerState *state = batch->state;
    find_limits(batch);
    if (batch->starts_afresh)
        g_clear_pointer(&state->forecaster, forecaster_destroy);
    if (!needs_forecasts(batch))
        return;
    if (!state->store)
        state->store = store_open_to_read(state->store_path, &batch->failure);
    if (!state->store)
        return;
    g_auto(Snapshot) stored = {0};
    store_begin_read(state->store);
    bool is_read = catch_up(state, batch->policy, &stored, &batch->failure);
    store_end_read(state->store);
    if (!is_read || *batch->is_cancelled)
        return;

    unconfine_jobs(&stored);
    SchedSnapshot snapshot = present_of(state, &stored);
    batch->now = snapshot.now;
    if (batch->is_for_queue)
        forecast_queue(batch, &snapshot);
    FOR_EACH(ForecastRequest, forecast_request, batch->requests)
        FOR_EACH(Job, draft, forecast_request->candidates)
            if (!*batch->is_cancelled && !forecast_request->is_abandoned)
                forecast_request->start_ranges[draft_index] =
                    forecast_candidate(batch, &snapshot, draft);
}
