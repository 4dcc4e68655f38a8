#include "web/server.h"

#include "base/error.h"
#include "base/file.h"
#include "web/access.h"
#include "web/api.h"
#include "web/assets.h"
#include "web/clients.h"
#include "web/metrics.h"
#include "web/routes.h"

enum {
    MOST_CONNECTIONS = 200, /* fewer than the daemon allows one user */
    MOST_FOR_ADDRESS = 32,
    LARGEST_HEAD = 32 << 10,
    LARGEST_BODY = 64 << 10,
    LARGEST_PEM = 1 << 20,
    SECONDS_OF_SILENCE = 30,
};

struct Server {
    const Service *service;
    struct MHD_Daemon *http;
    GString *certificate, *key;
    Clients *clients;
};

static void set_phase(Server *server, struct MHD_Connection *connection, Phase phase)
{
    clients_set_phase(
        server->clients,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        phase);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    Server *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *client = clients_add(
            server->clients,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        clients_remove(server->clients, *client);
}

void server_sweep(Server *server)
{
    clients_sweep(server->clients);
}

static Served dispatch(const Exchange *exchange)
{
    const char *path = exchange->path;
    bool is_description = g_str_equal(path, API_PREFIX "openapi.json");
    if (g_str_has_prefix(path, API_PREFIX) && !is_description)
        return api_serve(exchange);
    if (!exchange_is(exchange, "GET"))
        return exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
    return is_description                  ? routes_describe(exchange)
           : g_str_equal(path, "/login")   ? access_follow_link(exchange)
           : g_str_equal(path, "/metrics") ? metrics_serve(exchange)
                                           : assets_serve(exchange);
}

/* It is called with the head, with each part of the body, and once more at the end. */
static Served on_request(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *part,
                         size_t *part_length, void **body)
{
    Server *server = context;
    Exchange exchange = {server->service, connection, method, path, *body};
    if (!*body) {
        const char *length = exchange_header(&exchange, "Content-Length");
        *body = g_string_new(NULL);
        return length && g_ascii_strtoull(length, NULL, 10) > LARGEST_BODY
                   ? exchange_refuse(&exchange, 413, "a request may have at most 64 KiB")
                   : MHD_YES;
    }
    if (*part_length > 0) {
        g_string_append_len(*body, part, (gssize)*part_length);
        *part_length = 0;
        return exchange.body->len <= LARGEST_BODY ? MHD_YES : MHD_NO;
    }
    set_phase(server, connection, CLIENT_SERVED);
    Served served = dispatch(&exchange);
    set_phase(server, connection, CLIENT_READING);
    return served;
}

static void on_done(void *server, struct MHD_Connection *connection, void **body,
                    enum MHD_RequestTerminationCode code)
{
    if (*body)
        g_string_free(g_steal_pointer(body), TRUE);
    set_phase(server, connection, CLIENT_ASKING);
}

Server *server_start(const Service *service, int listener, bool is_shared, GError **error)
{
    const WebSetup *setup = &service->setup;
    Server *server = g_new(Server, 1);
    *server = (Server){service, .clients = clients_create(MOST_CONNECTIONS * 3 / 4)};
    struct MHD_OptionItem tls[4] = {{MHD_OPTION_END}};
    if (setup->certificate) {
        if (!(server->certificate = file_read(setup->certificate, LARGEST_PEM, error)) ||
            !(server->key = file_read(setup->key, LARGEST_PEM, error))) {
            g_prefix_error(error, "as %s, it ", g_get_user_name());
            server_stop(server);
            return NULL;
        }
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate->str};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, server->key->str};
        tls[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0,
                                         "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"};
    }
    // clang-format off
    server->http = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC | (setup->certificate ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)(is_shared ? 0 : MOST_FOR_ADDRESS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LARGEST_HEAD,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SECONDS_OF_SILENCE,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_done, server,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
    if (server->http)
        return server;
    fail(error, ERROR_FAILED,
         setup->certificate
             ? "web.certificate and web.key are not a pair in PEM, without a passphrase"
             : "libmicrohttpd does not start");
    server_stop(server);
    return NULL;
}

void server_stop(Server *server)
{
    g_clear_pointer(&server->http, MHD_stop_daemon);
    if (server->certificate)
        g_string_free(server->certificate, TRUE);
    if (server->key)
        g_string_free(server->key, TRUE);
    clients_destroy(server->clients);
    g_free(server);
}
