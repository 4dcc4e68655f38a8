#include "engine/local/monitors.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "engine/state.h"
#include "os/fd.h"
#include "protocol/channel.h"
#include "protocol/requests.h"

#include <inttypes.h>

#define LOST "its monitor was killed, or the machine restarted"

enum { MAX_SWEEPS = 5 }; /* a sweep can be killed too, but must not be tried for ever */

struct Monitors {
    const EngineSetup *setup;
    Channel *launcher;
    KernelFeatures features;
    GHashTable *runs; /* by id */
    RunHandlers handlers;
};

typedef struct {
    RunName name;
    uid_t uid;
    Monitors *monitors;
    Channel *monitor; /* NULL until the launcher has answered */
    GQueue outbox;    /* the Messages that wait for that */
    int sweeps;       /* monitors that were sent to clear up after the first */
} MonitoredRun;

static void run_destroy(void *item)
{
    MonitoredRun *run = item;
    g_clear_pointer(&run->monitor, channel_destroy);
    g_queue_clear_full(&run->outbox, (GDestroyNotify)g_byte_array_unref);
    g_free(run);
}

static MonitoredRun *add_run(Monitors *monitors, RunName name, uid_t uid)
{
    MonitoredRun *run = g_new(MonitoredRun, 1);
    *run = (MonitoredRun){name, uid, monitors};
    g_hash_table_insert(monitors->runs, &run->name.id, run);
    return run;
}

static void end_run(MonitoredRun *run, Outcome outcome)
{
    Monitors *monitors = run->monitors;
    int64_t id = run->name.id;
    if (run->sweeps || outcome.lost)
        outcome = (Outcome){outcome.elapsed, .lost = true, .failure = LOST};
    g_hash_table_remove(monitors->runs, &id);
    monitors->handlers.on_end(monitors->handlers.context, id, &outcome);
}

static void flush(MonitoredRun *run)
{
    while (run->monitor && run->outbox.length)
        channel_send(run->monitor, g_queue_pop_head(&run->outbox));
}

/* Without an outcome, processes may be left, and they must not keep the GPUs. */
static void on_monitor_gone(MonitoredRun *run, int folder)
{
    Outcome outcome = {0};
    if (spool_read_outcome(folder, &outcome) || run->sweeps == MAX_SWEEPS) {
        end_run(run, outcome);
        g_free(outcome.failure);
        return;
    }
    run->sweeps++;
    channel_send(run->monitors->launcher, message_of(MESSAGE_CLEAN_UP_JOB, launch_fields,
                                                     &(Launch){run->name, .uid = run->uid}));
}

static ChannelHandler on_monitor;

/* Connects to the job's monitor, or ends the run if that has gone. */
static void inspect(MonitoredRun *run)
{
    const EngineSetup *setup = run->monitors->setup;
    g_clear_pointer(&run->monitor, channel_destroy);
    auto_fd folder = spool_open(setup->spool, run->name);
    int control = folder < 0 ? -1 : spool_connect(folder);
    if (control >= 0) {
        run->monitor = channel_create(setup->loop, control, on_monitor, run);
        flush(run);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
        on_monitor_gone(run, folder);
    } else {
        /* The job may well be running, so its GPUs must not be given out again. */
        engine_fatal(setup, g_error_new(FATIA_ERROR, ERROR_FAILED,
                                        "cannot reach the monitor of job %" PRId64 ": %s",
                                        run->name.id, g_strerror(errno)));
    }
}

static void on_monitor(void *context, const Message *message)
{
    MonitoredRun *run = context;
    const RunHandlers *handlers = &run->monitors->handlers;
    Sample sample = {0};
    if (!message)
        inspect(run);
    else if (message_kind(message) == MESSAGE_STUCK)
        handlers->on_stuck(handlers->context, run->name.id);
    else if (message_kind(message) == MESSAGE_SAMPLE &&
             message_read(message, sample_fields, &sample, NULL))
        handlers->on_sample(handlers->context, run->name.id, &sample);
}

static const Node *the_node(const Monitors *monitors)
{
    return monitors->setup->policy->nodes.all->pdata[0];
}

static void read_kernel_features(Monitors *monitors, const Message *message)
{
    kernel_features_clear(&monitors->features);
    monitors->features = (KernelFeatures){0};
    message_read(message, kernel_features_fields, &monitors->features, NULL);
    if (the_node(monitors)->fence_gpus && monitors->features.fence_fault)
        log_line("warning: 'fence_gpus' is not enforced: %s", monitors->features.fence_fault);
}

