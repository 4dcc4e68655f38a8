#include "daemon/tracker/gpu_poller.h"

#include "base/foreach.h"
#include "os/clock.h"
#include "os/task.h"

#define HUNG_AFTER (2 * SECOND)

/* One reading of a GPU. Its task may outlive the poller. */
typedef struct {
    GpuPoller *poller;
    Task *task;     /* NULL unless it is under way */
    Duration asked; /* by clock_uptime */
    char *uuid;
    unsigned nvml_index;
    _Atomic int64_t called_at; /* by GLib's monotonic clock; 0 outside the call to NVML */
    GpuResult result;          /* Its `info` is zeroed until the GPU has been read. */
} GpuQuery;

struct GpuPoller {
    const Machine *machine;
    GpuQuery *queries[MAX_GPUS]; /* each lasts until its result is taken */
    GQueue waiting, answered;
    GpuQuery *current; /* the query that is under way and not known to hang; or NULL */
};

static void query_destroy(void *data)
{
    GpuQuery *query = data;
    if (query->result.info.processes) /* It has been read, and not taken. */
        gpu_info_clear(&query->result.info);
    g_free(query->uuid);
    g_free(query);
}

static void read_gpu(void *data, const atomic_bool *is_cancelled)
{
    GpuQuery *query = data;
    query->result.asked = clock_uptime();
    query->called_at = g_get_monotonic_time();
    query->result.info = gpu_info_read(query->uuid, query->nvml_index);
    if (g_get_monotonic_time() - atomic_exchange(&query->called_at, 0) > HUNG_AFTER)
        query->result.info.sample = GPU_SAMPLE_UNKNOWN;
}

static TaskDone on_read;

static void start_next(GpuPoller *poller)
{
    poller->current = g_queue_pop_head(&poller->waiting);
    if (poller->current)
        poller->current->task = task_start(read_gpu, on_read, poller->current);
}

static void on_read(void *data)
{
    GpuQuery *query = data;
    query->task = NULL;
    g_queue_push_tail(&query->poller->answered, query);
    if (query == query->poller->current)
        start_next(query->poller);
}

GpuPoller *gpu_poller_create(const Machine *machine)
{
    return NEW(GpuPoller, .machine = machine);
}

void gpu_poller_destroy(GpuPoller *poller)
{
    g_queue_clear(&poller->waiting);
    /* NVML's own clean-up at exit should not meet a call that is merely under way. */
    if (poller->current)
        task_wait(poller->current->task, HUNG_AFTER);
    for (int index = 0; index < MAX_GPUS; index++) {
        GpuQuery *query = poller->queries[index];
        if (query && query->task)
            task_abandon(query->task, query_destroy);
        else if (query)
            query_destroy(query);
    }
    g_queue_clear(&poller->answered);
    g_free(poller);
}

void gpu_poller_ask(GpuPoller *poller, int index)
{
    if (gpu_poller_is_asked(poller, index))
        return;
    const Gpu *gpu = &poller->machine->gpus[index];
    GpuQuery *query = poller->queries[index] = g_new(GpuQuery, 1);
    *query = (GpuQuery){.poller = poller,
                        .asked = clock_uptime(),
                        .result = {index, gpu},
                        .uuid = g_strdup(gpu->uuid),
                        .nvml_index = gpu->index};
    g_queue_push_tail(&poller->waiting, query);
    if (!poller->current)
        start_next(poller);
}

bool gpu_poller_has_results(const GpuPoller *poller)
{
    return poller->answered.length > 0;
}

bool gpu_poller_take_result(GpuPoller *poller, Duration timeout, GpuResult *result)
{
    if (timeout && poller->current && !gpu_poller_has_results(poller))
        task_wait(poller->current->task, timeout);
    GpuQuery *query = g_queue_pop_head(&poller->answered);
    if (!query)
        return false;
    *result = query->result;
    query->result.info = (GpuInfo){0};
    g_clear_pointer(&poller->queries[result->index], query_destroy);
    return true;
}

Duration gpu_poller_silence(GpuPoller *poller, int index)
{
    GpuQuery *query = poller->queries[index];
    int64_t called_at = query ? query->called_at : 0;
    if (!called_at || g_get_monotonic_time() - called_at < HUNG_AFTER)
        return 0;
    if (query == poller->current)
        start_next(poller);
    return clock_uptime() - query->asked;
}

bool gpu_poller_is_asked(const GpuPoller *poller, int index)
{
    return poller->queries[index] != NULL;
}
