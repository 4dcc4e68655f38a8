/* routes.h - the routes of the JSON API. Each belongs to a command of protocol/commands.def, and
 * has that command's options, keys and permissions. */
#pragma once

#include "protocol/commands.h"
#include "web/http.h"

#define API_PREFIX "/api/v1/"

typedef struct {
    const Command *command;
    const CommandRoute *route; /* It is NULL if nothing matches. */
    char *argument;            /* The path's part in braces, or NULL. The caller frees it. */
    bool is_known_path;        /* Some method has this path. */
} RouteMatch;

/* The request's path must begin with API_PREFIX. */
RouteMatch routes_find(const HttpRequest *http);

/* A route does not take the options that have any of these ArgumentFlags. */
unsigned route_hidden_options(const CommandRoute *route);

Responder routes_describe; /* Serves the OpenAPI description of every route. */
Responder api_serve;       /* Serves the routes. */
Responder metrics_serve;   /* Serves /metrics. */
