#include "web/server.h"

#include "web/access.h"
#include "web/assets.h"
#include "web/connections.h"
#include "web/routes.h"

enum {
    MAX_PER_ADDRESS = 32,
    MAX_HEADER_BYTES = 32 << 10,
    MAX_BODY_BYTES = 64 << 10,
    IDLE_TIMEOUT_SECONDS = 30,
};

static void set_phase(struct MHD_Connection *connection, Phase phase)
{
    connections_set_phase(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        phase);
}

static void on_connection(void *unused, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *client = connections_add(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connections_remove(*client);
}

static HttpResult dispatch(const HttpRequest *http)
{
    const char *path = http->path;
    bool is_description = g_str_equal(path, API_PREFIX "openapi.json");
    if (g_str_has_prefix(path, API_PREFIX) && !is_description)
        return api_serve(http);
    if (!http_method_is(http, "GET"))
        return http_refuse(http, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
    if (is_description)
        return routes_describe(http);
    if (g_str_equal(path, "/login"))
        return access_follow_link(http);
    return g_str_equal(path, "/metrics") ? metrics_serve(http) : assets_serve(http);
}

/* libmicrohttpd calls this with the headers, with each part of the body, and again at the end. */
static HttpResult on_request(void *service, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *part,
                             size_t *part_length, void **body)
{
    HttpRequest http = {service, connection, .method = method, .path = path, .body = *body};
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
    set_phase(connection, PHASE_SERVED);
    HttpResult result = dispatch(&http);
    set_phase(connection, PHASE_READING);
    return result;
}

static void on_done(void *unused, struct MHD_Connection *connection, void **body,
                    enum MHD_RequestTerminationCode code)
{
    if (*body)
        g_string_free(g_steal_pointer(body), TRUE);
    set_phase(connection, PHASE_ASKING);
}

struct MHD_Daemon *server_start(const Service *service, int listener, bool is_shared,
                                const GString *certificate, const GString *key)
{
    struct MHD_OptionItem tls[4] = {{MHD_OPTION_END}};
    if (certificate) {
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, certificate->str};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, key->str};
        tls[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0,
                                         "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"};
    }
    // clang-format off
    return MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC | (certificate ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, (void *)service,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)(is_shared ? 0 : MAX_PER_ADDRESS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_done, NULL,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
}
