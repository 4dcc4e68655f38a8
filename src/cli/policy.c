/* fatia policy check, fatia policy show, fatia policy reload */
#include "policy/policy.h"

#include "base/clock.h"
#include "base/each.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/page.h"
#include "hardware/hardware.h"
#include "insight/guide.h"
#include "protocol/socket.h"

#include <stdio.h>

static void print_problems_as_json(const char *path, const GPtrArray *problems, bool is_valid)
{
    json_t *list = json_array();
    FOR_EACH(const Problem, problem, problems)
        json_array_append_new(
            list, json_pack("{ss si so}", "severity", problem->is_warning ? "warning" : "error",
                            "line", problem->line, "message", json_of_text(problem->message)));
    g_autoptr(json_t) report =
        json_pack("{so sb so}", "file", json_of_text(path), "valid", is_valid, "problems", list);
    print_json(report);
}

static void print_summary(const char *path, const Policy *policy)
{
    g_autofree char *nodes = text_count(policy->nodes.all->len, "node");
    g_autofree char *partitions = text_count(policy->partitions.all->len, "partition");
    g_autofree char *accounts = text_count(policy->accounts.all->len, "account");
    g_autofree char *users = text_count(policy->users.all->len, "user");
    page_say("", "%s is valid: %s, %s, %u QoS, %s, %s.", path, nodes, partitions,
             policy->qos.all->len, accounts, users);
}

/* False if the file or the machine cannot be read. A policy with errors is NULL. */
static bool load(const char *path, bool must_fit, Policy **policy, GPtrArray **problems,
                 GError **error)
{
    g_autoptr(GString) text =
        file_read(g_str_equal(path, "-") ? NULL : path, LARGEST_POLICY, error);
    g_auto(Machine) machine = {0};
    if (!text || (!hardware_detect(&machine, must_fit ? error : NULL) && must_fit))
        return false;
    *policy = policy_read(&(PolicySource){path, text, &machine, must_fit}, problems);
    return true;
}

Policy *read_policy_file(const char *path, GError **error)
{
    g_autofree char *file = path ? g_strdup(path) : default_policy_path();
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

bool command_policy_check(const Invocation *invocation, GError **error)
{
    g_autofree char *path =
        invocation->form.words[0] ? g_strdup(invocation->form.words[0]) : default_policy_path();
    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy = NULL;
    if (!load(path, invocation->here, &policy, &problems, error))
        return false;
    g_autofree char *description = policy_describe_problems(path, problems);
    if (invocation->json)
        print_problems_as_json(path, problems, policy);
    else if (*description)
        fprintf(stderr, "%s\n", description);
    if (policy && !invocation->json)
        print_summary(path, policy);
    return policy || fail(error, ERROR_FAILED, "%s has errors", path);
}

static json_t *describe_file(const char *path, Language language, GError **error)
{
    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy = NULL;
    g_autoptr(Decisions) decisions = decisions_create();
    if (load(path, false, &policy, &problems, error) && !policy)
        fail(error, ERROR_FAILED, "%s has errors; 'fatia policy check' lists them", path);
    return policy ? json_pack("{so so}", "cluster", json_of_text(policy->cluster), "sections",
                              guide_write(policy, decisions, clock_now(), language))
                  : NULL;
}

/* Padded, so that it reads as well in a terminal. */
static void print_markdown_table(const json_t *rows)
{
    size_t columns = json_array_size(json_array_get(rows, 0));
    g_autofree long *widths = g_new0(long, columns);
    FOR_EACH_JSON(row, rows)
        FOR_EACH_JSON(cell, row)
            widths[cell_index] =
                MAX(widths[cell_index], g_utf8_strlen(json_string_value(cell), -1));
    FOR_EACH_JSON(row, rows) {
        fputs(row_index ? "" : "\n", stdout);
        FOR_EACH_JSON(cell, row) {
            g_autofree char *text = text_printable(json_string_value(cell));
            printf("| %s%*s ", text, (int)(widths[cell_index] - g_utf8_strlen(text, -1)), "");
        }
        puts("|");
        for (size_t i = 0; row_index == 0 && i < columns; i++) {
            g_autofree char *rule = g_strnfill(widths[i] + 2, '-');
            printf("|%s%s", rule, i + 1 < columns ? "" : "|\n");
        }
    }
}

bool command_policy_show(const Invocation *invocation, GError **error)
{
    const char *path = invocation->form.words[0];
    Language language;
    if (!language_parse(form_option(&invocation->form, "language"), &language, error))
        return false;
    g_autoptr(json_t) report =
        path ? describe_file(path, language, error) : client_form(&invocation->form, error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;
    page_say("", translate(language, "# How %s is shared"), json_text_at(report, "cluster"));
    FOR_EACH_JSON(section, json_object_get(report, "sections")) {
        printf("\n## %s\n", json_text_at(section, "title"));
        FOR_EACH_JSON(paragraph, json_object_get(section, "paragraphs")) {
            putchar('\n');
            page_say("", "%s", json_string_value(paragraph));
        }
        print_markdown_table(json_object_get(section, "table"));
    }
    return true;
}

bool command_policy_reload(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_report(MESSAGE_RELOAD, NULL, error);
    if (!report)
        return false;
    const char *failure = json_text_at(report, "error");
    const char *path = json_text_at(report, "file");
    if (invocation->json)
        print_json(report);
    else if (json_text_at(report, "problems"))
        fprintf(stderr, "%s\n", json_text_at(report, "problems"));
    if (!invocation->json && !failure)
        page_say("", "%s is now in force.",
                 path ? path : "There is no policy file, so the default policy");
    return !failure || fail(error, ERROR_FAILED, "%s", failure);
}
