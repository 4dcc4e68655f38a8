/* server.c - the daemon's event loop.
 *
 * Callbacks only note what has happened. The work is done in a turn, which runs before each wait.
 * The parts of the daemon write to one open transaction, and never commit it themselves. The turn
 * commits, and so does the dispatcher before it replies. No transaction is open between turns. */
#include "daemon/server.h"

#include "base/log.h"
#include "daemon/auth/job_owners.h"
#include "daemon/dispatch.h"
#include "daemon/forecast/service.h"
#include "daemon/policy/reload.h"
#include "daemon/policy/renames.h"
#include "daemon/report_worker.h"
#include "daemon/tracker/disk.h"
#include "daemon/tracker/tracker.h"
#include "os/clock.h"
#include "os/task.h"

static const int handled_signals[] = {SIGHUP, SIGTERM, SIGINT};

typedef struct {
    Daemon *daemon;
    ClientLimits *client_limits;
    Dispatcher *dispatcher;
    Owners *owners;
    Connections *connections;
    DiskWatch *disk;
    uv_prepare_t turn;
    uv_timer_t alarm; /* wakes the loop at the time that daemon_wake_after asked for */
    uv_poll_t tasks;  /* wakes the loop when the work of a task has returned */
    uv_signal_t signals[G_N_ELEMENTS(handled_signals)];
    bool needs_reload;
} Server;

static void on_alarm(uv_timer_t *timer)
{
}

static void on_task_returned(uv_poll_t *poll, int status, int events)
{
}

static void reload_if_asked(Server *server)
{
    g_autoptr(GError) error = NULL;
    if (server->needs_reload && !daemon_reload(server->daemon, DAEMON_NAME, false, NULL, &error))
        log_line("%s", error->message);
    server->needs_reload = false;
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
    disk_watch_turn(server->disk);
    renames_turn(daemon);
    engine_commit(daemon->engine, NULL);
    report_worker_resume(daemon->report_worker);
}

static void on_turn(uv_prepare_t *turn)
{
    Server *server = turn->data;
    Daemon *daemon = server->daemon;
    daemon->max_sleep = HOUR;
    task_collect();
    client_limits_begin_turn(server->client_limits);
    connections_turn(server->connections);
    owners_turn(server->owners);
    dispatch_changes(server->dispatcher);
    reload_if_asked(server);
    forecast_service_save(daemon->forecast_service);
    track(daemon);
    dispatch_queries(server->dispatcher);
    track(daemon); /* a request may have changed the policy or a decision */
    do_background_work(server);

    daemon_wake_after(daemon, client_limits_next_due(server->client_limits));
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

void server_run(Daemon *daemon, uv_loop_t *loop, int listener)
{
    Server server = {.daemon = daemon,
                     .client_limits = client_limits_create(connections_find_room()),
                     .dispatcher = dispatch_create(daemon),
                     .owners = owners_create(daemon),
                     .disk = disk_watch_create(daemon)};
    server.connections = connections_create(daemon, listener, server.client_limits,
                                            dispatch_handlers(server.dispatcher));
    uv_timer_init(loop, &server.alarm);
    uv_poll_init(loop, &server.tasks, task_wake_fd());
    uv_poll_start(&server.tasks, UV_READABLE, on_task_returned);
    uv_prepare_init(loop, &server.turn);
    uv_prepare_start(&server.turn, on_turn);
    server.turn.data = &server;
    handle_signals(&server, loop);

    uv_run(loop, UV_RUN_DEFAULT);
    client_limits_begin_turn(server.client_limits);
    dispatch_changes(server.dispatcher);
    engine_stop_listening(daemon->engine);

    uv_close((uv_handle_t *)&server.turn, NULL);
    uv_close((uv_handle_t *)&server.alarm, NULL);
    uv_close((uv_handle_t *)&server.tasks, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
        uv_close((uv_handle_t *)&server.signals[i], NULL);
    dispatch_destroy(server.dispatcher);
    disk_watch_destroy(server.disk);
    owners_destroy(server.owners);
    connections_destroy(server.connections);
    client_limits_destroy(server.client_limits);
}
