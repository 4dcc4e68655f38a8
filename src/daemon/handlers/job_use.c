/* job_use.c - what one job has used over its whole run. */
#include "daemon/handlers/jobs.h"
#include "daemon/tracker/tracker.h"
#include "telemetry/rightsizing.h"

static json_t *samples_to_json(const RunStats *stats, Measure first, Measure end, guint gpu)
{
    json_t *samples = json_object();
    for (Measure measure = first; measure < end; measure++) {
        const TimeSeries *series = time_series_find(stats->time_series, measure, gpu);
        json_t *report = json_null();
        if (series) {
            json_t *values = json_array();
            for (guint i = 0; i < series->steps->len; i++)
                json_array_append_new(values, json_of_number(time_series_value(series, i)));
            report =
                JSON_OF({"step_seconds", json_real(seconds_of(series->step))}, {"values", values});
        }
        json_object_set_new(samples, measure_keys[measure], report);
    }
    return samples;
}

/* `elapsed` is 0 while the job runs. The energy is then counted up to the last sample. */
static json_t *gpu_use_to_json(const RunStats *stats, guint index, Duration elapsed)
{
    const GpuUse *gpu = stats->gpus->pdata[index];
    double joules = gpu_use_joules(gpu, elapsed ? elapsed : llround(gpu->counted_at * SECOND));
    return JSON_OF(
        {"index", gpu->index < 0 ? json_null() : json_integer(gpu->index)},
        {"uuid", json_of_text(gpu->uuid)},
        {"utilisation", json_of_number(gpu_use_utilisation(gpu))},
        {"max_memory_bytes", bytes_to_json(gpu->peak_memory)},
        {"energy_joules", json_of_number(joules)}, {"measured_seconds", json_real(gpu->seconds)},
        {"samples", samples_to_json(stats, MEASURE_GPU_UTILISATION, MEASURE_COUNT, index)});
}

bool handle_job(Context *ctx, GError **error)
{
    QueueStatus status;
    g_autoptr(Job) job = arg_job(ctx, false, &status, error);
    g_autoptr(RunStats) stored = NULL;
    const RunStats *stats =
        job ? tracker_run_stats(ctx->daemon->tracker, job, &stored, error) : NULL;
    if (!stats)
        return false;
    const ResourceUse *use = &stats->use;
    Duration elapsed = job_elapsed(job, ctx->now);
    json_t *gpus = json_array();
    if (!viewer_hides(ctx->viewer, PRIVATE_NODES))
        for (guint i = 0; i < stats->gpus->len; i++)
            json_array_append_new(gpus, gpu_use_to_json(stats, i, job->end_time ? elapsed : 0));
    JSON_SET(ctx->report, {"job", job_to_json(job, &status)},
             {"elapsed_seconds", json_real(seconds_of(elapsed))},
             {"charge", json_real(job->billing * job->usage_factor * (double)elapsed / HOUR)},
             {"measured_seconds", json_of_number(use->seconds)},
             {"cpu_seconds", json_of_number(use->cpu_seconds)},
             {"max_memory_bytes", bytes_to_json(use->peak_memory)},
             {"read_bytes", bytes_to_json(use->read)},
             {"written_bytes", bytes_to_json(use->written)}, {"gpus", gpus},
             {"samples", samples_to_json(stats, 0, MEASURE_GPU_UTILISATION, 0)},
             {"advice", rightsizing_advice(job, stats, &ctx->policy->billing, ctx->now)},
             {"array_size", job->array.id ? json_integer(job->array.count) : json_null()});
    return true;
}
