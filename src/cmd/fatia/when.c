/* fatia when - when a job will start, or would. */
#include "client/why.h"
#include "cmd/fatia/commands.h"
#include "text/wait_text.h"

#define BULLET "  - "

static void print_job(Output *out, const CommandRequest *command)
{
    const json_t *job = json_object_get(out->report, "job");
    const char *label = why_label(out->report);
    bool has_forecast = json_is_object(json_object_get(out->report, "forecast"));
    if (json_instant_at(job, "start_time"))
        print_text("Job %s %s", label,
                   output_fill(out, job, "({name}) started at {start_time:time}."));
    else if (!json_is_at(job, "state", "PENDING"))
        print_text("Job %s %s", label,
                   output_fill(out, job, "({name}) will never start: it ended as {state}."));
    else if (json_count_at(job, "array_tasks") > 1)
        print_text("The next task of %s (%s) is waiting.", label, json_text_at(job, "name"));
    else
        print_text("Job %s (%s) is waiting.", label, json_text_at(job, "name"));
    why_print("", json_find(out->report, "sentences.start"));
    if (!has_forecast || json_true_at(out->report, "can_never_start"))
        why_print(BULLET, json_find(out->report, "sentences.causes"));
}

/* Returns the option in which a smaller request differs from the job. A request for fewer GPUs or
 * CPUs may also have less of the other resources. */
static const char *option_of(Output *out, const json_t *smaller, const json_t *job)
{
    Duration limit = json_duration_at(smaller, "time_limit_seconds");
    if (limit != json_duration_at(job, "time_limit_seconds"))
        return output_format(out, "--time=%s", output_keep(out, duration_format_clock(limit)));
    if (json_count_at(smaller, "gpus") != json_count_at(job, "gpus"))
        return output_fill(out, smaller, "--gpus={gpus}");
    if (json_count_at(smaller, "cpus") != json_count_at(job, "cpus"))
        return output_fill(out, smaller, "{cpus|CPU|CPUs}");
    return output_fill(out, smaller, "--mem={memory_bytes:size}");
}

static void print_dry_run(Output *out, const CommandRequest *command)
{
    const json_t *job = json_object_get(out->report, "job");
    const json_t *sooner = json_object_get(out->report, "sooner");
    puts("This is the forecast for a job that is submitted now.");
    why_print_request(out);
    why_print_start(out);
    if (json_array_size(sooner) > 0)
        puts("\nA smaller request would start much sooner:");
    FOR_EACH_JSON(smaller, sooner) {
        g_autoptr(json_t) start = wait_text_start(OUTPUT_LOCALE(out), smaller);
        output_print(BULLET, "Ask for %s. %s", option_of(out, smaller, job),
                     json_text_at(json_array_get(start, 0), "text"));
    }
}

/* Returns the job id if the words are only that, and perhaps --json. Otherwise returns NULL. */
static char *find_id(char **words, bool *wants_json)
{
    char *id = NULL;
    for (; *words; words++)
        if (g_str_equal(*words, "--json"))
            *wants_json = true;
        else if (id || !why_is_job_id(id = *words))
            return NULL;
    return id;
}

bool command_when(const Invocation *invocation, GError **error)
{
    Invocation with_id = *invocation;
    const char *id = find_id(invocation->command.args, &with_id.json);
    return id ? print_report(why_ask(id, error), &with_id, print_job)
              : dry_run(invocation, MESSAGE_WHEN, print_dry_run, error);
}
