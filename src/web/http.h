/* http.h - one HTTP request, and its response. Each connection has its own thread. */
#pragma once

#include "base/json.h"
#include "protocol/web.h"

#include <microhttpd.h>

/* These settings never change while the process runs. */
typedef struct {
    WebSetup setup;
    bool is_secure;       /* browsers reach it by HTTPS */
    bool takes_passwords; /* It is secure, or listens only on loopback. */
} Service;

typedef struct {
    const Service *service;
    struct MHD_Connection *connection;
    const char *method, *path;
    const GString *body;
} HttpRequest;

typedef enum MHD_Result HttpResult;
typedef HttpResult Responder(const HttpRequest *http);

/* These return NULL if the request has no such header or argument. */
const char *http_header(const HttpRequest *http, const char *name);
const char *http_argument(const HttpRequest *http, const char *name);

/* HEAD counts as GET. */
bool http_method_is(const HttpRequest *http, const char *method);

/* Returns the body as an object, which is empty if there is none. NULL if it is anything else. */
json_t *http_json(const HttpRequest *http, GError **error);

GBytes *bytes_of_json(const json_t *value);

typedef struct MHD_Response Response;
Response *response_of_bytes(const char *type, const void *bytes, size_t length);
Response *response_of_json(json_t *value); /* Takes ownership of `value`. */

/* Takes ownership of `response`, adds the security headers, and sends it. */
HttpResult http_respond(const HttpRequest *http, unsigned status, Response *response);

/* Responds with JSON that has the message under "error". */
HttpResult http_refuse(const HttpRequest *http, unsigned status, const char *message);

/* Refuses with the error's message, and the status for its code. */
HttpResult http_fail(const HttpRequest *http, const GError *error);

#define JSON_TYPE "application/json"
