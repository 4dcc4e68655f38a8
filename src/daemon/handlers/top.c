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

typedef struct {
    const Context *ctx;
    GPtrArray *gpus; /* TopGpu */
    json_t *jobs;
} TopReport;

static json_t *gpu_job_to_json(const Viewer *viewer, const Job *job)
{
    if (job && !viewer_sees_job(viewer, job))
        return private_job_to_json();
    g_autofree char *label = job ? job_label(job) : NULL;
    return json_of_text(label);
}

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
    if (engine_find_drain(ctx->daemon->engine, gpu->uuid, DRAIN_GPU))
        health = "withheld";
    return JSON_OF({"index", json_integer(gpu->index)}, {"uuid", json_of_text(gpu->uuid)},
                   {"type", json_of_text(gpu->type)}, {"state", json_string(health)},
                   {"utilisation", json_of_number(state->sample.utilisation)},
                   {"memory_bytes", bytes_to_json(state->sample.memory)},
                   {"total_memory_bytes", bytes_to_json(state->sample.total_memory)},
                   {"watts", json_of_number(state->watts)}, {"outsiders", foreign},
                   {"job", gpu_job_to_json(ctx->viewer, row->job)},
                   {"node", json_of_text(row->node->name)});
}

static void add_job(void *context, const Job *job, const QueueStatus *status)
{
    const TopReport *top = context;
    g_autoptr(RunStats) stored = NULL;
    const RunStats *stats = tracker_run_stats(top->ctx->daemon->tracker, job, &stored, NULL);
    if (!stats)
        return;
    double utilisation = 0;
    FOR_EACH(TopGpu, row, top->gpus)
        if (run_stats_find_gpu(stats, row->gpu->uuid) >= 0) {
            row->job = job;
            utilisation += row->state.sample.utilisation;
        }
    if (!viewer_sees_job(top->ctx->viewer, job))
        return;
    json_t *use = json_object();
    for (Measure measure = 0; measure < MEASURE_GPU_UTILISATION; measure++)
        json_object_set_new(use, measure_keys[measure], json_of_number(stats->latest[measure]));
    JSON_SET(use, {"gpu_utilisation", json_of_number(utilisation / stats->gpus->len)});
    json_array_append_new(top->jobs, JSON_SET(job_to_json(job, status), {"use", use}));
}

bool handle_top(Context *ctx, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    Resources total = {0};
    FOR_EACH(const Node, node, engine_policy(ctx->daemon->engine)->nodes.all) {
        total = resources_add(total, node->machine.size);
        for (int i = 0; i < node->machine.size.gpus; i++) {
            const Gpu *gpu = &node->machine.gpus[i];
            TopGpu row = {node, gpu, tracker_gpu(ctx->daemon->tracker, gpu->uuid)};
            g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
        }
    }
    g_autoptr(json_t) jobs = json_array();
    if (!engine_list(ctx->daemon->engine,
                     &(JobFilter){.states = ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)}, add_job,
                     &(TopReport){ctx, rows, jobs}, error))
        return false;

    json_t *gpus = json_array();
    if (!viewer_hides(ctx->viewer, PRIVATE_NODES)) {
        JSON_SET(ctx->report, {"total", resources_to_json(&total)});
        FOR_EACH(const TopGpu, row, rows)
            json_array_append_new(gpus, gpu_to_json(ctx, row));
    }
    JSON_SET(ctx->report, {"gpus", gpus}, {"jobs", g_steal_pointer(&jobs)});
    return true;
}
