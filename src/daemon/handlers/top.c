/* top.c - what the running jobs and the GPUs use at this moment. */
#include "daemon/handlers/handler.h"
#include "daemon/tracker/tracker.h"
#include "model/array.h"

typedef struct {
    const Node *node;
    const Gpu *gpu;
    GpuState state;
    const Job *job; /* NULL if it is free */
} TopGpu;

static json_t *gpu_to_json(const Context *ctx, const TopGpu *row)
{
    const Gpu *gpu = row->gpu;
    const GpuState *state = &row->state;
    json_t *foreign = json_array();
    if (state->foreign_processes)
        FOR_EACH(const ForeignProcess, process, state->foreign_processes)
            json_array_append_new(foreign, JSON_OF({"pid", json_integer(process->pid)},
                                                   {"user", json_of_text(process->user)},
                                                   {"name", json_of_text(process->name)}));
    const char *health = state->is_silent ? "silent" : "ok";
    if (engine_find_drain(ctx->engine, gpu->uuid, DRAIN_GPU))
        health = "withheld";
    g_autofree char *label = row->job ? job_label(row->job) : NULL;
    bool is_private = row->job && !viewer_sees_job(ctx->viewer, row->job);
    return JSON_OF({"index", json_integer(gpu->index)}, {"uuid", json_of_text(gpu->uuid)},
                   {"type", json_of_text(gpu->type)}, {"state", json_string(health)},
                   {"utilisation", json_of_number(state->sample.utilisation)},
                   {"memory_bytes", bytes_to_json(state->sample.memory)},
                   {"total_memory_bytes", bytes_to_json(state->sample.total_memory)},
                   {"watts", json_of_number(state->watts)}, {"outsiders", foreign},
                   {"job", is_private ? private_job_to_json() : json_of_text(label)},
                   {"node", json_of_text(row->node->name)});
}

/* Marks the job's GPUs among `rows`, and adds the job to `jobs` if the caller may see it. */
static void add_job(const Context *ctx, const Job *job, const GPtrArray *rows, json_t *jobs)
{
    g_autoptr(RunStats) stored = NULL;
    const RunStats *stats = tracker_run_stats(ctx->daemon->tracker, job, &stored, NULL);
    if (!stats)
        return;
    double utilisation = 0;
    FOR_EACH(TopGpu, row, rows)
        if (run_stats_find_gpu(stats, row->gpu->uuid) >= 0) {
            row->job = job;
            utilisation += row->state.sample.utilisation;
        }
    if (!viewer_sees_job(ctx->viewer, job))
        return;
    json_t *use = json_object();
    for (Measure measure = 0; measure < MEASURE_GPU_UTILISATION; measure++)
        json_object_set_new(use, measure_keys[measure], json_of_number(stats->latest[measure]));
    JSON_SET(use, {"gpu_utilisation", json_of_number(utilisation / stats->gpus->len)});
    QueueStatus status = engine_queue_status(ctx->engine, job);
    json_array_append_new(jobs, JSON_SET(job_to_json(job, &status), {"use", use}));
}

bool handle_top(Context *ctx, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    Resources total = {0};
    FOR_EACH(const Node, node, ctx->live_policy->nodes.all) {
        total = resources_add(total, node->machine.size);
        for (int i = 0; i < node->machine.size.gpus; i++) {
            const Gpu *gpu = &node->machine.gpus[i];
            TopGpu row = {node, gpu, tracker_gpu(ctx->daemon->tracker, gpu->uuid)};
            g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
        }
    }
    json_t *jobs = context_add_list(ctx, "jobs");
    g_autoptr(GPtrArray) running = engine_active_jobs(ctx->engine, RUNNING_STATES);
    FOR_EACH(const Job, job, running)
        add_job(ctx, job, rows, jobs);

    json_t *gpus = context_add_list(ctx, "gpus");
    if (!viewer_hides(ctx->viewer, PRIVATE_NODES)) {
        JSON_SET(ctx->report, {"total", resources_to_json(total)});
        FOR_EACH(const TopGpu, row, rows)
            json_array_append_new(gpus, gpu_to_json(ctx, row));
    }
    return true;
}
