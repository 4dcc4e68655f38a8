/* fatia admin withhold, fatia admin resume */
#include "cmd/fatia/commands.h"

#include <inttypes.h>

void print_gpu(Output *out, const CommandRequest *command)
{
    const char *outcome = "is given to jobs again";
    if (json_is_at(out->report, "state", "withheld"))
        outcome = "is withheld. A job that has it goes on, and no other gets it";
    else if (json_is_at(out->report, "state", "forgotten"))
        outcome = "is missing, and has been forgotten. If the policy counts on it, lower 'gpus'";
    output_print("", "GPU %" PRId64 " (%s) %s.", json_count_at(out->report, "index"),
                 json_text_at(out->report, "uuid"), outcome);
    if (json_is_at(out->report, "state", "resumed"))
        output_print("", "It was withheld for this reason: %s.",
                     json_text_at(out->report, "reason"));
}
