/* Requests to a new daemon, a line each: "ana submit|asked.gpus=2", "gil command|name=top".
 * "wait|SECONDS" moves the clock, and "fail|ID" ends a job. Its handlers, engine and store are
 * real, but nothing is launched. After each line, all must be saved, and every job fit to run and
 * show. */
#include "base/error.h"
#include "daemon/call.h"
#include "daemon/forecast/service.h"
#include "daemon/server.h"
#include "daemon/tracker/tracker.h"
#include "fuzz.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/task.h"
#include "protocol/requests.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { MAX_REQUESTS = 16 };

static const struct Verb {
    const char *name;
    MessageKind kind;
    const Field *records[2];
} verbs[] = {
    {"submit", MESSAGE_SUBMIT, {job_spec_fields, payload_fields}},
    {"try", MESSAGE_DRY_RUN, {job_spec_fields}},
    {"when", MESSAGE_WHEN, {job_spec_fields}},
    {"change", MESSAGE_CHANGE, {job_filter_fields, change_fields}},
    {"pause", MESSAGE_DRAIN, {drain_fields}},
    {"list", MESSAGE_LIST, {job_filter_fields}},
    {"script", MESSAGE_SCRIPT, {job_filter_fields}},
    {"command", MESSAGE_COMMAND, {command_request_fields}},
    {"import", MESSAGE_IMPORT, {imported_run_fields}},
    {"history", MESSAGE_HISTORY, {history_cursor_fields}},
    {0},
};

static const Caller callers[] = {
    {61001, 61001, "ana"}, {61002, 61002, "bruno"}, {61003, 61003, "gil"}, {61004, 61004, "zed"}};

typedef struct {
    Daemon daemon;
    uv_loop_t loop;
    int launcher, clock;
    GError *fatal;
} Bench;

static Message *compose(const struct Verb *verb, char **items)
{
    static char *const defaults[] = {"name=job", "work_dir=/", "script=#!", "states=4095", NULL};
    Message *message = message_create(verb->kind);
    for (int i = 0; i < 2 && verb->records[i]; i++) {
        Job record = {0}; /* No other record is larger. */
        fuzz_fill(verb->records[i], &record, defaults);
        fuzz_fill(verb->records[i], &record, items);
        record_write(message, verb->records[i], &record);
        record_clear(verb->records[i], &record);
    }
    return message;
}

static void await_reply(Bench *bench, AsyncReply *pending)
{
    while (!pending->is_done) {
        require(engine_commit(bench->daemon.engine, NULL));
        task_wait_all();
    }
    MessageKind kind = message_kind(pending->reply);
    require(kind == MESSAGE_DONE || kind == MESSAGE_ERROR);
}

static void send_request(Bench *bench, const struct Verb *verb, Caller caller, char **items)
{
    Daemon *daemon = &bench->daemon;
    g_auto(Call) call = {.daemon = daemon, .caller = &caller, .request = compose(verb, items)};
    if (!succeeds(call_check(&call, &error))) {
        require(verb->kind == MESSAGE_COMMAND);
        return;
    }
    if (call.rule->start)
        call.pending = call.rule->start(daemon, &caller, message_body(call.request));
    /* A forecast is slow, so only one kind of request waits for its own. */
    if (verb->kind == MESSAGE_WHEN)
        caller.forecast_request = call_order_forecast(&call);
    while (caller.forecast_request && !caller.forecast_request->is_answered) {
        forecast_service_dispatch(daemon->forecast_service);
        task_wait_all();
        forecast_service_save(daemon->forecast_service);
    }
    if (!call.pending)
        succeeds(call_run(&call, &error));
    if (call.pending)
        await_reply(bench, call.pending);
    g_clear_pointer(&caller.forecast_request, forecast_request_abandon);
}

static void move_clock(const Bench *bench, int64_t seconds)
{
    struct stat status;
    require(fstat(bench->clock, &status) == 0);
    require(ftruncate(bench->clock, status.st_size + CLAMP(seconds, 0, 30 * DAY / SECOND)) == 0);
    engine_refresh(bench->daemon.engine);
}

static void fail_launch(const Bench *bench, int64_t id)
{
    const Job *job = engine_find(bench->daemon.engine, id);
    g_autoptr(Message) result =
        message_of(MESSAGE_DONE, job_result_fields, &(JobResult){id, ERROR_DENIED, "refused"});
    if (job && job_is_running(job))
        require(message_send(bench->launcher, result, NULL));
}

