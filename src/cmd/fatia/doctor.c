/* fatia doctor - what is enforced on this machine, what is not, and how to mend that. */
#include "client/client.h"
#include "client/output.h"
#include "cmd/fatia/commands.h"

bool command_doctor(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_report("doctor", NULL, error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(Output) out = output_open(report);
    FOR_EACH_JSON(check, json_object_get(report, "checks")) {
        const char *state =
            json_is_at(check, "state", "fault") ? "FAULT" : json_text_at(check, "state");
        output_print(output_format(&out, "%-10s %-7s ", json_text_at(check, "name"), state), "%s",
                     json_text_at(check, "finding"));
        if (json_text_at(check, "fix"))
            output_print(output_format(&out, "%19sTo fix: ", ""), "%s", json_text_at(check, "fix"));
    }
    return true;
}
