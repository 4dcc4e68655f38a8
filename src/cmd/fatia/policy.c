/* fatia policy check, fatia policy show, fatia policy reload - the policy file. */
#include "base/log.h"
#include "cmd/fatia/commands.h"
#include "hardware/hardware.h"
#include "os/clock.h"
#include "os/file.h"
#include "protocol/socket.h"
#include "text/policy_text.h"

#include <unistd.h>

char *policy_path_without_daemon(void)
{
    g_autofree char *own = default_policy_path();
    if (access(own, F_OK) < 0 && access(SYSTEM_POLICY, F_OK) == 0)
        return g_strdup(SYSTEM_POLICY);
    return g_steal_pointer(&own);
}

/* Returns the file that the daemon reads, or would read if it were running. */
static char *daemon_policy_path(void)
{
    g_autoptr(json_t) config = client_report("config", NULL, NULL);
    if (json_text_at(config, "file"))
        return g_strdup(json_text_at(config, "file"));
    return policy_path_without_daemon();
}

static bool is_same_file(const char *path, const char *other)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *other_real = realpath(other, NULL);
    return g_str_equal(path, other) || (real && g_strcmp0(real, other_real) == 0);
}

/* Returns false if the file or the machine cannot be read. `*policy` is NULL if it has errors. */
static bool load(const char *path, bool must_fit, Policy **policy, GPtrArray **problems,
                 GError **error)
{
    g_autoptr(GString) text =
        file_read(g_str_equal(path, "-") ? NULL : path, MAX_POLICY_BYTES, error);
    g_auto(Machine) machine = {0};
    if (!text || (!hardware_detect(&machine, must_fit ? error : NULL) && must_fit))
        return false;
    *policy = policy_read(&(PolicySource){path, text, &machine, must_fit}, problems);
    return true;
}

Policy *read_policy_file(const char *path, GError **error)
{
    g_autofree char *file = path ? g_strdup(path) : daemon_policy_path();
    g_autoptr(GPtrArray) problems = NULL;
    Policy *policy = NULL;
    if (!load(file, false, &policy, &problems, error))
        return NULL;
    g_autofree char *description = policy_describe_problems(file, problems);
    if (!policy) {
        fprintf(stderr, "%s\n", description);
        fail(error, ERROR_FAILED, "%s has errors", file);
    }
    return policy;
}

static json_t *check_file(const char *path, bool must_fit, GError **error)
{
    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy = NULL;
    bool is_read = load(path, must_fit, &policy, &problems, error);
    return is_read ? policy_report_check(path, policy, problems) : NULL;
}

static json_t *check_policy(const Invocation *invocation, GError **error)
{
    const char *named = invocation->command.args[0];
    bool is_here = command_request_option(&invocation->command, "here");
    g_autofree char *own = daemon_policy_path();
    const char *path = named ? named : own;
    g_autoptr(GError) failure = NULL;
    /* The daemon reads its own file, and also knows what a reload would do to the jobs. */
    g_autoptr(json_t) reply =
        !named || is_same_file(named, own) ? client_report("policy check", NULL, &failure) : NULL;
    json_t *remote = json_object_get(reply, "check");
    if (!remote) {
        json_t *local = check_file(path, is_here, error);
        if (local && failure && failure->code == ERROR_FAILED)
            log_line("warning: fatiad cannot reload it: %s", failure->message);
        return local;
    }
    /* The daemon runs without GPUs that are missing, so --here checks the hardware itself. */
    bool checks_here = is_here && access(path, R_OK) == 0;
    g_autoptr(json_t) local = checks_here ? check_file(path, true, error) : NULL;
    if (checks_here && !local)
        return NULL;
    if (local && (!json_true_at(local, "valid") || !json_text_at(remote, "summary")))
        return g_steal_pointer(&local);
    return json_incref(remote);
}

bool command_policy_check(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = check_policy(invocation, error);
    if (!report)
        return false;
    const char *path = json_text_at(report, "file");
    const char *summary = json_text_at(report, "summary");
    bool is_valid = json_true_at(report, "valid");
    if (!is_valid)
        fail(error, ERROR_FAILED, "%s %s", path, summary ? POLICY_DOES_HARM : "has errors");
    if (invocation->json) {
        json_object_del(report, "text");
        json_object_del(report, "summary");
        print_json(report);
        return is_valid;
    }
    if (*json_text_at(report, "text"))
        fprintf(stderr, "%s\n", json_text_at(report, "text"));
    if (is_valid)
        print_text("%s is valid: %s.", path, summary);
    return is_valid;
}

static json_t *describe_file(const char *path, Language language, GError **error)
{
    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy = NULL;
    g_autoptr(Decisions) decisions = decisions_create();
    if (load(path, false, &policy, &problems, error) && !policy)
        fail(error, ERROR_FAILED, "%s has errors; 'fatia policy check' lists them", path);
    if (!policy)
        return NULL;
    return JSON_OF(
        {"cluster", json_of_text(policy->cluster)},
        {"sections", policy_text(policy, policy, decisions, NULL, clock_now(), language)});
}

/* Prints a table whose first row has the headings. */
static void print_markdown_table(const json_t *rows)
{
    const json_t *first = json_array_get(rows, 0);
    if (json_array_size(first) == 0)
        return;
    g_autofree const char **headings = g_new0(const char *, json_array_size(first) + 1);
    FOR_EACH_JSON(cell, first)
        headings[cell_index] = json_string_value(cell);
    Table *table = table_create(&table_markdown, stdout, headings);
    for (size_t row = 1; row < json_array_size(rows); row++)
        FOR_EACH_JSON(cell, json_array_get(rows, row))
            table_put(table, json_string_value(cell));
    putchar('\n');
    table_finish(table);
}

static void print_rules(Output *out, const CommandRequest *command)
{
    Language language;
    language_parse(command_request_option(command, "language"), &language, NULL);
    print_filled(out, out->report, translate(language, "# How {cluster} is shared"));
    FOR_EACH_JSON(section, json_object_get(out->report, "sections")) {
        printf("\n## %s\n", json_text_at(section, "title"));
        FOR_EACH_JSON(paragraph, json_object_get(section, "paragraphs")) {
            putchar('\n');
            print_text("%s", json_string_value(paragraph));
        }
        print_markdown_table(json_object_get(section, "table"));
    }
}

bool command_policy_show(const Invocation *invocation, GError **error)
{
    const char *path = invocation->command.args[0];
    Language language;
    if (!language_parse(command_request_option(&invocation->command, "language"), &language, error))
        return false;
    json_t *report =
        path ? describe_file(path, language, error) : client_command(&invocation->command, error);
    return print_report(report, invocation, print_rules);
}

bool command_policy_reload(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_command(&invocation->command, error);
    if (!report)
        return false;
    const char *failure = json_text_at(report, "error");
    const char *path = json_text_at(report, "file");
    if (invocation->json)
        print_json(report);
    else if (json_text_at(report, "problems"))
        fprintf(stderr, "%s\n", json_text_at(report, "problems"));
    if (!invocation->json && !failure)
        print_text("%s is now in force.",
                   path ? path : "There is no policy file, so the default policy");
    return !failure || fail(error, ERROR_FAILED, "%s", failure);
}
