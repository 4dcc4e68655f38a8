#include "daemon/web_supervisor.h"

#include "base/error.h"
#include "base/log.h"
#include "os/fd.h"
#include "protocol/packet.h"
#include "protocol/web.h"

#include <string.h>
#include <sys/socket.h>

/* The first retry comes soon, since the last process may still be closing the port. */
enum { FIRST_RETRY_MILLISECONDS = 50, LAST_RETRY_MILLISECONDS = 30000, QUIET_RETRIES = 3 };

struct WebSupervisor {
    Daemon *daemon;
    int launcher;
    const char *socket_path;
    uv_timer_t retry;
    Channel *channel;
    Message *setup; /* the settings of the process; NULL if the policy wants no dashboard */
    char *url, *fault;
    int failures; /* in a row */
};

Channel *web_supervisor_start_helper(const WebSupervisor *web, MessageKind kind,
                                     ChannelHandler *handler, void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    auto_fd ours = ends[0];
    auto_fd theirs = ends[1];
    return packet_send(web->launcher, message_create(kind), &theirs, 1)
               ? channel_create(web->retry.loop, fd_steal(&ours), handler, context)
               : NULL;
}

/* Returns the settings for the process, or NULL if the policy wants no dashboard. */
static Message *describe_setup(const WebSupervisor *web)
{
    const Policy *policy = web->daemon->policy;
    WebSetup setup = {.socket_path = (char *)web->socket_path,
                      .listen = policy->web.listen,
                      .url = policy->web.url,
                      .certificate = policy->web.certificate,
                      .key = policy->web.key,
                      .is_behind_tls_proxy = policy->web.is_behind_tls_proxy};
    return policy->web.enabled ? message_of(MESSAGE_DONE, web_setup_fields, &setup) : NULL;
}

static void stop(WebSupervisor *web)
{
    uv_timer_stop(&web->retry);
    g_clear_pointer(&web->channel, channel_destroy);
    g_clear_pointer(&web->url, g_free);
}

static void start(uv_timer_t *retry);

static void retry_later(WebSupervisor *web, const char *fault)
{
    stop(web);
    if (++web->failures > QUIET_RETRIES && g_strcmp0(fault, web->fault) != 0) {
        log_line("warning: there is no dashboard: %s", fault);
        record_set_text(&web->fault, fault);
    }
    int delay = FIRST_RETRY_MILLISECONDS << MIN(web->failures - 1, 10);
    uv_timer_start(&web->retry, start, MIN(delay, LAST_RETRY_MILLISECONDS), 0);
}

static void on_message(void *context, const Message *message)
{
    WebSupervisor *web = context;
    g_autoptr(GError) error = NULL;
    WebAddress address = {0};
    if (!message || !message_check_reply(message, &error) ||
        !message_read(message, web_address_fields, &address, &error)) {
        retry_later(web, error ? error->message : WEB_PROGRAM " has died");
        return;
    }
    g_free(web->url);
    web->url = address.url;
    web->failures = 0;
    g_clear_pointer(&web->fault, g_free);
    log_line("the dashboard is at %s", address.url);
}

static void start(uv_timer_t *retry)
{
    WebSupervisor *web = retry->data;
    web->channel = web_supervisor_start_helper(web, MESSAGE_START_WEB, on_message, web);
    if (web->channel)
        channel_send(web->channel, describe_setup(web));
    else
        retry_later(web, "the launcher does not answer");
}

void web_supervisor_reload(WebSupervisor *web)
{
    g_autoptr(Message) before = g_steal_pointer(&web->setup);
    const Message *wanted = web->setup = describe_setup(web);
    if (before && wanted && web->url && before->len == wanted->len &&
        memcmp(before->data, wanted->data, wanted->len) == 0 &&
        !web->daemon->policy->web.certificate)
        return;
    stop(web);
    web->failures = 0;
    g_clear_pointer(&web->fault, g_free);
    if (wanted)
        start(&web->retry);
}

WebSupervisor *web_supervisor_create(Daemon *daemon, int launcher, const char *socket_path)
{
    WebSupervisor *web = g_new(WebSupervisor, 1);
    *web = (WebSupervisor){daemon, launcher, socket_path, .retry.data = web};
    uv_timer_init(daemon->loop, &web->retry);
    web_supervisor_reload(web);
    return web;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void web_supervisor_destroy(WebSupervisor *web)
{
    stop(web);
    fd_close(&web->launcher);
    g_clear_pointer(&web->setup, g_byte_array_unref);
    g_free(web->fault);
    uv_close((uv_handle_t *)&web->retry, on_closed);
}

bool web_supervisor_is_starting(const WebSupervisor *web)
{
    return web->setup && !web->url && !web->fault;
}

const char *web_supervisor_url(const WebSupervisor *web, GError **error)
{
    if (!web->setup)
        fail(error, ERROR_FAILED,
             "there is no dashboard; an admin can add 'web: {}' to the policy");
    else if (!web->url)
        fail(error, ERROR_FAILED, "there is no dashboard: %s",
             web->fault ? web->fault : "it is starting");
    return web->url;
}
