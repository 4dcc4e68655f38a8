#include "daemon/forecast/worker.h"

#include "base/foreach.h"
#include "engine/snapshot.h"
#include "os/clock.h"
#include "store/space.h"

#include <string.h>

/* A new forecaster learns from this many past runs, and from the forecasts of this many jobs. */
enum { RUNS_RECALLED = 5000, JOBS_RECALLED = JOBS_WITH_FORECASTS };

enum { WORK_FOR_THE_QUEUE = 1000000, WORK_FOR_A_CANDIDATE = 200000, MAX_DRAWS = 99 };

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
        state->last_end = MIN(job->end_time, clock_now()); /* A log may have future dates. */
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

static SchedSnapshot take_snapshot(WorkerState *state, const Snapshot *stored)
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
    *forecast = (JobForecast){prediction->corrected, prediction->last};
    g_strlcpy(forecast->tasks, tasks ? tasks : "", size);
    return forecast;
}

static void forecast_queue(ForecastBatch *batch, const SchedSnapshot *snapshot)
{
    Forecaster *forecaster = batch->state->forecaster;
    batch->to_store = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy);
    QueueForecast *queue = &batch->queue;
    queue->made = snapshot->now;
    queue->jobs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    queue->limit_fractions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Budget budget = {WORK_FOR_THE_QUEUE, MAX_DRAWS, batch->is_cancelled};
    g_autofree Prediction *predictions =
        forecaster_predict(forecaster, snapshot, 0, budget, batch->to_store);
    queue->expiry = forecaster_next_overrun(forecaster);
    FOR_EACH(const Job, job, snapshot->jobs) {
        if (job->state != JOB_PENDING || job->hold)
            continue;
        g_hash_table_insert(queue->jobs, GSIZE_TO_POINTER(job->id),
                            job_forecast_create(&predictions[job_index], job->array.tasks));
        if (predictions[job_index].corrected.likely)
            queue->expiry = MIN(queue->expiry, predictions[job_index].corrected.likely);
        void *kind = GSIZE_TO_POINTER(runtime_model_kind_of(job));
        if (!g_hash_table_contains(queue->limit_fractions, kind)) {
            double fraction = forecaster_limit_fraction(forecaster, job);
            g_hash_table_insert(queue->limit_fractions, kind,
                                g_memdup2(&fraction, sizeof fraction));
        }
    }
}

static StartRange forecast_candidate(ForecastBatch *batch, const SchedSnapshot *snapshot,
                                     Job *candidate)
{
    Budget budget = {WORK_FOR_A_CANDIDATE, MAX_DRAWS, batch->is_cancelled};
    guint index = snapshot->jobs->len;
    g_ptr_array_add(snapshot->jobs, candidate);
    g_autofree Prediction *prediction =
        forecaster_predict(batch->state->forecaster, snapshot, index, budget, NULL);
    g_ptr_array_steal_index(snapshot->jobs, index);
    return prediction->corrected;
}

/* Asks Slurm for the limits of the tested jobs. It stops after one failure, to wait only once. */
static void find_limits(ForecastBatch *batch)
{
    const JobLimit *failure = NULL;
    FOR_EACH(ForecastRequest, request, batch->requests) {
        if (!request->tested || request->is_abandoned || *batch->is_cancelled)
            continue;
        request->limit = failure ? (JobLimit){LIMIT_UNKNOWN, g_strdup(failure->description)}
                                 : slurm_find_job_limit(request->tested, request->user,
                                                        request->uid, batch->policy);
        if (request->limit.effect == LIMIT_UNKNOWN)
            failure = &request->limit;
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
    FOR_EACH(const ForecastRequest, request, batch->requests)
        if (request->candidates->len > 0)
            return true;
    return batch->is_for_queue;
}

void forecast_batch_run(ForecastBatch *batch, const atomic_bool *is_cancelled)
{
    batch->is_cancelled = is_cancelled;
    WorkerState *state = batch->state;
    find_limits(batch);
    if (batch->has_new_history)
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
    SchedSnapshot snapshot = take_snapshot(state, &stored);
    if (batch->is_for_queue)
        forecast_queue(batch, &snapshot);
    FOR_EACH(ForecastRequest, request, batch->requests)
        FOR_EACH(Job, candidate, request->candidates)
            if (!*batch->is_cancelled && !request->is_abandoned)
                request->start_ranges[candidate_index] =
                    forecast_candidate(batch, &snapshot, candidate);
}
