/* job_use.c - what jobs use: one over its whole run, and all at this moment. */
#include "daemon/handlers/handler.h"
#include "daemon/handlers/jobs.h"
#include "daemon/tracker/tracker.h"
#include "model/array.h"
#include "telemetry/rightsizing.h"

static const char *const measure_keys[MEASURE_COUNT] = {
    "cpus",
    "memory_bytes",
    "read_bytes_per_second",
    "written_bytes_per_second",
    "utilisation",
    "memory_bytes",
    "watts",
};

static json_t *report_bytes(double bytes)
{
    return isnan(bytes) ? json_null() : json_integer(llround(bytes));
}

static json_t *report_samples(const RunStats *stats, Measure first, Measure end, guint gpu)
{
    json_t *samples = json_object();
    for (Measure measure = first; measure < end; measure++) {
        const TimeSeries *series = time_series_find(stats->time_series, measure, gpu);
        json_t *values = series ? json_array() : NULL;
        for (guint i = 0; series && i < series->steps->len; i++)
            json_array_append_new(values, json_of_number(time_series_value(series, i)));
        json_object_set_new(samples, measure_keys[measure],
                            series ? json_pack("{sf so}", "step_seconds", seconds_of(series->step),
                                               "values", values)
                                   : json_null());
    }
    return samples;
}

/* `elapsed` is 0 while it runs, and energy is then that up to the last reading. */
static json_t *report_gpu_uses(const RunStats *stats, Duration elapsed)
{
    json_t *gpus = json_array();
    FOR_EACH(const GpuUse, gpu, stats->gpus)
        json_array_append_new(
            gpus,
            json_pack("{so so so so so sf so}", "index",
                      gpu->index < 0 ? json_null() : json_integer(gpu->index), "uuid",
                      json_of_text(gpu->uuid), "utilisation",
                      json_of_number(gpu_use_utilisation(gpu)), "max_memory_bytes",
                      report_bytes(gpu->peak_memory), "energy_joules",
                      json_of_number(gpu_use_joules(
                          gpu, elapsed ? elapsed : llround(gpu->counted_at * SECOND))),
                      "measured_seconds", gpu->seconds, "samples",
                      report_samples(stats, MEASURE_GPU_UTILISATION, MEASURE_COUNT, gpu_index)));
    return gpus;
}

bool handle_job(Context *ctx, GError **error)
{
    QueueStatus status;
    g_autoptr(Job) job =
        find_one_job(ctx->daemon, ctx->client, arg_word(ctx, 0), false, &status, error);
    g_autoptr(RunStats) stored = NULL;
    const RunStats *stats =
        job ? tracker_run_stats(ctx->daemon->tracker, job, &stored, error) : NULL;
    if (!stats)
        return false;
    const ResourceUse *use = &stats->use;
    Duration elapsed = job_elapsed(job, ctx->now);
    json_object_update_new(
        ctx->report,
        json_pack("{so sf sf so so so so so so so so so}", "job", job_to_json(job, &status),
                  "elapsed_seconds", seconds_of(elapsed), "charge",
                  job->billing * job->usage_factor * (double)elapsed / HOUR, "measured_seconds",
                  json_of_number(use->seconds), "cpu_seconds", json_of_number(use->cpu_seconds),
                  "max_memory_bytes", report_bytes(use->peak_memory), "read_bytes",
                  report_bytes(use->read), "written_bytes", report_bytes(use->written), "gpus",
                  report_gpu_uses(stats, job->end_time ? elapsed : 0), "samples",
                  report_samples(stats, 0, MEASURE_GPU_UTILISATION, 0), "advice",
                  rightsizing_advice(job, stats, &ctx->policy->billing, ctx->now), "array_size",
                  job->array.id ? json_integer(job->array.count) : json_null()));
    return true;
}

static json_t *report_gpu_now(const Daemon *daemon, const Gpu *gpu)
{
    GpuState state = tracker_gpu(daemon->tracker, gpu->uuid);
    json_t *foreign_processes = json_array();
    for (guint i = 0; state.foreign_processes && i < state.foreign_processes->len; i++) {
        const ForeignProcess *process = state.foreign_processes->pdata[i];
        json_array_append_new(foreign_processes, json_pack("{si so so}", "pid", process->pid,
                                                           "user", json_of_text(process->user),
                                                           "name", json_of_text(process->name)));
    }
    return json_pack("{si so so ss so so so so so sn}", "index", gpu->index, "uuid",
                     json_of_text(gpu->uuid), "type", json_of_text(gpu->type), "state",
                     engine_find_drain(daemon->engine, false, gpu->uuid) ? "withheld"
                     : state.is_silent                                   ? "silent"
                                                                         : "ok",
                     "utilisation", json_of_number(state.sample.utilisation), "memory_bytes",
                     report_bytes(state.sample.memory), "total_memory_bytes",
                     report_bytes(state.sample.total_memory), "watts", json_of_number(state.watts),
                     "outsiders", foreign_processes, "job");
}

static void add_job_now(void *context, const Job *job, const QueueStatus *status)
{
    Context *ctx = context;
    g_autoptr(RunStats) stored = NULL;
    const RunStats *stats = tracker_run_stats(ctx->daemon->tracker, job, &stored, NULL);
    if (!stats)
        return;
    if (!viewer_sees_job(ctx->viewer, job)) {
        FOR_EACH_JSON(gpu, json_object_get(ctx->report, "gpus"))
            if (run_stats_find_gpu(stats, json_text_at(gpu, "uuid")) >= 0)
                json_object_set_new((json_t *)gpu, "job", private_job_to_json());
        return;
    }
    json_t *report = job_to_json(job, status);
    json_t *now = json_object();
    for (Measure measure = 0; measure < MEASURE_GPU_UTILISATION; measure++)
        json_object_set_new(now, measure_keys[measure], json_of_number(stats->latest[measure]));
    double busy = 0;
    FOR_EACH_JSON(gpu, json_object_get(ctx->report, "gpus"))
        if (run_stats_find_gpu(stats, json_text_at(gpu, "uuid")) >= 0) {
            json_object_set((json_t *)gpu, "job", json_object_get(report, "label"));
            busy += json_number_or_nan_at(gpu, "utilisation");
        }
    json_object_set_new(now, "gpu_utilisation", json_of_number(busy / stats->gpus->len));
    json_object_set_new(report, "use", now);
    json_array_append_new(json_object_get(ctx->report, "jobs"), report);
}

bool handle_top(Context *ctx, GError **error)
{
    const Policy *policy = engine_policy(ctx->daemon->engine);
    json_t *gpus = json_array();
    Resources total = {0};
    FOR_EACH(const Node, node, policy->nodes.all)
        total = resources_add(total, node->machine.size);
    json_object_set_new(ctx->report, "total", resources_to_json(&total));
    FOR_EACH(const Node, node, policy->nodes.all)
        for (int i = 0; i < node->machine.size.gpus; i++) {
            json_t *gpu = report_gpu_now(ctx->daemon, &node->machine.gpus[i]);
            json_object_set_new(gpu, "node", json_of_text(node->name));
            json_array_append_new(gpus, gpu);
        }
    json_object_update_new(ctx->report, json_pack("{so s[]}", "gpus", gpus, "jobs"));
    return engine_list(ctx->daemon->engine,
                       &(JobFilter){.states = ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)}, add_job_now,
                       ctx, error);
}
