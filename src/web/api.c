/* api.c - serving the JSON API: a route becomes the request that its command would make. */
#include "base/error.h"
#include "model/change.h"
#include "model/job_filter.h"
#include "syntax/job_ref.h"
#include "web/access.h"
#include "web/cache.h"
#include "web/reports.h"
#include "web/routes.h"

typedef struct {
    DaemonClient client;
    const Command *command;
    const CommandRoute *route;
    CommandRequest request;
    GError *error; /* the first error in the options */
} ApiCall;

static void call_clear(ApiCall *call)
{
    command_request_clear(&call->request);
    g_clear_error(&call->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApiCall, call_clear)

/* Returns NULL once any option has had an error. */
static const CommandOption *find_option(ApiCall *call, const char *name)
{
    if (call->error)
        return NULL;
    return command_find_option(call->command, name, "", route_hidden_options(call->route),
                               &call->error);
}

static void add_option(ApiCall *call, const char *name, const char *value)
{
    char *yes[] = {"", "true", "1", NULL}, *no[] = {"false", "0", NULL};
    const CommandOption *option = find_option(call, name);
    if (!option)
        return;
    if (option->value || !value || strv_contains(yes, value))
        command_request_add_option(&call->request, name, value);
    else if (!strv_contains(no, value))
        fail(&call->error, ERROR_USAGE, "'%s' is true or false", name);
}

static HttpResult add_argument(void *call, enum MHD_ValueKind kind, const char *name,
                               const char *value)
{
    add_option(call, name, value);
    return MHD_YES;
}

static void add_value(ApiCall *call, const char *name, const json_t *value)
{
    const CommandOption *option = find_option(call, name);
    if (!option || json_is_null(value))
        return;
    g_autofree char *number = json_is_number(value) ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    if (number || json_is_string(value))
        add_option(call, name, number ? number : json_string_value(value));
    else if (json_is_array(value) && (option->flags & ARG_REPEATS))
        FOR_EACH_JSON(item, value)
            add_value(call, name, item);
    else
        fail(&call->error, ERROR_USAGE, "give '%s' as text or a number", name);
}

static void read_options(ApiCall *call, const HttpRequest *http)
{
    MHD_get_connection_values(http->connection, MHD_GET_ARGUMENT_KIND, add_argument, call);
    g_autoptr(json_t) body = call->error ? NULL : http_json(http, &call->error);
    FOR_EACH_MEMBER(name, value, body)
        add_value(call, name, value);
    if (call->route->implies)
        command_request_add_option(&call->request, call->route->implies, NULL);
}

static GBytes *cancel(const ApiCall *call, GError **error)
{
    g_auto(JobRef) ref = {0};
    if (!job_ref_parse(*call->request.args, &ref) || ref.step != NO_STEP)
        return fail_null(error, ERROR_USAGE, "name a job like 7, 7_2 or 7_[1-3]");
    Message *request = message_of(MESSAGE_CHANGE, job_filter_fields,
                                  &(JobFilter){call->request.args, .states = ACTIVE_STATES});
    record_write(request, change_fields, &(Change){CHANGE_CANCEL, .step = NO_STEP});
    g_autoptr(Message) reply = ask(&call->client, request, error);
    g_auto(JobResult) refusal = {0};
    if (reply && message_read(reply, job_result_fields, &refusal, NULL))
        fail(error, refusal.code, "%s", refusal.error);
    return reply && !refusal.error ? g_bytes_new_static("{}", 2) : NULL;
}

static GBytes *execute(const void *context, GError **error)
{
    const ApiCall *call = context;
    if (call->route->kind == ROUTE_CANCEL)
        return cancel(call, error);
    if (call->route->kind == ROUTE_REPORT)
        return reports_as_json(&call->client, &call->request, error);
    g_autoptr(Message) reply = ask(
        &call->client, message_of(MESSAGE_COMMAND, command_request_fields, &call->request), error);
    return reply ? g_bytes_new(message_body(reply).next, message_body(reply).left) : NULL;
}

/* A page that refreshes itself accepts a cached answer, so the daemon computes it once for all such
 * pages. A reader from whom something is hidden never uses the cache. */
static GBytes *answer(const HttpRequest *http, const ApiCall *call, GError **error)
{
    const char *control = http_header(http, "Cache-Control");
    if (!call->route->max_age || !control || !g_str_has_prefix(control, "max-stale"))
        return execute(call, error);
    g_autofree char *options =
        call->request.options ? g_strjoinv("\n", call->request.options) : NULL;
    g_autofree char *key = g_strjoin("\n", http->path, options, NULL);
    g_autoptr(json_t) session = ask_command(&call->client, "session", NULL, error);
    if (json_object_get(session, "private"))
        return execute(call, error);
    g_autoptr(GBytes) cached =
        session ? cache_get(key, call->route->max_age, execute, call, error) : NULL;
    if (!cached || call->route->kind != ROUTE_STATUS)
        return g_steal_pointer(&cached);

    /* Only the count of alerts differs from one reader's status to another's. */
    g_autoptr(json_t) status =
        json_loadb(g_bytes_get_data(cached, NULL), g_bytes_get_size(cached), 0, NULL);
    json_object_set(status, "alerts", json_object_get(session, "alerts"));
    return bytes_of_json(status);
}

/* Someone who is not logged in learns nothing, not even that their request is wrong. */
static HttpResult refuse(const HttpRequest *http, unsigned status, const char *message)
{
    DaemonClient client = access_daemon_client(http);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) session = ask_command(&client, "session", NULL, &error);
    return session ? http_refuse(http, status, message) : http_fail(http, error);
}

HttpResult api_serve(const HttpRequest *http)
{
    RouteMatch match = routes_find(http);
    g_autofree char *argument = match.argument;
    const CommandRoute *route = match.route;
    if (!route && match.is_known_path)
        return refuse(http, MHD_HTTP_METHOD_NOT_ALLOWED,
                      "this route takes another method; see " API_PREFIX "openapi.json");
    if (!route)
        return refuse(http, MHD_HTTP_NOT_FOUND,
                      "there is no such route; see " API_PREFIX "openapi.json");

    /* Only the route for logging in gives its errors without a login. */
    HttpResult (*reject)(const HttpRequest *, unsigned, const char *) =
        route->kind == ROUTE_LOG_IN ? http_refuse : refuse;
    bool is_change = !http_method_is(http, "GET");
    if (is_change && !access_is_same_origin(http))
        return reject(http, MHD_HTTP_FORBIDDEN,
                      "send a change as " JSON_TYPE ", and not from another site");
    g_auto(ApiCall) call = {.client = access_daemon_client(http),
                            .command = match.command,
                            .route = route,
                            .request.name = g_strdup(match.command->name)};
    if (argument)
        strv_add(&call.request.args, argument);
    read_options(&call, http);
    if (call.error)
        return reject(http, MHD_HTTP_BAD_REQUEST, call.error->message);
    if (route->kind == ROUTE_LOG_IN)
        return access_log_in(http);
    if (route->kind == ROUTE_LOG_OUT)
        return access_log_out(http);
    if (route->kind == ROUTE_REPORT_CSV)
        return reports_serve_csv(http, &call.client, &call.request);

    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) json = answer(http, &call, &error);
    if (!json)
        return http_fail(http, error);
    if (is_change && !command_request_option(&call.request, "dry-run"))
        cache_drop();
    return http_respond(
        http, MHD_HTTP_OK,
        response_of_bytes(JSON_TYPE, g_bytes_get_data(json, NULL), g_bytes_get_size(json)));
}
