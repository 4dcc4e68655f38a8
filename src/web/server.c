#include "web/server.h"

#include "base/error.h"
#include "os/file.h"
#include "web/access.h"
#include "web/api.h"
#include "web/assets.h"
#include "web/connections.h"
#include "web/metrics.h"
#include "web/routes.h"

enum {
    MAX_CONNECTIONS = 200, /* fewer than the daemon allows one user */
    MAX_FOR_ADDRESS = 32,
    MAX_HEADER_BYTES = 32 << 10,
    MAX_BODY_BYTES = 64 << 10,
    MAX_PEM_BYTES = 1 << 20,
    SECONDS_OF_SILENCE = 30,
};

struct HttpServer {
    const Service *service;
    struct MHD_Daemon *http;
    GString *certificate, *key;
    HttpConnections *connections;
};

static void set_phase(HttpServer *server, struct MHD_Connection *connection, Phase phase)
{
    http_connections_set_phase(
        server->connections,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        phase);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    HttpServer *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *client = http_connections_add(
            server->connections,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        http_connections_remove(server->connections, *client);
}

void server_sweep(HttpServer *server)
{
    http_connections_sweep(server->connections);
}

static HttpResult dispatch(const HttpRequest *http)
{
    const char *path = http->path;
    bool is_description = g_str_equal(path, API_PREFIX "openapi.json");
    if (g_str_has_prefix(path, API_PREFIX) && !is_description)
        return api_serve(http);
    if (!http_method_is(http, "GET"))
        return http_refuse(http, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
    return is_description                  ? routes_describe(http)
           : g_str_equal(path, "/login")   ? access_follow_link(http)
           : g_str_equal(path, "/metrics") ? metrics_serve(http)
                                           : assets_serve(http);
}

/* It is called with the head, with each part of the body, and once more at the end. */
static HttpResult on_request(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *part,
                             size_t *part_length, void **body)
{
    HttpServer *server = context;
    HttpRequest http = {server->service, connection, method, path, *body};
    if (!*body) {
        const char *length = http_header(&http, "Content-Length");
        *body = g_string_new(NULL);
        return length && g_ascii_strtoull(length, NULL, 10) > MAX_BODY_BYTES
                   ? http_refuse(&http, 413, "a request may have at most 64 KiB")
                   : MHD_YES;
    }
    if (*part_length > 0) {
        g_string_append_len(*body, part, (gssize)*part_length);
        *part_length = 0;
        return http.body->len <= MAX_BODY_BYTES ? MHD_YES : MHD_NO;
    }
    set_phase(server, connection, PHASE_SERVED);
    HttpResult served = dispatch(&http);
    set_phase(server, connection, PHASE_READING);
    return served;
}

static void on_done(void *server, struct MHD_Connection *connection, void **body,
                    enum MHD_RequestTerminationCode code)
{
    if (*body)
        g_string_free(g_steal_pointer(body), TRUE);
    set_phase(server, connection, PHASE_ASKING);
}

HttpServer *server_start(const Service *service, int listener, bool is_shared, GError **error)
{
    const WebSetup *setup = &service->setup;
    HttpServer *server = g_new(HttpServer, 1);
    *server =
        (HttpServer){service, .connections = http_connections_create(MAX_CONNECTIONS * 3 / 4)};
    struct MHD_OptionItem tls[4] = {{MHD_OPTION_END}};
    if (setup->certificate) {
        if (!(server->certificate = file_read(setup->certificate, MAX_PEM_BYTES, error)) ||
            !(server->key = file_read(setup->key, MAX_PEM_BYTES, error))) {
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
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)(is_shared ? 0 : MAX_FOR_ADDRESS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES,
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

void server_stop(HttpServer *server)
{
    g_clear_pointer(&server->http, MHD_stop_daemon);
    if (server->certificate)
        g_string_free(server->certificate, TRUE);
    if (server->key)
        g_string_free(server->key, TRUE);
    http_connections_destroy(server->connections);
    g_free(server);
}
