/* fatia admin withhold, fatia admin resume - taking a GPU out of use, and giving it back. */
#include "cmd/fatia/commands.h"

void print_gpu(Output *out, const CommandRequest *command)
{
    const char *outcome = "is given to jobs again";
    if (json_is_at(out->report, "state", "withheld"))
        outcome = "is withheld. A job that has it keeps running, and no other job gets it";
    else if (json_is_at(out->report, "state", "forgotten"))
        outcome = "is missing, and has been forgotten. If the policy counts on it, lower 'gpus'";
    print_text("%s %s.", output_fill(out, out->report, "GPU {index} ({uuid})"), outcome);
    if (json_is_at(out->report, "state", "resumed"))
        print_filled(out, out->report, "It was withheld for this reason: {reason}.");
}
