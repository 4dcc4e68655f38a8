/* routes.h - the JSON API. Each route is a command of `fatia`, so its keys and its permissions are
 * that command's. */
#pragma once

#include "web/http.h"

#define API_PREFIX "/api/v1/"

typedef enum {
    ROUTE_COMMAND,
    ROUTE_STATUS,
    ROUTE_SHARE,
    ROUTE_WHY,
    ROUTE_CANCEL,
    ROUTE_REPORT,
    ROUTE_REPORT_CSV,
    ROUTE_LOG_IN,
    ROUTE_LOG_OUT,
} RouteKind;

typedef struct {
    const char *method;
    const char *path;    /* a part in braces is the command's word */
    const char *command; /* "reservation approve" */
    const char *options; /* that it takes, in the query of a GET or the body of a POST */
    const char *summary;
    RouteKind kind;
    bool is_dry_run;
    Duration may_be_old; /* all who see everything may share a copy of it that is this old */
} Route;

/* It ends with one that has no method. */
extern const Route routes[];

/* For a path after API_PREFIX. `*word` receives its part in braces; `*is_known`, whether any method
 * has that path. */
const Route *routes_find(const HttpRequest *http, char **word, bool *is_known);

/* Their OpenAPI description. */
Responder routes_describe;
