#include "daemon/server.h"

#include "base/log.h"
#include "daemon/auth/job_owners.h"
#include "daemon/dispatch.h"
#include "daemon/forecast/service.h"
#include "daemon/policy/reload.h"
#include "daemon/policy/renames.h"
#include "daemon/report_worker.h"
#include "daemon/tracker/tracker.h"

/* Milliseconds between the batches of a rename in the history, and after one that failed. */
enum { RENAME_DELAY = 5, RENAME_RETRY = 30000 };

static const int handled_signals[] = {SIGHUP, SIGTERM, SIGINT};

typedef struct {
    Daemon *daemon;
    ClientLimits *client_limits;
    Dispatcher *dispatcher;
    Owners *owners;
    Connections *connections;
    uv_prepare_t turn;
    uv_timer_t resume; /* for the requests that a turn has put off */
    uv_timer_t rename; /* runs between the batches of a rename */
    uv_signal_t signals[G_N_ELEMENTS(handled_signals)];
    bool reload;
} Server;

static void settle_and_watch(Daemon *daemon)
{
    if (engine_commit(daemon->engine, NULL))
        tracker_turn(daemon->tracker);
    engine_commit(daemon->engine, NULL);
}

/* It only wakes the loop. */
static void on_resume(uv_timer_t *timer)
{
}

static void plan_to_resume(Server *server)
{
    Duration due = client_limits_next_due(server->client_limits);
    if (due == NEVER)
        return;
    uv_update_time(server->resume.loop);
    uv_timer_start(&server->resume, on_resume, (due + 999) / 1000, 0);
}

static void continue_renames(Server *server)
{
    if (server->daemon->renaming == RENAMING_DONE || uv_is_active((uv_handle_t *)&server->rename))
        return;
    g_autoptr(GError) error = NULL;
    if (!renames_continue(server->daemon, &error))
        log_line("warning: some of the history keeps its old names for now: %s", error->message);
    uv_update_time(server->rename.loop);
    uv_timer_start(&server->rename, on_resume, error ? RENAME_RETRY : RENAME_DELAY, 0);
}

static void on_turn(uv_prepare_t *turn)
{
    Server *server = turn->data;
    client_limits_begin_turn(server->client_limits);
    connections_turn(server->connections);
    owners_turn(server->owners);
    dispatch_changes(server->dispatcher);
    forecast_service_collect(server->daemon->forecast_service);
    g_autoptr(GError) error = NULL;
    if (server->reload && !daemon_reload(server->daemon, DAEMON_NAME, false, NULL, &error))
        log_line("%s", error->message);
    server->reload = false;
    settle_and_watch(server->daemon);
    dispatch_queries(server->dispatcher);
    settle_and_watch(server->daemon); /* under a new policy, more may start */
    forecast_service_dispatch(server->daemon->forecast_service);
    continue_renames(server);
    report_worker_resume(server->daemon->report_worker);
    plan_to_resume(server);
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGHUP)
        ((Server *)handle->data)->reload = true;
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
    Server server = {daemon, client_limits_create(connections_find_room()), dispatch_create(daemon),
                     owners_create(daemon)};
    server.connections = connections_create(daemon, listener, server.client_limits,
                                            dispatch_handlers(server.dispatcher));
    uv_timer_init(loop, &server.resume);
    uv_timer_init(loop, &server.rename);
    uv_prepare_init(loop, &server.turn);
    uv_prepare_start(&server.turn, on_turn);
    server.turn.data = &server;
    handle_signals(&server, loop);

    uv_run(loop, UV_RUN_DEFAULT);
    client_limits_begin_turn(server.client_limits);
    dispatch_changes(server.dispatcher);
    engine_stop_listening(daemon->engine);

    uv_close((uv_handle_t *)&server.turn, NULL);
    uv_close((uv_handle_t *)&server.resume, NULL);
    uv_close((uv_handle_t *)&server.rename, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
        uv_close((uv_handle_t *)&server.signals[i], NULL);
    dispatch_destroy(server.dispatcher);
    owners_destroy(server.owners);
    connections_destroy(server.connections);
    client_limits_destroy(server.client_limits);
}
