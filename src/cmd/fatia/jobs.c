/* fatia jobs - the queue, with each waiting job's likely start. */
#include "cmd/fatia/commands.h"

static const char *describe_when(Output *out, const json_t *job)
{
    if (json_instant_at(job, "end_time"))
        return output_fill(out, job, "Ended {end_time:time}");
    if (json_instant_at(job, "start_time"))
        return output_fill(out, job, "Since {start_time:time}");
    return json_text_at(job, "start_text");
}

static const char *describe_empty_list(const Output *out, const CommandRequest *command)
{
    if (command->options && *command->options)
        return "No job matches these options.";
    return output_hides(out, "jobs") ? "No job that you may see is running or waiting."
                                     : "No job is running or waiting.";
}

void print_queue(Output *out, const CommandRequest *command)
{
    Table *table = TEXT_TABLE(">JOB", "USER", "NAME", "SIZE", "STATE", "WHEN");
    FOR_EACH_JSON(job, json_object_get(out->report, "jobs"))
        TABLE_ADD(table, json_text_at(job, "label"), json_text_at(job, "user"),
                  output_format(out, "%.24s", json_text_at(job, "name")),
                  output_resources(out, job),
                  json_text_at(job, json_text_at(job, "reason_text") ? "reason_text" : "state"),
                  describe_when(out, job));
    table_finish_or(table, describe_empty_list(out, command));
    if (json_true_at(out->report, "has_more"))
        puts("There are more; see --limit and --offset.");
}
