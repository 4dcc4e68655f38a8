#include "engine/local/runner.h"

#include "base/error.h"
#include "base/fd.h"
#include "protocol/channel.h"
#include "protocol/requests.h"
#include "protocol/socket.h"

#include <fcntl.h>
#include <inttypes.h>

struct Runner {
    const EngineSetup *setup;
    Channel *launcher;
    GHashTable *runs; /* by id */
    EndHandler *on_end;
    void *context;
};

typedef struct {
    int64_t id;
    Runner *runner;
    Channel *monitor; /* NULL until the launcher has answered */
    bool stopping;
} Run;

static void run_destroy(void *item)
{
    Run *run = item;
    g_clear_pointer(&run->monitor, channel_destroy);
    g_free(run);
}

static Run *add_run(Runner *runner, int64_t id)
{
    Run *run = g_new(Run, 1);
    *run = (Run){.id = id, .runner = runner};
    g_hash_table_insert(runner->runs, &run->id, run);
    return run;
}

static void end_run(Run *run, const Outcome *outcome)
{
    Runner *runner = run->runner;
    int64_t id = run->id;
    g_hash_table_remove(runner->runs, &id);
    runner->on_end(runner->context, id, outcome);
}

static int open_folder(const Runner *runner, int64_t id)
{
    g_autofree char *name = g_strdup_printf("%" PRId64, id);
    return openat(runner->setup->spool, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static ChannelHandler on_monitor;

/* Connects to the job's monitor, or ends the run if that has gone. */
static void inspect(Run *run)
{
    const EngineSetup *setup = run->runner->setup;
    g_clear_pointer(&run->monitor, channel_destroy);
    auto_fd folder = open_folder(run->runner, run->id);
    int control = folder < 0 ? -1 : socket_connect(folder, SPOOL_CONTROL);
    if (control >= 0) {
        run->monitor = channel_create(setup->loop, control, on_monitor, run);
        if (run->stopping)
            channel_send(run->monitor, message_create(MESSAGE_STOP_JOB));
    } else if (errno == ECONNREFUSED || errno == ENOENT) {
        Outcome outcome = {0};
        if (!outcome_read(folder, &outcome, NULL))
            outcome =
                (Outcome){.lost = true,
                          .failure = g_strdup("its monitor was killed, or the machine restarted")};
        end_run(run, &outcome);
        g_free(outcome.failure);
    } else {
        /* The job may well be running, so its GPUs must not be given out again. */
        engine_give_up(setup, g_error_new(FATIA_ERROR, ERROR_FAILED,
                                          "cannot reach the monitor of job %" PRId64 ": %s",
                                          run->id, g_strerror(errno)));
    }
}

static void on_monitor(void *run, const Message *message)
{
    if (!message)
        inspect(run);
}

static void on_launcher(void *context, const Message *message)
{
    Runner *runner = context;
    g_auto(JobResult) result = {0};
    Unread body = message ? message_body(message) : (Unread){0};
    Run *run = record_read(&body, job_result_fields, &result, NULL)
                   ? g_hash_table_lookup(runner->runs, &result.id)
                   : NULL;
    if (!run)
        engine_give_up(
            runner->setup,
            g_error_new(FATIA_ERROR, ERROR_FAILED,
                        "the launcher has died; running jobs go on, so start fatiad again"));
    else if (result.error)
        end_run(run, &(Outcome){.exit_signal = LAUNCH_FAILED_SIGNAL, .failure = result.error});
    else
        inspect(run);
}

Runner *runner_create(const EngineSetup *setup, EndHandler *on_end, void *context)
{
    Runner *runner = g_new(Runner, 1);
    *runner = (Runner){
        .setup = setup,
        .launcher = channel_create(setup->loop, setup->launcher, on_launcher, runner),
        .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, run_destroy),
        .on_end = on_end,
        .context = context,
    };
    return runner;
}

void runner_destroy(Runner *runner)
{
    g_hash_table_unref(runner->runs);
    channel_destroy(runner->launcher);
    g_free(runner);
}

void runner_start(Runner *runner, const Launch *launch, const Payload *payload)
{
    add_run(runner, launch->id);
    Message *request = message_create(MESSAGE_START_JOB);
    record_write(request, launch_fields, launch);
    record_write(request, payload_fields, payload);
    channel_send(runner->launcher, request);
}

bool runner_adopt(Runner *runner, int64_t id)
{
    if (g_hash_table_contains(runner->runs, &id))
        return true;
    auto_fd folder = open_folder(runner, id);
    if (folder < 0 && errno == ENOENT)
        return false;
    inspect(add_run(runner, id));
    return true;
}

void runner_stop(Runner *runner, int64_t id)
{
    Run *run = g_hash_table_lookup(runner->runs, &id);
    if (!run)
        return;
    run->stopping = true;
    if (run->monitor)
        channel_send(run->monitor, message_create(MESSAGE_STOP_JOB));
}

void runner_forget(Runner *runner, int64_t id)
{
    Message *request = message_create(MESSAGE_FORGET_JOB);
    record_write(request, job_result_fields, &(JobResult){.id = id});
    channel_send(runner->launcher, request);
}
