/* fatia whoami - one user's accounts, QoS, caps, quota and expiry. */
#include "cmd/fatia/commands.h"

/* This limit keeps the answer quick. `fatia storage` counts every file. */
enum { MAX_FILES = 20000 };

static void print_person(Output *out, const json_t *user)
{
    g_autoptr(GString) template = g_string_new("User {user}");
    if (json_text_at(user, "responsible"))
        g_string_append(template, ", a guest of {responsible}");
    if (json_text_at(user, "supervisor"))
        g_string_append(template, ", supervised by {supervisor}");
    if (json_text_at(user, "purpose"))
        g_string_append(template, ", for \"{purpose}\"");
    if (json_array_size(json_object_get(user, "manages")) > 0)
        g_string_append(template, ", manager of {manages}");
    g_string_append(template, json_true_at(user, "admin") ? ", admin." : ".");
    print_filled(out, user, template->str);
    if (json_text_at(user, "refusal"))
        print_filled(out, user,
                     json_true_at(user, "blocked") ? "No job can start: {refusal}."
                                                   : "No job is accepted: {refusal}.");
    else
        print_filled(out, user,
                     json_text_at(user, "expires") ? "Access expires at the end of {expires}."
                                                   : "Access does not expire.");
}

static void print_accounts(Output *out, const json_t *accounts)
{
    Table *table = TEXT_TABLE("ACCOUNT", "CHARGED", "ENDS", "PARTITIONS");
    FOR_EACH_JSON(account, accounts) {
        const char *charged = account_index == 0 ? "by default" : "with --account={name}";
        TABLE_ADD(table, json_text_at(account, "name"),
                  json_true_at(account, "ended") ? "no longer" : output_fill(out, account, charged),
                  json_text_at(account, "ends"),
                  output_list(out, json_object_get(account, "partitions"), ", "));
    }
    putchar('\n');
    table_finish(table);
    FOR_EACH_JSON(account, accounts) {
        const json_t *storage = json_object_get(account, "storage");
        if (json_is_object(storage))
            print_text("Storage of %s, at %s: %s.", json_text_at(account, "name"),
                       json_text_at(storage, "path"), storage_describe(out, storage));
    }
}

static const char *describe_caps(Output *out, const json_t *qos)
{
    const json_t *caps = json_object_get(qos, "per_user");
    g_autoptr(json_t) texts = json_array();
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const json_t *cap = json_object_get(caps, resource_key(resource));
        if (cap)
            json_array_append_new(
                texts,
                json_string(output_keep(out, resource_format(resource, json_integer_value(cap)))));
    }
    FOR_EACH_MEMBER(tres, limit, json_object_get(qos, "other_caps"))
        json_array_append_new(texts, json_sprintf("%s=%s", tres, json_string_value(limit)));
    return json_array_size(texts) ? output_list(out, texts, ", ") : "none";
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
    if (state)
        return state;
    return json_true_at(qos, "default") ? "default" : "open";
}

static const char *describe_max_time(Output *out, const json_t *qos)
{
    return output_duration(out, json_duration_at(qos, "max_time_seconds"));
}

static void print_whoami(Output *out, const CommandRequest *command)
{
    static const JsonColumn qos_columns[] = {
        {"QOS", "name"},
        {"ACCESS", NULL, describe_access},
        {"LONGEST JOB", NULL, describe_max_time},
        {"CAPS", NULL, describe_caps},
        {0},
    };
    const json_t *report = out->report;
    print_person(out, report);
    if (json_text_at(report, "unconfirmed"))
        print_filled(out, report,
                     "This is what the policy says, and Slurm may allow less: {unconfirmed}.");
    if (json_array_size(json_object_get(report, "accounts")) == 0)
        return;
    const char *quota = quota_describe(out, json_object_get(report, "quota"));
    print_text("Quota: %s.", quota ? quota : "none");
    FOR_EACH_JSON(reservation, json_object_get(report, "reservations"))
        reservation_print_summary(out, reservation);
    print_accounts(out, json_object_get(report, "accounts"));
    putchar('\n');
    json_table_print(out, qos_columns, json_object_get(report, "qos"), NULL);
    FOR_EACH_JSON(caps, json_object_get(report, "partition_caps"))
        if (json_object_size(json_object_get(caps, "per_user")) ||
            json_object_size(json_object_get(caps, "other_caps")))
            print_text("In partition %s, each user is capped at %s. That replaces the QoS's caps "
                       "on the same resources.",
                       json_text_at(caps, "partition"), describe_caps(out, caps));
}

bool command_whoami(const Invocation *invocation, GError **error)
{
    json_t *report = client_command(&invocation->command, error);
    if (json_is_at(report, "engine", "slurm"))
        whoami_ask_slurm(report);
    FOR_EACH_JSON(account, json_object_get(report, "accounts"))
        if (json_is_object(json_object_get(account, "storage")))
            storage_measure(json_object_get(account, "storage"), MAX_FILES);
    return print_report(report, invocation, print_whoami);
}
