/* fatia grant - requests for a QoS, and their answers. */
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"

void print_grant(Output *out, const CommandRequest *command)
{
    const json_t *grant = out->report;
    const char *user = json_text_at(grant, "user");
    const char *qos = json_text_at(grant, "qos");
    const char *until = json_text_at(grant, "until");
    if (json_is_at(grant, "state", "requested"))
        output_print(
            "", "Your request for QoS %s awaits an admin; 'fatia grant list' shows the answer.",
            qos);
    else if (json_is_at(grant, "state", "granted"))
        output_print("", "%s may use QoS %s until %s.", user, qos,
                     until ? output_format(out, "the end of %s", until) : "that is revoked");
    else if (json_is_at(grant, "state", "denied"))
        output_print("", "%s's request for QoS %s is denied.", user, qos);
    else
        output_print(
            "", "%s may no longer use QoS %s. Running jobs finish, and waiting ones do not start.",
            user, qos);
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
        {"ASKED", "request_time", as_date},
        {"REASON", "reason"},
        {"ANSWER", NULL, describe_answer},
        {0},
    };
    json_table_print(out, columns, json_object_get(out->report, "grants"),
                     "There is no request or grant that you may see.");
}
