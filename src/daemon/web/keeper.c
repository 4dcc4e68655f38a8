#include "daemon/web/keeper.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "protocol/packet.h"
#include "protocol/web.h"

#include <string.h>
#include <sys/socket.h>

/* The first is short, since the last process may only just be leaving the port. */
enum { FIRST_RETRY_MILLISECONDS = 50, LAST_RETRY_MILLISECONDS = 30000, QUIET_RETRIES = 3 };

struct Keeper {
    Daemon *daemon;
    int launcher;
    const char *socket_path;
    uv_timer_t retry;
    Channel *channel;
    Message *setup; /* that it was started with */
    char *url, *fault;
    int failures; /* in a row */
};

Channel *keeper_summon(const Keeper *keeper, MessageKind kind, ChannelHandler *handler,
                       void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    auto_fd ours = ends[0];
    auto_fd theirs = ends[1];
    return packet_send(keeper->launcher, message_create(kind), &theirs, 1)
               ? channel_create(keeper->retry.loop, fd_steal(&ours), handler, context)
               : NULL;
}

/* NULL if the policy wants no dashboard. */
static Message *describe_setup(const Keeper *keeper)
{
    const Policy *policy = keeper->daemon->policy;
    WebSetup setup = {
        (char *)keeper->socket_path, policy->web.listen, policy->web.url,
        policy->web.certificate,     policy->web.key,    policy->web.is_behind_tls_proxy};
    return policy->web.enabled ? message_of(MESSAGE_DONE, web_setup_fields, &setup) : NULL;
}

static void stop(Keeper *keeper)
{
    uv_timer_stop(&keeper->retry);
    g_clear_pointer(&keeper->channel, channel_destroy);
    g_clear_pointer(&keeper->url, g_free);
}

static void start(Keeper *keeper);

static void on_retry(uv_timer_t *timer)
{
    start(timer->data);
}

static void give_up_for_now(Keeper *keeper, const char *fault)
{
    stop(keeper);
    if (++keeper->failures > QUIET_RETRIES && g_strcmp0(fault, keeper->fault) != 0) {
        log_line("warning: there is no dashboard: %s", fault);
        record_set_text(&keeper->fault, fault);
    }
    uv_timer_start(
        &keeper->retry, on_retry,
        MIN(FIRST_RETRY_MILLISECONDS << MIN(keeper->failures - 1, 10), LAST_RETRY_MILLISECONDS), 0);
}

static void on_message(void *context, const Message *message)
{
    Keeper *keeper = context;
    g_autoptr(GError) error = NULL;
    WebPlace place = {0};
    if (!message || !message_check_reply(message, &error) ||
        !message_read(message, web_place_fields, &place, &error)) {
        give_up_for_now(keeper, error ? error->message : WEB_PROGRAM " has died");
        return;
    }
    g_free(keeper->url);
    keeper->url = place.url;
    keeper->failures = 0;
    g_clear_pointer(&keeper->fault, g_free);
    log_line("the dashboard is at %s", place.url);
}

static void start(Keeper *keeper)
{
    keeper->channel = keeper_summon(keeper, MESSAGE_START_WEB, on_message, keeper);
    if (keeper->channel)
        channel_send(keeper->channel, describe_setup(keeper));
    else
        give_up_for_now(keeper, "the launcher does not answer");
}

void keeper_reconsider(Keeper *keeper)
{
    g_autoptr(Message) before = g_steal_pointer(&keeper->setup);
    const Message *wanted = keeper->setup = describe_setup(keeper);
    if (before && wanted && keeper->url && before->len == wanted->len &&
        memcmp(before->data, wanted->data, wanted->len) == 0 &&
        !keeper->daemon->policy->web.certificate)
        return;
    stop(keeper);
    keeper->failures = 0;
    g_clear_pointer(&keeper->fault, g_free);
    if (wanted)
        start(keeper);
}

Keeper *keeper_create(Daemon *daemon, uv_loop_t *loop, int launcher, const char *socket_path)
{
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){daemon, launcher, socket_path, .retry.data = keeper};
    uv_timer_init(loop, &keeper->retry);
    keeper_reconsider(keeper);
    return keeper;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void keeper_destroy(Keeper *keeper)
{
    stop(keeper);
    fd_close(&keeper->launcher);
    g_clear_pointer(&keeper->setup, g_byte_array_unref);
    g_free(keeper->fault);
    uv_close((uv_handle_t *)&keeper->retry, on_closed);
}

bool keeper_is_starting(const Keeper *keeper)
{
    return keeper->setup && !keeper->url && !keeper->fault;
}

const char *keeper_url(const Keeper *keeper, GError **error)
{
    if (!keeper->setup)
        fail(error, ERROR_FAILED,
             "there is no dashboard; an admin can add 'web: {}' to the policy");
    else if (!keeper->url)
        fail(error, ERROR_FAILED, "there is no dashboard: %s",
             keeper->fault ? keeper->fault : "it is starting");
    return keeper->url;
}
