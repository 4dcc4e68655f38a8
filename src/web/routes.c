#include "web/routes.h"

#include "base/version.h"

#include <string.h>

static bool matches(const char *pattern, const char *path, char **argument)
{
    size_t before = strcspn(pattern, "{");
    if (!pattern[before] || strncmp(pattern, path, before) != 0)
        return g_str_equal(pattern, path);
    size_t length = strcspn(path + before, "/");
    if (length == 0 || !g_str_equal(strchr(pattern, '}') + 1, path + before + length))
        return false;
    *argument = g_strndup(path + before, length);
    return true;
}

RouteMatch routes_find(const HttpRequest *http)
{
    RouteMatch match = {0};
    FOR_EACH_COMMAND(command)
        FOR_EACH_ROUTE(route, command) {
            g_autofree char *argument = NULL;
            if (!matches(route->path, http->path + strlen(API_PREFIX), &argument))
                continue;
            match.is_known_path = true;
            if (http_method_is(http, route->method))
                return (RouteMatch){command, route, g_steal_pointer(&argument), true};
        }
    return match;
}

/* A download has no pages, so it takes only the options that the command line also has. */
unsigned route_hidden_options(const CommandRoute *route)
{
    return ARG_NOT_IN_API | (route->kind == ROUTE_REPORT_CSV ? ARG_NOT_IN_CLI : 0);
}

static json_t *describe_parameter(const char *name, const char *location, const char *help,
                                  bool is_required)
{
    return json_pack("{ss ss ss sb s{ss}}", "name", name, "in", location, "description", help,
                     "required", is_required, "schema", "type", "string");
}

static json_t *describe_content(const char *type, json_t *schema)
{
    return json_pack("{s{so}}", type, "schema", schema);
}

static json_t *describe_responses(const Command *command, const CommandRoute *route)
{
    bool is_csv = route->kind == ROUTE_REPORT_CSV;
    g_autofree char *line =
        g_strjoin(" --", command->name, is_csv ? "csv" : "json", route->implies, NULL);
    g_autofree char *meaning =
        command->is_in_cli ? g_strdup_printf("As `fatia %s` prints", line) : g_strdup("Done");
    json_t *schema = json_pack("{ss}", "type", is_csv ? "string" : "object");
    json_t *content = describe_content(is_csv ? "text/csv" : JSON_TYPE, schema);
    return JSON_OF({"200", JSON_OF({"description", json_string(meaning)}, {"content", content})},
                   {"default", json_pack("{ss}", "$ref", "#/components/responses/Refusal")});
}

static json_t *describe_body(const Command *command, const CommandRoute *route)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    FOR_EACH_OPTION(option, command) {
        if (option->flags & route_hidden_options(route))
            continue;
        const char *list = option->flags & ARG_REPEATS ? "array" : NULL;
        json_object_set_new(properties, option->name,
                            json_pack("{s[sss*] ss}", "type", "string", "integer", list,
                                      "description", option->help));
        if (option->flags & ARG_REQUIRED)
            json_array_append_new(required, json_string(option->name));
    }
    json_t *schema = json_pack("{ss so so sb}", "type", "object", "properties", properties,
                               "required", required, "additionalProperties", false);
    return json_pack("{sb so}", "required", true, "content", describe_content(JSON_TYPE, schema));
}

static json_t *describe_operation(const Command *command, const CommandRoute *route)
{
    bool has_body = g_str_equal(route->method, "POST");
    json_t *parameters = json_array();
    g_auto(GStrv) parts = g_strsplit_set(route->path, "{}", 3);
    if (parts[1])
        json_array_append_new(parameters,
                              describe_parameter(parts[1], "path", command->arguments->help, true));
    FOR_EACH_OPTION(option, command)
        if (!has_body && !(option->flags & route_hidden_options(route)))
            json_array_append_new(parameters,
                                  describe_parameter(option->name, "query", option->help,
                                                     option->flags & ARG_REQUIRED));

    json_t *operation =
        json_pack("{ss so so}", "summary", route->summary ? route->summary : command->summary,
                  "parameters", parameters, "responses", describe_responses(command, route));
    if (has_body)
        json_object_set_new(operation, "requestBody", describe_body(command, route));
    if (route->kind == ROUTE_LOG_IN)
        json_object_set_new(operation, "security", json_array());
    return operation;
}

HttpResult routes_describe(const HttpRequest *http)
{
    json_t *paths = json_object();
    FOR_EACH_COMMAND(command)
        FOR_EACH_ROUTE(route, command) {
            g_autofree char *path = g_strconcat(API_PREFIX, route->path, NULL);
            g_autofree char *method = g_ascii_strdown(route->method, -1);
            if (!json_object_get(paths, path))
                json_object_set_new(paths, path, json_object());
            json_object_set_new(json_object_get(paths, path), method,
                                describe_operation(command, route));
        }
    const char *statuses = "400 for a mistake, 401 without a login, 403 without permission, 404, "
                           "409 against the rules, "
                           "429 after too many tries, and 503 while fatiad is away";
    json_t *schema =
        json_pack("{ss s{s{ss}}}", "type", "object", "properties", "error", "type", "string");
    json_t *refusal = JSON_OF({"description", json_string(statuses)},
                              {"content", describe_content(JSON_TYPE, schema)});
    json_t *cookie = json_pack("{ss ss ss}", "type", "apiKey", "in", "cookie", "name", "fatia");
    json_t *token = json_pack("{ss ss}", "type", "http", "scheme", "bearer");
    json_t *components =
        JSON_OF({"responses", JSON_OF({"Refusal", refusal})},
                {"securitySchemes", JSON_OF({"cookie", cookie}, {"token", token})});
    json_t *description =
        JSON_OF({"openapi", json_string("3.1.0")},
                {"info", json_pack("{ss ss}", "title", "Fatia", "version", FATIA_VERSION)},
                {"security", json_pack("[{s[]} {s[]}]", "cookie", "token")}, {"paths", paths},
                {"components", components});
    return http_respond(http, MHD_HTTP_OK, response_of_json(description));
}
