/* problems.c - a policy's problems, as text and as JSON. */
#include "base/foreach.h"
#include "base/text.h"
#include "policy/policy.h"

void policy_add_problem(GPtrArray *problems, bool is_warning, const char *message)
{
    g_ptr_array_add(problems, NEW(Problem, is_warning, 0, text_printable(message), g_strdup("")));
}

char *policy_describe_problems(const char *path, const GPtrArray *problems)
{
    GString *text = g_string_new(NULL);
    FOR_EACH(const Problem, problem, problems) {
        g_string_append_printf(text, "%s%s:", text->len ? "\n" : "", path);
        if (problem->line)
            g_string_append_printf(text, "%u:", problem->line);
        g_string_append_printf(text, " %s: %s", problem->is_warning ? "warning" : "error",
                               problem->message);
        if (*problem->source)
            g_string_append_printf(text, "\n%5u | %s", problem->line, problem->source);
    }
    return g_string_free(text, FALSE);
}

static char *summarize(const Policy *policy)
{
    g_autofree char *nodes = text_count(policy->nodes.all->len, "node");
    g_autofree char *partitions = text_count(policy->partitions.all->len, "partition");
    g_autofree char *accounts = text_count(policy->accounts.all->len, "account");
    g_autofree char *users = text_count(policy->users.all->len, "user");
    return g_strdup_printf("%s, %s, %u QoS, %s, %s", nodes, partitions, policy->qos.all->len,
                           accounts, users);
}

json_t *policy_report_check(const char *path, const Policy *policy, const GPtrArray *problems)
{
    json_t *list = json_array();
    bool is_valid = policy;
    FOR_EACH(const Problem, problem, problems) {
        is_valid &= problem->is_warning;
        json_array_append_new(
            list, JSON_OF({"severity", json_string(problem->is_warning ? "warning" : "error")},
                          {"line", problem->line ? json_integer(problem->line) : json_null()},
                          {"message", json_of_text(problem->message)}));
    }
    g_autofree char *text = policy_describe_problems(path, problems);
    g_autofree char *summary = policy ? summarize(policy) : NULL;
    return JSON_OF({"file", json_of_text(path)}, {"valid", json_boolean(is_valid)},
                   {"problems", list}, {"text", json_of_text(text)},
                   {"summary", json_of_text(summary)});
}
