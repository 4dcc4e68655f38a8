/* Callbacks only note what has happened. The work is done in a turn, which runs before each wait.
 * The parts of the daemon write to one open transaction, and never commit it themselves. The turn
 * commits, and so does the dispatcher before it replies. No transaction is open between turns. */
#include "daemon/server.h"

#include "daemon/auth/directory.h"
#include "daemon/auth/job_owners.h"
#include "daemon/auth/password_login.h"
#include "daemon/dispatch.h"
#include "daemon/forecast/service.h"
#include "daemon/policy/reload.h"
#include "daemon/policy/renames.h"
#include "daemon/report_worker.h"
#include "daemon/tracker/disk.h"
#include "daemon/tracker/tracker.h"
#include "daemon/web_supervisor.h"
#include "os/clock.h"
#include "os/task.h"

static const int handled_signals[] = {SIGHUP, SIGTERM, SIGINT};

typedef struct {
    Daemon *daemon;
    Connections *connections;
    Dispatcher dispatcher;
    OwnerChecks owners;
    DiskCheck disk;
    uv_prepare_t turn;
    uv_timer_t alarm; /* wakes the loop at the time that daemon_wake_after asked for */
    uv_poll_t tasks;  /* wakes the loop when the work of a task has returned */
    uv_signal_t signals[G_N_ELEMENTS(handled_signals)];
    bool needs_reload;
} Server;

void daemon_create_parts(Daemon *daemon, const StateDir *state, int jobs_socket, int helpers_socket,
                         GError **fatal)
{
    daemon->store_path = state->store_path;
    daemon->engine = engine_create(&(EngineSetup){.loop = daemon->loop,
                                                  .store = daemon->store,
                                                  .policy = daemon->policy,
                                                  .machine = &daemon->machine,
                                                  .launcher = jobs_socket,
                                                  .spool = state->spool,
                                                  .spool_path = state->spool_path,
                                                  .socket_path = state->socket_path,
                                                  .fatal = fatal,
                                                  .observe = tracker_observe,
                                                  .observer = daemon});
    daemon->local = engine_local(daemon->engine);
    daemon->mirror = engine_mirror(daemon->engine);
    daemon->outbox = outbox_create(daemon->store);
    daemon->tracker = tracker_create(daemon);
    daemon->forecast_service = forecast_service_create(daemon);
    daemon->password_login = password_login_create();
    daemon->web_supervisor = web_supervisor_create(daemon, helpers_socket, state->socket_path);
    daemon->directory = directory_create(daemon);
}

void daemon_destroy_parts(Daemon *daemon)
{
    g_clear_pointer(&daemon->directory, directory_destroy);
    web_supervisor_destroy(daemon->web_supervisor);
    password_login_destroy(daemon->password_login);
    report_worker_stop(daemon);
    tracker_destroy(daemon->tracker);
    outbox_destroy(daemon->outbox);
    forecast_service_destroy(daemon->forecast_service);
    engine_destroy(daemon->engine);
    task_wait_all();
}

static void on_alarm(uv_timer_t *timer)
{
}

static void on_task_returned(uv_poll_t *poll, int status, int events)
{
}

/* The tracker reads the jobs as they were committed, and what it finds may let others start. */
static void track(Daemon *daemon)
{
    tracker_prepare(daemon->tracker);
    if (engine_commit(daemon->engine, NULL))
        tracker_turn(daemon->tracker);
    engine_commit(daemon->engine, NULL);
}

/* Nobody waits for this work, so it comes last and shares one commit. */
static void do_background_work(Server *server)
{
    Daemon *daemon = server->daemon;
    forecast_service_dispatch(daemon->forecast_service);
    Instant now = clock_now();
    daemon_wake_after(daemon, outbox_turn(daemon->outbox, daemon->policy, now) - now);
    disk_check_turn(&server->disk);
    renames_turn(daemon);
    engine_commit(daemon->engine, NULL);
    report_worker_resume(daemon);
}

static void on_turn(uv_prepare_t *turn)
{
    Server *server = turn->data;
    Daemon *daemon = server->daemon;
    daemon->max_sleep = HOUR;
    task_collect();
    connections_begin_turn(server->connections);
    owner_checks_turn(&server->owners);
    dispatch_changes(&server->dispatcher);
    if (server->needs_reload)
        daemon_reload(daemon);
    server->needs_reload = false;
    forecast_service_save(daemon->forecast_service);
    track(daemon);
    dispatch_queries(&server->dispatcher);
    track(daemon); /* A request may have changed the policy or a decision. */
    do_background_work(server);

    uv_update_time(turn->loop);
    uv_timer_start(&server->alarm, on_alarm, (daemon->max_sleep + 999) / 1000, 0);
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGHUP)
        ((Server *)handle->data)->needs_reload = true;
    else
        uv_stop(handle->loop);
}

static void handle_signals(Server *server, uv_loop_t *loop)
{
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++) {
        uv_signal_init(loop, &server->signals[i]);
        uv_signal_start(&server->signals[i], on_signal, handled_signals[i]);
        server->signals[i].data = server;
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void server_run(Daemon *daemon, int listener)
{
    uv_loop_t *loop = daemon->loop;
    Server server = {daemon, .dispatcher = {daemon}, .owners = {daemon}, .disk = {daemon}};
    server.connections =
        connections_create(daemon, listener, dispatch_handlers(&server.dispatcher));
    uv_timer_init(loop, &server.alarm);
    uv_poll_init(loop, &server.tasks, task_wake_fd());
    uv_poll_start(&server.tasks, UV_READABLE, on_task_returned);
    uv_prepare_init(loop, &server.turn);
    uv_prepare_start(&server.turn, on_turn);
    server.turn.data = &server;
    handle_signals(&server, loop);

    uv_run(loop, UV_RUN_DEFAULT);
    connections_begin_turn(server.connections);
    dispatch_changes(&server.dispatcher);
    engine_stop_listening(daemon->engine);

    uv_close((uv_handle_t *)&server.turn, NULL);
    uv_close((uv_handle_t *)&server.alarm, NULL);
    uv_close((uv_handle_t *)&server.tasks, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
        uv_close((uv_handle_t *)&server.signals[i], NULL);
    dispatch_clear(&server.dispatcher);
    disk_check_clear(&server.disk);
    owner_checks_clear(&server.owners);
    connections_destroy(server.connections);
}
