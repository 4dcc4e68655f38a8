/* fatia jobs - the queue, with each waiting job's likely start. */
#include "base/table.h"
#include "cmd/fatia/commands.h"

#include <stdio.h>

static const char *describe_when(Output *out, const json_t *job)
{
    const json_t *forecast = json_object_get(job, "forecast");
    if (json_instant_at(job, "end_time"))
        return output_format(out, "ended %s", output_time(out, json_instant_at(job, "end_time")));
    if (json_instant_at(job, "start_time"))
        return output_format(out, "since %s", output_time(out, json_instant_at(job, "start_time")));
    return json_is_object(forecast)
               ? output_format(out, "starts %s to %s",
                               output_time(out, json_instant_at(forecast, "p10")),
                               output_time(out, json_instant_at(forecast, "p90")))
               : NULL;
}

void print_queue(Output *out, const CommandRequest *command)
{
    Table *table = TEXT_TABLE(">JOB", "USER", "NAME", "SIZE", "STATE", "WHEN");
    FOR_EACH_JSON(job, json_object_get(out->report, "jobs"))
        table_add(table,
                  (const char *[]){
                      json_text_at(job, "label"), json_text_at(job, "user"),
                      output_format(out, "%.24s", json_text_at(job, "name")),
                      output_resources(out, job),
                      json_text_at(job, json_is_at(job, "state", "PENDING") ? "reason" : "state"),
                      describe_when(out, job)});
    table_finish_or(table, "There is no such job.");
    if (json_is_true(json_object_get(out->report, "has_more")))
        puts("There are more; see --limit and --offset.");
}
