/* fatia jobs - the queue, with each waiting job's likely start. */
#include "cli/commands.h"
#include "cli/table.h"

#include <stdio.h>

static const char *describe_when(Page *page, const json_t *job)
{
    const json_t *forecast = json_object_get(job, "forecast");
    if (json_instant_at(job, "end_time"))
        return page_format(page, "ended %s", page_time(page, json_instant_at(job, "end_time")));
    if (json_instant_at(job, "start_time"))
        return page_format(page, "since %s", page_time(page, json_instant_at(job, "start_time")));
    return json_is_object(forecast) ? page_format(page, "starts %s to %s",
                                                  page_time(page, json_instant_at(forecast, "p10")),
                                                  page_time(page, json_instant_at(forecast, "p90")))
                                    : NULL;
}

void tell_jobs(Page *page, const Form *form)
{
    Table *table =
        table_create((const char *[]){">JOB", "USER", "NAME", "SIZE", "STATE", "WHEN", NULL});
    FOR_EACH_JSON(job, json_object_get(page->report, "jobs"))
        table_add(table,
                  (const char *[]){
                      json_text_at(job, "label"), json_text_at(job, "user"),
                      page_format(page, "%.24s", json_text_at(job, "name")),
                      page_resources(page, job),
                      json_text_at(job, json_is_at(job, "state", "PENDING") ? "reason" : "state"),
                      describe_when(page, job)});
    table_finish_or(table, "There is no such job.");
    if (json_is_true(json_object_get(page->report, "has_more")))
        puts("There are more; see --limit and --offset.");
}