static void on_launcher(void *context, const Message *message)
{
    Monitors *monitors = context;
    if (message && message_kind(message) == MESSAGE_CONFINE) {
        read_kernel_features(monitors, message);
        return;
    }
    g_auto(JobResult) result = {0};
    MonitoredRun *run = message && message_read(message, job_result_fields, &result, NULL)
                            ? g_hash_table_lookup(monitors->runs, &result.id)
                            : NULL;
    if (!run)
        engine_fatal(
            monitors->setup,
            g_error_new(FATIA_ERROR, ERROR_FAILED,
                        "the launcher has died; running jobs go on, so start fatiad again"));
    else if (result.error)
        end_run(run, (Outcome){.exit_signal = LAUNCH_FAILED_SIGNAL,
                               .failure = result.error,
                               .is_machines_fault = result.code != ERROR_DENIED});
    else
        inspect(run);
}

static Message *fence_request(const Monitors *monitors)
{
    const Node *node = the_node(monitors);
    g_autofree char *gpus =
        node->fence_gpus ? machine_gpu_minors(&node->machine, ~(GpuSet)0) : NULL;
    g_auto(GStrv) exempt = NULL;
    FOR_EACH(const char, user, node->fence_exempt)
        strv_add(&exempt, user);
    return message_of(MESSAGE_CONFINE, fence_fields, &(Fence){gpus, exempt});
}

Monitors *monitors_create(const EngineSetup *setup, RunHandlers handlers)
{
    Monitors *monitors = g_new(Monitors, 1);
    *monitors = (Monitors){
        .setup = setup,
        .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, run_destroy),
        .handlers = handlers,
    };
    g_autoptr(Message) request = fence_request(monitors);
    message_send(setup->launcher, request, NULL);
    g_autoptr(Message) reply = message_receive(setup->launcher, MAX_REQUEST_BYTES, NULL);
    on_launcher(monitors, reply);
    monitors->launcher = channel_create(setup->loop, setup->launcher, on_launcher, monitors);
    return monitors;
}

void monitors_destroy(Monitors *monitors)
{
    g_hash_table_unref(monitors->runs);
    channel_destroy(monitors->launcher);
    kernel_features_clear(&monitors->features);
    g_free(monitors);
}

const KernelFeatures *monitors_kernel_features(const Monitors *monitors)
{
    return &monitors->features;
}

void monitors_set_fence(Monitors *monitors)
{
    channel_send(monitors->launcher, fence_request(monitors));
}

void monitors_start(Monitors *monitors, const Launch *launch, const Payload *payload)
{
    add_run(monitors, launch->run, launch->uid);
    Message *request = message_of(MESSAGE_START_JOB, launch_fields, launch);
    record_write(request, payload_fields, payload);
    channel_send(monitors->launcher, request);
}

bool monitors_adopt(Monitors *monitors, const Job *job)
{
    RunName name = {job->id, job->attempt};
    if (g_hash_table_contains(monitors->runs, &name.id))
        return true;
    auto_fd folder = spool_open(monitors->setup->spool, name);
    if (folder < 0 && errno == ENOENT)
        return false;
    inspect(add_run(monitors, name, job->uid));
    return true;
}

bool monitors_is_connected(const Monitors *monitors, int64_t id)
{
    const MonitoredRun *run = g_hash_table_lookup(monitors->runs, &id);
    return run && run->monitor;
}

void monitors_send(Monitors *monitors, int64_t id, Message *message)
{
    g_autoptr(Message) owned = message;
    MonitoredRun *run = g_hash_table_lookup(monitors->runs, &id);
    if (!run)
        return;
    g_queue_push_tail(&run->outbox, g_steal_pointer(&owned));
    flush(run);
}

GPtrArray *monitors_steps(const Monitors *monitors, const Job *job)
{
    auto_fd folder = spool_open(monitors->setup->spool, (RunName){job->id, job->attempt});
    return spool_read_steps(folder, job->start_time);
}

void monitors_remove_spool(Monitors *monitors, RunName run)
{
    channel_send(monitors->launcher,
                 message_of(MESSAGE_REMOVE_SPOOL, launch_fields, &(Launch){run}));
}
