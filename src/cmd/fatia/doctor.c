/* fatia doctor - what is enforced on this machine, what is not, and how to fix that. */
#include "cmd/fatia/commands.h"

void print_doctor(Output *out, const CommandRequest *command)
{
    FOR_EACH_JSON(check, json_object_get(out->report, "checks")) {
        const char *state =
            json_is_at(check, "state", "fault") ? "FAULT" : json_text_at(check, "state");
        output_print(output_format(out, "%-10s %-7s ", json_text_at(check, "name"), state), "%s",
                     json_text_at(check, "finding"));
        if (json_text_at(check, "fix"))
            output_print(output_format(out, "%19sTo fix: ", ""), "%s", json_text_at(check, "fix"));
    }
}
