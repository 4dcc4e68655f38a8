#include "web/http.h"

#include "base/error.h"

#include <string.h>

#define SECURITY_POLICY                                                                            \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

const char *http_header(const HttpRequest *http, const char *name)
{
    return MHD_lookup_connection_value(http->connection, MHD_HEADER_KIND, name);
}

const char *http_argument(const HttpRequest *http, const char *name)
{
    return MHD_lookup_connection_value(http->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool http_method_is(const HttpRequest *http, const char *method)
{
    return g_str_equal(g_str_equal(http->method, "HEAD") ? "GET" : http->method, method);
}

json_t *http_json(const HttpRequest *http, GError **error)
{
    const GString *body = http->body;
    g_autoptr(json_t) value =
        body->len ? json_loadb(body->str, body->len, JSON_REJECT_DUPLICATES, NULL) : json_object();
    if (json_is_object(value))
        return g_steal_pointer(&value);
    return fail_null(error, ERROR_USAGE, "send a JSON object; this is %s",
                     value ? "a list" : "not JSON");
}

GBytes *bytes_of_json(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    return g_bytes_new_take(text, strlen(text));
}

Response *response_of_bytes(const char *type, const void *bytes, size_t length)
{
    Response *response =
        MHD_create_response_from_buffer(length, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", type);
    return response;
}

Response *response_of_json(json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    return response_of_bytes(JSON_TYPE, text, strlen(text));
}

HttpResult http_respond(const HttpRequest *http, unsigned status, Response *response)
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy", SECURITY_POLICY},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        if (!MHD_get_response_header(response, headers[i][0]))
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    HttpResult result = MHD_queue_response(http->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

HttpResult http_refuse(const HttpRequest *http, unsigned status, const char *message)
{
    json_t *refusal = JSON_OF({"error", json_of_text(message)});
    if (status == MHD_HTTP_UNAUTHORIZED)
        JSON_SET(refusal, {"takes_passwords", json_boolean(http->service->takes_passwords)});
    Response *response = response_of_json(refusal);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    return http_respond(http, status, response);
}

HttpResult http_fail(const HttpRequest *http, const GError *error)
{
    static const unsigned statuses[ERROR_CODE_COUNT] = {
        [ERROR_USAGE] = MHD_HTTP_BAD_REQUEST,
        [ERROR_LOGIN] = MHD_HTTP_UNAUTHORIZED,
        [ERROR_DENIED] = MHD_HTTP_FORBIDDEN,
        [ERROR_NO_SUCH_JOB] = MHD_HTTP_NOT_FOUND,
        [ERROR_NO_SUCH_THING] = MHD_HTTP_NOT_FOUND,
        [ERROR_TOO_SOON] = MHD_HTTP_TOO_MANY_REQUESTS,
        [ERROR_UNREACHABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
    };
    return http_refuse(http, statuses[error->code] ? statuses[error->code] : MHD_HTTP_CONFLICT,
                       error->message);
}
