#include "web/routes.h"

#include "base/version.h"

#include <string.h>

#define LIVE .may_be_old = (4 * SECOND)
#define SLOW .may_be_old = MINUTE
#define RESERVING "group for node gpus cpus partition start end purpose notes"
#define REPORTING "by from to user account"

// clang-format off
const Route routes[] = {
    {"POST", "login", NULL, "user password", "Log in with a system account, and get a cookie", ROUTE_LOG_IN},
    {"POST", "logout", NULL, "", "End this login", ROUTE_LOG_OUT},
    {"POST", "logout/all", "logout", "", "End all your logins"},
    {"GET", "session", "session", "", "Who you are: user, admin, the count of your alerts, and the site's notice"},

    {"GET", "status", "status", "", "The machine and the queue at a glance", ROUTE_STATUS, LIVE},
    {"GET", "top", "top", "", "What the GPUs and the running jobs are doing", LIVE},
    {"GET", "jobs", "jobs", "user state limit offset", "Jobs, with their reasons and likely starts", LIVE},
    {"GET", "jobs/{id}", "job", "", "What a job used, against what it asked for"},
    {"GET", "jobs/{id}/why", "why", "", "Why a job waits, and when it will start", ROUTE_WHY},
    {"POST", "jobs/{id}/cancel", NULL, "", "Cancel a job, a task or an array", ROUTE_CANCEL},

    {"GET", "fairshare", "share", "", "Each group's and user's share, recent use and factor", ROUTE_SHARE},
    {"GET", "fairshare/history", "share history", "from to", "Those over time", SLOW},
    {"GET", "fairshare/history/{name}", "share history", "from to", "Those of one user or group", SLOW},

    {"GET", "reservations", "reservation list", "", "Every reservation and request"},
    {"POST", "reservations", "reservation request", RESERVING, "Ask for hardware that your group funded"},
    {"POST", "reservations/check", "reservation request", RESERVING, "Check a request, without making it", .is_dry_run = true},
    {"GET", "reservations/{id}", "reservation show", "", "Its terms, its use and its approvals"},
    {"POST", "reservations/{id}/approve", "reservation approve", "end reason", "Approve a request or a renewal; with `end`, only if that is its last day"},
    {"POST", "reservations/{id}/reject", "reservation reject", "reason", "Turn one down"},
    {"POST", "reservations/{id}/renew", "reservation renew", "end reason", "Ask for a further period"},
    {"POST", "reservations/{id}/release", "reservation release", "reason", "Give it back"},
    {"POST", "reservations/{id}/revoke", "reservation revoke", "reason notice", "End it, as an admin"},
    {"GET", "funding", "reservation funding", "", "Who funded what, and the dates that a request may have"},

    {"GET", "whoami", "whoami", "user", "Your accounts, QoS, caps and quota"},
    {"GET", "quota", "quota", "user", "The GPU-hours that you have left"},
    {"GET", "grants", "grant list", "", "The requests and grants that you may see"},
    {"POST", "grants", "grant request", "qos reason until", "Ask for a QoS that needs a grant"},
    {"POST", "grants/{user}/add", "grant add", "qos until reason", "Give a grant, as an admin"},
    {"POST", "grants/{user}/deny", "grant deny", "qos reason", "Turn a request down"},
    {"POST", "grants/{user}/revoke", "grant revoke", "qos reason", "Take a grant back"},
    {"GET", "alerts", "alerts", "all limit user", "What you should know or act on"},
    {"POST", "alerts/clear", "alerts clear", "", "Put your alerts away"},
    {"GET", "audit", "audit", "user about from to limit", "Who decided what, when and why"},

    {"GET", "report", "report", REPORTING " after", "Hours, charges, efficiency and waits. Jobs come a page at a time: pass on `after` while there is one.", ROUTE_REPORT, SLOW},
    {"GET", "report.csv", "report", REPORTING, "The same, whole, as CSV", ROUTE_REPORT_CSV},
    {"GET", "forecast", "forecast", "", "How often forecasts have been right", SLOW},
    {"GET", "shares", "shares list", "year", "The approved yearly shares"},
    {"GET", "shares/proposal", "shares propose", "year", "The proposal for a year's shares", .is_dry_run = true, SLOW},
    {"GET", "rules", "policy show", "language", "The policy in force, in plain words"},
    {0},
};
// clang-format on

static bool matches(const char *pattern, const char *path, char **word)
{
    size_t before = strcspn(pattern, "{");
    if (!pattern[before] || strncmp(pattern, path, before) != 0)
        return g_str_equal(pattern, path);
    size_t length = strcspn(path + before, "/");
    if (length == 0 || !g_str_equal(strchr(pattern, '}') + 1, path + before + length))
        return false;
    *word = g_strndup(path + before, length);
    return true;
}

