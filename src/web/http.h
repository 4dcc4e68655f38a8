/* http.h - one HTTP request, and its response. Each is served on its connection's own thread.
 */
#pragma once

#include "base/json.h"
#include "protocol/web.h"

#include <microhttpd.h>

/* What never changes while the process runs. */
typedef struct {
    WebSetup setup;
    bool is_secure;       /* browsers reach it by HTTPS */
    bool takes_passwords; /* that, or it listens on loopback alone */
} Service;

typedef struct {
    const Service *service;
    struct MHD_Connection *connection;
    const char *method, *path;
    const GString *body;
} HttpRequest;

typedef enum MHD_Result HttpResult;
typedef HttpResult Responder(const HttpRequest *http);

/* Each is NULL if the request has none. */
const char *http_header(const HttpRequest *http, const char *name);
const char *http_argument(const HttpRequest *http, const char *name);

/* HEAD counts as GET. */
bool http_method_is(const HttpRequest *http, const char *method);

/* The body as an object, empty if there is none; NULL if it is something else. */
json_t *http_json(const HttpRequest *http, GError **error);

GBytes *bytes_of_json(const json_t *value);

/* Responses, not to be cached. The second and third take over what they are given. */
typedef struct MHD_Response Response;
Response *response_of_bytes(const char *type, const void *bytes, size_t length);
Response *response_of_text(const char *type, char *text);
Response *response_of_json(json_t *value);

/* Takes over the response, and gives it the headers that every one has. */
HttpResult http_respond(const HttpRequest *http, unsigned status, Response *response);

/* As JSON, with "error". The second takes its status from the error's code. */
HttpResult http_refuse(const HttpRequest *http, unsigned status, const char *message);
HttpResult http_fail(const HttpRequest *http, const GError *error);

#define JSON_TYPE "application/json"
