/* fatia policy check, fatia policy reload */
#include "policy/policy.h"

#include "base/each.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/page.h"
#include "hardware/hardware.h"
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

bool command_policy_check(const Invocation *invocation, GError **error)
{
    g_autofree char *path =
        invocation->form.words[0] ? g_strdup(invocation->form.words[0]) : default_policy_path();
    g_autoptr(GString) text =
        file_read(g_str_equal(path, "-") ? NULL : path, LARGEST_POLICY, error);
    g_auto(Machine) machine = {0};
    if (!text || (!hardware_detect(&machine, invocation->here ? error : NULL) && invocation->here))
        return false;

    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy =
        policy_read(&(PolicySource){path, text, &machine, invocation->here}, &problems);
    g_autofree char *description = policy_describe_problems(path, problems);
    if (invocation->json)
        print_problems_as_json(path, problems, policy);
    else if (*description)
        fprintf(stderr, "%s\n", description);
    if (policy && !invocation->json)
        print_summary(path, policy);
    return policy || fail(error, ERROR_FAILED, "%s has errors", path);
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
