/* fatia grant - requests for a QoS, and their answers. */
#include "cli/commands.h"
#include "cli/table.h"

void tell_grant(Page *page, const Form *form)
{
    const json_t *grant = page->report;
    const char *user = json_text_at(grant, "user");
    const char *qos = json_text_at(grant, "qos");
    const char *until = json_text_at(grant, "until");
    if (json_is_at(grant, "state", "requested"))
        page_say("",
                 "Your request for QoS %s awaits an admin; 'fatia grant list' shows the answer.",
                 qos);
    else if (json_is_at(grant, "state", "granted"))
        page_say("", "%s may use QoS %s until %s.", user, qos,
                 until ? page_format(page, "the end of %s", until) : "that is revoked");
    else if (json_is_at(grant, "state", "denied"))
        page_say("", "%s's request for QoS %s is denied.", user, qos);
    else
        page_say("",
                 "%s may no longer use QoS %s. Running jobs finish, and waiting ones do not start.",
                 user, qos);
}

void tell_grants(Page *page, const Form *form)
{
    Table *table = table_create(
        (const char *[]){"USER", "QOS", "STATE", "UNTIL", "ASKED", "REASON", "ANSWER", NULL});
    FOR_EACH_JSON(grant, json_object_get(page->report, "grants")) {
        Instant asked = json_instant_at(grant, "request_time");
        const char *admin = json_text_at(grant, "decided_by");
        const char *note = json_text_at(grant, "decision_reason");
        table_add(table,
                  (const char *[]){json_text_at(grant, "user"), json_text_at(grant, "qos"),
                                   json_text_at(grant, "state"), json_text_at(grant, "until"),
                                   asked ? page_clock(page, asked, "%F") : NULL,
                                   json_text_at(grant, "reason"),
                                   note ? page_format(page, "%s: %s", admin, note) : admin});
    }
    table_finish_or(table, "There is no request or grant that you may see.");
}
