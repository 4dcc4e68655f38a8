#include "web/access.h"

#include "web/assets.h"

#include <inttypes.h>
#include <netdb.h>
#include <string.h>

#define COOKIE "fatia"
#define BEARER "Bearer "

DaemonClient access_daemon_client(const HttpRequest *http)
{
    const char *header = http_header(http, "Authorization");
    const char *token =
        header && g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0
            ? header + strlen(BEARER)
            : MHD_lookup_connection_value(http->connection, MHD_COOKIE_KIND, COOKIE);
    return (DaemonClient){http->service, token ? token : ""};
}

/* The cookie's SameSite does not tell one port or subdomain from another. But a page can send JSON
 * to another origin only if that origin agrees, and browsers say where a request comes from. */
bool access_is_same_origin(const HttpRequest *http)
{
    const char *type = http_header(http, "Content-Type");
    const char *site = http_header(http, "Sec-Fetch-Site");
    const char *origin = http_header(http, "Origin");
    const char *host = origin && strstr(origin, "://") ? strstr(origin, "://") + strlen("://") : "";
    if (!type || g_ascii_strncasecmp(type, JSON_TYPE, strlen(JSON_TYPE)) != 0)
        return false;
    if (site)
        return g_str_equal(site, "same-origin");
    return !origin || g_strcmp0(host, http_header(http, "Host")) == 0 ||
           g_strcmp0(origin, http->service->setup.url) == 0;
}

/* Sets the session's cookie, or removes it for NULL. Its age does not use the browser's clock. */
static Response *with_cookie(const HttpRequest *http, Response *response, const json_t *session)
{
    Duration left = json_instant_at(session, "expiry_time") - json_instant_at(session, "now");
    g_autofree char *cookie =
        g_strdup_printf(COOKIE "=%s; Path=/; Max-Age=%" PRId64 "; HttpOnly; SameSite=Strict%s",
                        session ? json_text_at(session, "token") : "", left / SECOND,
                        http->service->is_secure ? "; Secure" : "");
    MHD_add_response_header(response, "Set-Cookie", cookie);
    return response;
}

/* Returns the browser's address. A proxy appends the true one to any that the browser sent. */
static char *find_address(const HttpRequest *http)
{
    const char *forwarded = http_header(http, "X-Forwarded-For");
    const char *comma = forwarded ? strrchr(forwarded, ',') : NULL;
    if (forwarded && http->service->setup.is_behind_tls_proxy)
        return g_strstrip(g_strndup(comma ? comma + 1 : forwarded, INET6_ADDRSTRLEN));
    char address[NI_MAXHOST] = "";
    getnameinfo(
        MHD_get_connection_info(http->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        sizeof(struct sockaddr_in6), address, sizeof address, NULL, 0, NI_NUMERICHOST);
    return g_strdup(address);
}

HttpResult access_log_in(const HttpRequest *http)
{
    if (!http->service->takes_passwords)
        return http_refuse(
            http, MHD_HTTP_FORBIDDEN,
            "passwords are not taken over plain HTTP; use the link of 'fatia login'");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) given = http_json(http, &error);
    if (!given)
        return http_fail(http, error);
    g_autofree char *address = find_address(http);
    Credentials credentials = {(char *)json_text_at(given, "user"),
                               (char *)json_text_at(given, "password"), address};
    Message *request = message_of(MESSAGE_LOG_IN, credentials_fields, &credentials);
    g_autoptr(json_t) session = ask_json(&(DaemonClient){http->service}, request, &error);
    if (!session)
        return http_fail(http, error);
    Response *response =
        response_of_json(json_pack("{sO}", "expiry_time", json_object_get(session, "expiry_time")));
    return http_respond(http, MHD_HTTP_OK, with_cookie(http, response, session));
}

HttpResult access_follow_link(const HttpRequest *http)
{
    /* A program that previews links must not use this one up. */
    if (!http_argument(http, "token") || g_str_equal(http->method, "HEAD"))
        return assets_serve_page(http, MHD_HTTP_OK);
    g_autoptr(json_t) session = ask_command(&(DaemonClient){http->service}, "login redeem",
                                            http_argument(http, "token"), NULL);
    if (!session)
        return assets_serve_page(http, MHD_HTTP_UNAUTHORIZED);
    Response *response = response_of_bytes("text/plain", "", 0);
    MHD_add_response_header(response, "Location", "/");
    return http_respond(http, MHD_HTTP_SEE_OTHER, with_cookie(http, response, session));
}

HttpResult access_log_out(const HttpRequest *http)
{
    DaemonClient client = access_daemon_client(http);
    g_autoptr(GError) error = NULL;
    json_t *done = ask_command(&client, "session end", NULL, &error);
    return done ? http_respond(http, MHD_HTTP_OK, with_cookie(http, response_of_json(done), NULL))
                : http_fail(http, error);
}
