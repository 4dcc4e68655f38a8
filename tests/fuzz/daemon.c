/* Requests to a new daemon, a line each: "ana submit|asked.gpus=2", "gil command|name=top".
 * "wait|SECONDS" moves the clock, and "fail|ID" ends a job. Its handlers, engine and store are
 * real, but nothing is launched. After each line, all must be saved, and every job fit to run and
 * show. */
#include "base/error.h"
#include "daemon/auth/directory.h"
#include "daemon/command_dispatch.h"
#include "daemon/decisions_cache.h"
#include "daemon/forecast/service.h"
#include "daemon/report_worker.h"
#include "daemon/routes.h"
#include "daemon/tracker/tracker.h"
#include "daemon/web_supervisor.h"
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
    static char *const usual[] = {"name=job", "work_dir=/", "script=#!", "states=4095", NULL};
    Message *message = message_create(verb->kind);
    for (int i = 0; i < 2 && verb->records[i]; i++) {
        Job room = {0}; /* none is larger */
        fuzz_fill(verb->records[i], &room, usual);
        fuzz_fill(verb->records[i], &room, items);
        record_write(message, verb->records[i], &room);
        record_clear(verb->records[i], &room);
    }
    return message;
}

static void await_reply(Bench *bench, AsyncReply *pending)
{
    g_autoptr(Message) reply = NULL;
    while (!(reply = pending->collect(pending))) {
        require(engine_commit(bench->daemon.engine, NULL));
        task_wait_all();
    }
    require(message_kind(reply) == MESSAGE_DONE || message_kind(reply) == MESSAGE_ERROR);
    pending->release(pending);
}

static void run_command(Bench *bench, const Caller *caller, const Message *message)
{
    g_auto(CommandRequest) request = {0};
    CommandResult result = {0};
    succeeds(command_dispatch_read(caller, message, &request, &error) &&
             command_dispatch_run(&bench->daemon, caller, &request, &result, &error));
    g_clear_pointer(&result.reply, g_byte_array_unref);
    if (result.pending)
        await_reply(bench, result.pending);
}

static void ask(Bench *bench, const struct Verb *verb, Caller caller, char **items)
{
    Daemon *daemon = &bench->daemon;
    g_autoptr(Message) request = compose(verb, items);
    const MessageRoute *route = route_find(daemon, &caller, request, NULL);
    g_autoptr(Message) reply = NULL;
    require(route);
    if (verb->kind == MESSAGE_COMMAND) {
        run_command(bench, &caller, request);
        return;
    }
    Cursor body = message_body(request);
    AsyncReply *pending = route->start ? route->start(daemon, &caller, body) : NULL;
    if (pending) {
        await_reply(bench, pending);
        return;
    }
    /* A forecast is slow, so only one kind of request waits for its own. */
    caller.forecast_request =
        verb->kind == MESSAGE_WHEN ? route->prepare(daemon, &caller, body) : NULL;
    while (caller.forecast_request && !caller.forecast_request->is_answered) {
        forecast_service_dispatch(daemon->forecast_service);
        task_wait_all();
        forecast_service_save(daemon->forecast_service);
    }
    succeeds(reply = route->handle(daemon, &caller, body, &error));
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

static void obey(Bench *bench, const char *line)
{
    g_auto(GStrv) items = g_strsplit(line, "|", -1);
    int64_t number = *items && items[1] ? g_ascii_strtoll(items[1], NULL, 10) : 0;
    size_t who = 0;
    while (who + 1 < G_N_ELEMENTS(callers) && !g_str_has_prefix(line, callers[who].name))
        who++;
    if (g_str_has_prefix(line, "wait"))
        move_clock(bench, number);
    else if (g_str_has_prefix(line, "fail"))
        fail_launch(bench, number);
    for (const struct Verb *verb = verbs; *items && verb->name; verb++)
        if (g_str_has_suffix(*items, verb->name))
            ask(bench, verb, callers[who], items + 1);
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
    require(engine_list(engine, &(JobFilter){.states = ACTIVE_STATES}, check_job, &held, NULL));
    require(held.cpus <= node->size.cpus && held.memory <= node->size.memory &&
            held.gpus <= node->machine.size.gpus);
}

static void serve(Bench *bench, const char *text)
{
    Engine *engine = bench->daemon.engine;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    end_turn(bench);
    for (int i = 0; i < MAX_REQUESTS && lines[i]; i++) {
        obey(bench, lines[i]);
        end_turn(bench);
    }
    engine_reload_decisions(engine); /* which reads all back from the store, as a restart does */
    end_turn(bench);
    require(engine_list(engine, &(JobFilter){.states = ALL_STATES}, show_job, NULL, NULL));
}

/* A copy of one that was made earlier, which is quicker than making another. */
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
                    .store = store,
                    .store_path = path},
                   .launcher = launcher,
                   .clock = clock};
    Daemon *daemon = &bench.daemon;
    uv_loop_t *loop = daemon->loop = &bench.loop;
    uv_loop_init(loop);
    daemon->engine = engine_create(&(EngineSetup){loop, store, daemon->policy, &daemon->machine,
                                                  sockets[1], spool, fuzz_folder(), "/socket",
                                                  &bench.fatal, tracker_observe, daemon});
    daemon->outbox = outbox_create(store);
    daemon->tracker = tracker_create(daemon);
    daemon->forecast_service = forecast_service_create(daemon);
    daemon->report_worker = report_worker_create(daemon);
    daemon->web_supervisor = web_supervisor_create(daemon, loop, -1, "/socket");
    daemon->directory = directory_create(daemon);
    daemon->decisions_cache = decisions_cache_create();
    serve(&bench, input->str);

    engine_stop_listening(daemon->engine);
    decisions_cache_destroy(daemon->decisions_cache);
    directory_destroy(daemon->directory);
    web_supervisor_destroy(daemon->web_supervisor);
    report_worker_destroy(daemon->report_worker);
    tracker_destroy(daemon->tracker);
    outbox_destroy(daemon->outbox);
    forecast_service_destroy(daemon->forecast_service);
    engine_destroy(daemon->engine);
    uv_loop_close(loop);
}
