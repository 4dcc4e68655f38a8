/* fatia grant - requests for a QoS, and their answers. */
#include "cmd/fatia/commands.h"

static const char *describe_grant(const json_t *grant)
{
    if (json_is_at(grant, "state", "requested"))
        return "Your request for QoS {qos} awaits an admin; 'fatia grant list' shows the answer.";
    if (json_is_at(grant, "state", "denied"))
        return "{user}'s request for QoS {qos} is denied.";
    if (!json_is_at(grant, "state", "granted"))
        return "{user} may no longer use QoS {qos}. Running jobs finish, and waiting ones do not "
               "start.";
    return json_text_at(grant, "until") ? "{user} may use QoS {qos} until the end of {until}."
                                        : "{user} may use QoS {qos} until that is revoked.";
}

void print_grant(Output *out, const CommandRequest *command)
{
    print_filled(out, out->report, describe_grant(out->report));
}

static const char *describe_answer(Output *out, const json_t *grant)
{
    const char *admin = json_text_at(grant, "decided_by");
    const char *note = json_text_at(grant, "decision_reason");
    return note ? output_format(out, "%s: %s", admin, note) : admin;
}

void print_grants(Output *out, const CommandRequest *command)
{
    static const JsonColumn columns[] = {
        {"USER", "user"},
        {"QOS", "qos"},
        {"STATE", "state"},
        {"UNTIL", "until"},
        {"ASKED", "request_time:date"},
        {"REASON", "reason"},
        {"ANSWER", NULL, describe_answer},
        {0},
    };
    json_table_print(out, columns, json_object_get(out->report, "grants"),
                     "There are no grants or requests to show.");
}
