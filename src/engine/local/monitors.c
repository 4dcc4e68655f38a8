#include "engine/local/monitors.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "engine/local/state.h"
#include "os/fd.h"
#include "protocol/channel.h"
#include "protocol/requests.h"

#include <inttypes.h>

#define LOST "its monitor was killed, or the machine restarted"

enum { MAX_CLEANUPS = 5 }; /* a cleanup can be killed too, but must not be tried for ever */

struct Monitors {
    LocalEngine *local;
    Channel *launcher;
    KernelFeatures features;
    GHashTable *runs; /* by id */
    EndHandler *on_end;
    StuckHandler *on_stuck;
};

typedef struct {
    RunName name;
    uid_t uid;
    Monitors *monitors;
    Channel *monitor; /* NULL until the launcher has answered */
    GQueue outbox;    /* the Messages that wait for that */
    int cleanups;     /* monitors that were sent to clean up after the first */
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
    MonitoredRun *run = NEW(MonitoredRun, .name = name, .uid = uid, .monitors = monitors);
    g_hash_table_insert(monitors->runs, &run->name.id, run);
    return run;
}

static void end_run(MonitoredRun *run, Outcome outcome)
{
    Monitors *monitors = run->monitors;
    int64_t id = run->name.id;
    if (run->cleanups || outcome.lost)
        outcome = (Outcome){outcome.elapsed, .lost = true, .failure = LOST};
    g_hash_table_remove(monitors->runs, &id);
    monitors->on_end(monitors->local, id, &outcome);
}

static void flush(MonitoredRun *run)
{
    while (run->monitor && run->outbox.length)
        channel_send(run->monitor, g_queue_pop_head(&run->outbox));
}

/* Ends the run. Without an outcome it first has the job cleaned up, since processes may be left. */
static void on_monitor_gone(MonitoredRun *run, int folder)
{
    Outcome outcome = {0};
    if (spool_read_outcome(folder, &outcome) || run->cleanups == MAX_CLEANUPS) {
        end_run(run, outcome);
        g_free(outcome.failure);
        return;
    }
    run->cleanups++;
    channel_send(run->monitors->launcher, message_of(MESSAGE_CLEAN_UP_JOB, launch_fields,
                                                     &(Launch){run->name, .uid = run->uid}));
}

static ChannelHandler on_monitor;

/* Connects to the job's monitor, or ends the run if that has gone. */
static void connect_or_end(MonitoredRun *run)
{
    Engine *engine = &run->monitors->local->engine;
    g_clear_pointer(&run->monitor, channel_destroy);
    auto_fd folder = spool_open(engine->setup.spool, run->name);
    int control = folder < 0 ? -1 : spool_connect(folder);
    if (control >= 0) {
        run->monitor = channel_create(engine->setup.loop, control, on_monitor, run);
        flush(run);
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
        on_monitor_gone(run, folder);
    } else {
        /* The job may well be running, so its GPUs must not be given out again. */
        engine_fatal(engine, "cannot reach the monitor of job %" PRId64 ": %s", run->name.id,
                     g_strerror(errno));
    }
}

static void on_monitor(void *context, const Message *message)
{
    MonitoredRun *run = context;
    Engine *engine = &run->monitors->local->engine;
    Sample sample = {0};
    if (!message)
        connect_or_end(run);
    else if (message_kind(message) == MESSAGE_STUCK)
        run->monitors->on_stuck(run->monitors->local, run->name.id);
    else if (message_kind(message) == MESSAGE_SAMPLE &&
             message_read(message, sample_fields, &sample, NULL))
        engine_notify(engine, NOTIFY_SAMPLE, engine_find(engine, run->name.id), &sample);
}

static void read_kernel_features(Monitors *monitors, const Message *message)
{
    kernel_features_clear(&monitors->features);
    monitors->features = (KernelFeatures){0};
    message_read(message, kernel_features_fields, &monitors->features, NULL);
    if (local_node(monitors->local)->fence_gpus && monitors->features.fence_fault)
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
        engine_fatal(&monitors->local->engine,
                     "the launcher has died; running jobs go on, so start fatiad again");
    else if (result.error)
        end_run(run, (Outcome){.exit_signal = LAUNCH_FAILED_SIGNAL,
                               .failure = result.error,
                               .is_machines_fault = result.code != ERROR_DENIED});
    else
        connect_or_end(run);
}

static Message *fence_request(const Monitors *monitors)
{
    const Node *node = local_node(monitors->local);
    g_autofree char *gpus =
        node->fence_gpus ? machine_gpu_minors(&node->machine, ~(GpuSet)0) : NULL;
    g_auto(GStrv) exempt = NULL;
    FOR_EACH(const char, user, node->fence_exempt)
        strv_add(&exempt, user);
    return message_of(MESSAGE_CONFINE, fence_fields, &(Fence){gpus, exempt});
}

Monitors *monitors_create(LocalEngine *local, EndHandler *on_end, StuckHandler *on_stuck)
{
    const EngineSetup *setup = &local->engine.setup;
    Monitors *monitors =
        NEW(Monitors, .local = local,
            .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, run_destroy),
            .on_end = on_end, .on_stuck = on_stuck);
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

const KernelFeatures *local_kernel_features(const LocalEngine *local)
{
    return &local->monitors->features;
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
    auto_fd folder = spool_open(monitors->local->engine.setup.spool, name);
    if (folder < 0 && errno == ENOENT)
        return false;
    connect_or_end(add_run(monitors, name, job->uid));
    return true;
}

bool local_is_launched(const LocalEngine *local, int64_t id)
{
    const MonitoredRun *run = g_hash_table_lookup(local->monitors->runs, &id);
    return run && run->monitor;
}

void monitors_send(Monitors *monitors, int64_t id, MessageKind kind, const Field *fields,
                   const void *record)
{
    MonitoredRun *run = g_hash_table_lookup(monitors->runs, &id);
    if (!run)
        return;
    g_queue_push_tail(&run->outbox, message_of(kind, fields, record));
    flush(run);
}

GPtrArray *monitors_steps(Engine *engine, const Job *job)
{
    auto_fd folder = spool_open(engine->setup.spool, (RunName){job->id, job->attempt});
    return spool_read_steps(folder, job->start_time);
}

void monitors_remove_spool(Monitors *monitors, RunName run)
{
    channel_send(monitors->launcher,
                 message_of(MESSAGE_REMOVE_SPOOL, launch_fields, &(Launch){run}));
}
