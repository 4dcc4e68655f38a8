/* fatia whoami - one user's accounts, QoS, caps, quota and expiry. */
#include "client/client.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"
#include "cmd/fatia/quotas.h"
#include "cmd/fatia/reservations.h"
#include "cmd/fatia/storage.h"
#include "cmd/fatia/whoami_slurm.h"

#include <stdio.h>

enum { MAX_FILES = 20000 }; /* so that the answer is quick; `fatia storage` counts all */

static void print_person(Output *out, const json_t *user)
{
    const char *name = json_text_at(user, "user");
    const char *purpose = json_text_at(user, "purpose");
    const char *expires = json_text_at(user, "expires");
    GString *text = g_string_new("User ");
    g_string_append(text, name);
    if (json_text_at(user, "responsible"))
        g_string_append_printf(text, ", a guest of %s", json_text_at(user, "responsible"));
    if (json_text_at(user, "supervisor"))
        g_string_append_printf(text, ", supervised by %s", json_text_at(user, "supervisor"));
    if (purpose)
        g_string_append_printf(text, ", for \"%s\"", purpose);
    if (json_array_size(json_object_get(user, "manages")) > 0)
        g_string_append_printf(text, ", manager of %s",
                               output_list(out, json_object_get(user, "manages"), ", "));
    if (json_is_true(json_object_get(user, "admin")))
        g_string_append(text, ", admin");
    output_print("", "%s.", output_keep(out, g_string_free(text, FALSE)));
    if (json_text_at(user, "refusal"))
        output_print("", "No job %s: %s.",
                     json_is_true(json_object_get(user, "blocked")) ? "can start" : "is accepted",
                     json_text_at(user, "refusal"));
    else
        output_print("", "Access %s.",
                     expires ? output_format(out, "expires at the end of %s", expires)
                             : "does not expire");
}

static void print_accounts(Output *out, const json_t *accounts)
{
    Table *table = TEXT_TABLE("ACCOUNT", "CHARGED", "ENDS", "PARTITIONS");
    FOR_EACH_JSON(account, accounts) {
        const char *name = json_text_at(account, "name");
        TABLE_ADD(table, name,
                  json_is_true(json_object_get(account, "ended")) ? "no longer"
                  : account_index == 0                            ? "by default"
                                       : output_format(out, "with --account=%s", name),
                  json_text_at(account, "ends"),
                  output_list(out, json_object_get(account, "partitions"), ", "));
    }
    putchar('\n');
    table_finish(table);
    FOR_EACH_JSON(account, accounts) {
        const json_t *storage = json_object_get(account, "storage");
        if (json_is_object(storage))
            output_print("", "Storage of %s, at %s: %s.", json_text_at(account, "name"),
                         json_text_at(storage, "path"), storage_describe(out, storage));
    }
}

static const char *describe_caps(Output *out, const json_t *qos)
{
    const json_t *caps = json_object_get(qos, "per_user");
    GString *text = g_string_new(NULL);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (json_object_get(caps, resource_key(resource)))
            g_string_append_printf(
                text, "%s%s", text->len ? ", " : "",
                output_keep(
                    out, resource_format(resource, json_count_at(caps, resource_key(resource)))));
    FOR_EACH_MEMBER(tres, limit, json_object_get(qos, "other_caps"))
        g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "", tres,
                               json_string_value(limit));
    if (text->len == 0)
        g_string_append(text, "none");
    return output_keep(out, g_string_free(text, FALSE));
}

static const char *describe_access(Output *out, const json_t *qos)
{
    const json_t *grant = json_object_get(qos, "grant");
    const char *state = json_text_at(grant, "state");
    if (json_is_false(json_object_get(qos, "allowed")) &&
        json_is_false(json_object_get(qos, "needs_grant")))
        return "not available";
    if (json_is_false(json_object_get(qos, "allowed")))
        return state ? output_format(out, "needs a grant (%s)", state) : "needs a grant";
    if (json_text_at(grant, "until"))
        return output_format(out, "granted until %s", json_text_at(grant, "until"));
    return state ? state : json_is_true(json_object_get(qos, "default")) ? "default" : "open";
}

static const char *describe_max_time(Output *out, const json_t *qos)
{
    return output_duration(out, json_duration_at(qos, "max_time_seconds"));
}

static void print_qos(Output *out, const json_t *every_qos)
{
    static const JsonColumn columns[] = {
        {"QOS", "name"},
        {"ACCESS", NULL, describe_access},
        {"LONGEST JOB", NULL, describe_max_time},
        {"CAPS", NULL, describe_caps},
        {0},
    };
    putchar('\n');
    json_table_print(out, columns, every_qos, NULL);
}

bool command_whoami(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_command(&invocation->command, error);
    if (json_is_at(report, "engine", "slurm"))
        whoami_ask_slurm(report);
    const json_t *accounts = json_object_get(report, "accounts");
    FOR_EACH_JSON(account, accounts)
        if (json_is_object(json_object_get(account, "storage")))
            storage_measure(json_object_get(account, "storage"), MAX_FILES);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(Output) out = output_open(report);
    print_person(&out, report);
    if (json_text_at(report, "unconfirmed"))
        output_print("", "This is what the policy says, and Slurm may allow less: %s.",
                     json_text_at(report, "unconfirmed"));
    if (json_array_size(accounts) == 0)
        return true;
    const char *quota = quota_describe(&out, json_object_get(report, "quota"));
    output_print("", "Quota: %s.", quota ? quota : "none");
    FOR_EACH_JSON(reservation, json_object_get(report, "reservations"))
        output_print("", "%s.", reservation_in_brief(&out, reservation));
    print_accounts(&out, accounts);
    print_qos(&out, json_object_get(report, "qos"));
    FOR_EACH_JSON(caps, json_object_get(report, "partition_caps"))
        if (json_object_size(json_object_get(caps, "per_user")) ||
            json_object_size(json_object_get(caps, "other_caps")))
            output_print(
                "",
                "In partition %s, each user is capped at %s. That replaces the QoS's caps on "
                "the same resources.",
                json_text_at(caps, "partition"), describe_caps(&out, caps));
    return true;
}