const Route *routes_find(const HttpRequest *http, char **word, bool *is_known)
{
    for (const Route *route = routes; route->method; route++) {
        g_autofree char *found = NULL;
        if (!matches(route->path, http->path + strlen(API_PREFIX), &found))
            continue;
        *is_known = true;
        if (http_method_is(http, route->method)) {
            *word = g_steal_pointer(&found);
            return route;
        }
    }
    return NULL;
}

static json_t *describe_parameter(const char *name, bool is_in_path)
{
    return json_pack("{ss ss sb s{ss}}", "name", name, "in", is_in_path ? "path" : "query",
                     "required", is_in_path, "schema", "type", "string");
}

static json_t *describe_content(const char *type, json_t *schema)
{
    return json_pack("{s{so}}", type, "schema", schema);
}

static json_t *describe_responses(const Route *route)
{
    bool is_csv = route->kind == ROUTE_REPORT_CSV;
    const char *flag = route->is_dry_run                            ? " --dry-run"
                       : g_strcmp0(route->command, "forecast") == 0 ? " --accuracy"
                                                                    : "";
    g_autofree char *meaning = route->command && !g_str_equal(route->command, "session")
                                   ? g_strdup_printf("As `fatia %s%s %s` prints", route->command,
                                                     flag, is_csv ? "--csv" : "--json")
                                   : g_strdup("Done");
    return json_pack("{s{ss so} s{ss}}", "200", "description", meaning, "content",
                     describe_content(is_csv ? "text/csv" : JSON_TYPE,
                                      json_pack("{ss}", "type", is_csv ? "string" : "object")),
                     "default", "$ref", "#/components/responses/Refusal");
}

static json_t *describe_operation(const Route *route)
{
    bool has_body = g_str_equal(route->method, "POST");
    json_t *parameters = json_array();
    g_autoptr(json_t) properties = json_object();
    g_auto(GStrv) parts = g_strsplit_set(route->path, "{}", 3);
    g_auto(GStrv) options = g_strsplit(route->options, " ", -1);
    if (parts[1])
        json_array_append_new(parameters, describe_parameter(parts[1], true));
    for (char **option = options; *option; option++)
        if (has_body)
            json_object_set_new(properties, *option,
                                json_pack("{s[ss]}", "type", "string", "integer"));
        else
            json_array_append_new(parameters, describe_parameter(*option, false));

    json_t *operation = json_pack("{ss so so}", "summary", route->summary, "parameters", parameters,
                                  "responses", describe_responses(route));
    if (has_body)
        json_object_set_new(
            operation, "requestBody",
            json_pack("{sb so}", "required", true, "content",
                      describe_content(JSON_TYPE, json_pack("{ss sO}", "type", "object",
                                                            "properties", properties))));
    if (route->kind == ROUTE_LOG_IN)
        json_object_set_new(operation, "security", json_array());
    return operation;
}

HttpResult routes_describe(const HttpRequest *http)
{
    json_t *paths = json_object();
    for (const Route *route = routes; route->method; route++) {
        g_autofree char *path = g_strconcat(API_PREFIX, route->path, NULL);
        g_autofree char *method = g_ascii_strdown(route->method, -1);
        if (!json_object_get(paths, path))
            json_object_set_new(paths, path, json_object());
        json_object_set_new(json_object_get(paths, path), method, describe_operation(route));
    }
    json_t *refusal = json_pack(
        "{ss so}", "description",
        "400 for a mistake, 401 without a login, 403 without permission, 404, 409 against the "
        "rules, 429 after too many tries, and 503 while fatiad is away",
        "content",
        describe_content(JSON_TYPE, json_pack("{ss s{s{ss}}}", "type", "object", "properties",
                                              "error", "type", "string")));
    json_t *components =
        json_pack("{s{so} s{s{ss ss ss} s{ss ss}}}", "responses", "Refusal", refusal,
                  "securitySchemes", "cookie", "type", "apiKey", "in", "cookie", "name", "fatia",
                  "token", "type", "http", "scheme", "bearer");
    return http_respond(
        http, MHD_HTTP_OK,
        response_of_json(json_pack("{ss s{ss ss} s[{s[]} {s[]}] so so}", "openapi", "3.1.0", "info",
                                   "title", "Fatia", "version", FATIA_VERSION, "security", "cookie",
                                   "token", "paths", paths, "components", components)));
}