static void run_line(Bench *bench, const char *line)
{
    g_auto(GStrv) items = g_strsplit(line, "|", -1);
    int64_t number = *items && items[1] ? g_ascii_strtoll(items[1], NULL, 10) : 0;
    size_t caller = 0;
    while (caller + 1 < G_N_ELEMENTS(callers) && !g_str_has_prefix(line, callers[caller].name))
        caller++;
    if (g_str_has_prefix(line, "wait"))
        move_clock(bench, number);
    else if (g_str_has_prefix(line, "fail"))
        fail_launch(bench, number);
    for (const struct Verb *verb = verbs; *items && verb->name; verb++)
        if (g_str_has_suffix(*items, verb->name))
            send_request(bench, verb, callers[caller], items + 1);
}

static void check_job(void *context, const Job *job, const QueueStatus *status)
{
    Resources *held = context;
    if (job->state == JOB_PENDING)
        fuzz_check_admitted(fuzz_site(ENGINE_LOCAL), job);
    if (job_is_running(job))
        *held = resources_add(*held, job_total(job));
}

static void show_job(void *context, const Job *job, const QueueStatus *status)
{
    fuzz_show(job, status);
}

static void end_turn(Bench *bench)
{
    Engine *engine = bench->daemon.engine;
    require(engine_commit(engine, NULL));
    uv_run(&bench->loop, UV_RUN_NOWAIT);
    task_collect();
    tracker_prepare(bench->daemon.tracker);
    require(engine_commit(engine, NULL));
    tracker_turn(bench->daemon.tracker);
    require(engine_commit(engine, NULL));

    Resources held = {0};
    const Node *node = bench->daemon.policy->nodes.all->pdata[0];
    require(
        engine_list(engine, NULL, &(JobFilter){.states = ACTIVE_STATES}, check_job, &held, NULL));
    require(held.cpus <= node->size.cpus && held.memory <= node->size.memory &&
            held.gpus <= node->machine.size.gpus);
}

static void serve(Bench *bench, const char *text)
{
    Engine *engine = bench->daemon.engine;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    end_turn(bench);
    for (int i = 0; i < MAX_REQUESTS && lines[i]; i++) {
        run_line(bench, lines[i]);
        end_turn(bench);
    }
    engine_reload_decisions(engine); /* It reads everything from the store, as a restart does. */
    end_turn(bench);
    require(engine_list(engine, NULL, &(JobFilter){.states = ALL_STATES}, show_job, NULL, NULL));
}

/* Opens a copy of an empty store, which is quicker than creating another. */
static Store *open_empty_store(const char *path)
{
    static char *empty;
    static gsize size;
    if (!empty) {
        store_close(store_open(path, NULL));
        require(g_file_get_contents(path, &empty, &size, NULL));
    }
    require(g_file_set_contents_full(path, empty, (gssize)size, 0, 0600, NULL));
    return store_open(path, NULL);
}

static int start_clock_at_now(void)
{
    g_autofree char *path = g_build_filename(fuzz_folder(), "clock", NULL);
    g_autofree char *behind = g_strdup_printf("%" PRId64, (g_get_real_time() - NOW) / SECOND);
    g_setenv("FATIA_TEST_CLOCK", path, TRUE);
    g_setenv("FATIA_TEST_CLOCK_BEHIND", behind, TRUE);
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

void fuzz_daemon(const GString *input)
{
    int sockets[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0);
    auto_fd launcher = sockets[0];
    auto_fd clock = start_clock_at_now();
    auto_fd spool = open(fuzz_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(Message) features =
        message_of(MESSAGE_CONFINE, kernel_features_fields, &(KernelFeatures){0});
    g_autofree char *path = g_build_filename(fuzz_folder(), "fatia.db", NULL);
    g_autoptr(Store) store = open_empty_store(path);
    require(store && message_send(launcher, features, NULL));

    Bench bench = {{.pretend_hardware = true,
                    .machine = *fuzz_machine(),
                    .policy = fuzz_site(ENGINE_LOCAL),
                    .store = store},
                   .launcher = launcher,
                   .clock = clock};
    Daemon *daemon = &bench.daemon;
    uv_loop_init(daemon->loop = &bench.loop);
    StateDir state = {.spool = spool,
                      .store_path = path,
                      .spool_path = (char *)fuzz_folder(),
                      .socket_path = "/socket"};
    daemon_create_parts(daemon, &state, sockets[1], -1, &bench.fatal);
    serve(&bench, input->str);

    engine_stop_listening(daemon->engine);
    daemon_destroy_parts(daemon);
    uv_loop_close(daemon->loop);
}
