/* fatia when - when a job will start, or would. */
#include "base/error.h"
#include "base/size.h"
#include "client/client.h"
#include "client/wait_text.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/dry_run.h"
#include "cmd/fatia/help.h"

#include <inttypes.h>
#include <stdio.h>

#define BULLET "  - "

static void print_deadline(Output *out, const json_t *job, const json_t *forecast)
{
    Instant deadline = json_instant_at(job, "deadline");
    Instant last_start = deadline - json_duration_at(job, "time_limit_seconds");
    if (deadline && json_instant_at(forecast, "p90") > last_start)
        output_print("", "To end by its deadline it must start by %s, or else it is cancelled.",
                     output_time(out, last_start));
}

static void print_job(WaitText *wait_text)
{
    Output *out = &wait_text->out;
    const json_t *forecast = json_object_get(out->report, "forecast");
    const char *job =
        output_format(out, "%s %s (%s)",
                      json_count_at(wait_text->job, "array_tasks") > 1 && json_is_object(forecast)
                          ? "The next task of"
                          : "Job",
                      wait_text->label, json_text_at(wait_text->job, "name"));
    const char *reason = json_text_at(wait_text->job, "reason");
    if (json_instant_at(wait_text->job, "start_time")) {
        output_print("", "%s started at %s.", job,
                     output_time(out, json_instant_at(wait_text->job, "start_time")));
    } else if (!json_is_at(wait_text->job, "state", "PENDING")) {
        output_print("", "%s will never start: it ended as %s.", job,
                     json_text_at(wait_text->job, "state"));
    } else if (json_is_object(forecast)) {
        output_print("", "%s will start %s.", job, wait_text_start(out, forecast));
        if (wait_text_promise(wait_text))
            output_print("", "%s", wait_text_promise(wait_text));
        print_deadline(out, wait_text->job, forecast);
    } else {
        output_print("", "%s %s:", job,
                     g_str_has_prefix(reason, "JobHeld") ? "is held, so it has no start time"
                     : json_is_true(json_object_get(out->report, "can_never_start"))
                         ? "can never start as things are"
                         : "has no start that can be foreseen");
        FOR_EACH_JSON(blocker, json_object_get(out->report, "blockers"))
            output_print(BULLET, "%s", wait_text_blocker(wait_text, blocker));
    }
}

/* The option that sets a smaller request apart. Fewer GPUs or CPUs may bring less of the rest. */
static const char *option_of(Output *out, const json_t *smaller, const json_t *job)
{
    Duration limit = json_duration_at(smaller, "time_limit_seconds");
    if (limit != json_duration_at(job, "time_limit_seconds"))
        return output_format(out, "--time=%s", output_keep(out, duration_format_clock(limit)));
    if (json_count_at(smaller, "gpus") != json_count_at(job, "gpus"))
        return output_format(out, "--gpus=%" PRId64, json_count_at(smaller, "gpus"));
    if (json_count_at(smaller, "cpus") != json_count_at(job, "cpus"))
        return output_keep(out, resource_format(RESOURCE_CPUS, json_count_at(smaller, "cpus")));
    return output_format(out, "--mem=%s",
                         output_keep(out, size_format(json_count_at(smaller, "memory_bytes"))));
}

static const char *why_no_start(const json_t *report)
{
    static const char *const causes[][2] = {
        {"JobHeldUser", "it would be held until you release it"},
        {"DependencyNeverSatisfied", "its dependency can never be met"},
        {"Dependency", "it depends on a job whose own start or end is unknown"},
        {"BeginTime", "its --begin is too far off"},
        {"PartitionDown", "an admin has stopped its partition"},
        {"ReqNodeNotAvail",
         "the machine is drained, or GPUs that it needs are withheld; see 'fatia status'"},
        {"QOSGrpBillingMinutes", "your other jobs would leave too little of your quota"},
    };
    const json_t *job = json_object_get(report, "job");
    if (json_text_at(report, "obstacle"))
        return json_text_at(report, "obstacle");
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (json_is_at(job, "reason", causes[i][0]))
            return causes[i][1];
    return "what it needs is not expected to come free";
}

static void print_draft(Output *out)
{
    const json_t *job = json_object_get(out->report, "job");
    const json_t *forecast = json_object_get(out->report, "forecast");
    const json_t *sooner = json_object_get(out->report, "sooner");
    const char *request = output_format(out, "a job of %s, %s,", output_resources(out, job),
                                        wait_text_limit(out, job));
    if (json_is_object(forecast))
        output_print("", "Submitted now, %s would start %s.", request,
                     wait_text_start(out, forecast));
    else
        output_print("", "For %s no start can be foreseen: %s.", request,
                     why_no_start(out->report));
    print_deadline(out, job, forecast);
    if (json_array_size(sooner) > 0)
        puts("\nIt would start much sooner:");
    FOR_EACH_JSON(smaller, sooner)
        output_print(BULLET, "with %s, %s.", option_of(out, smaller, job),
                     wait_text_start(out, json_object_get(smaller, "forecast")));
}

/* The id, if the words are just that and perhaps --json. */
static char *find_id(char **words, bool *wants_json)
{
    char *id = NULL;
    for (; *words; words++)
        if (g_str_equal(*words, "--json"))
            *wants_json = true;
        else if (id || !wait_text_is_job_id(id = *words))
            return NULL;
    return id;
}

static json_t *ask_about_draft(Batch *batch, char **argv, int first, GError **error)
{
    const char *word = argv[first];
    if (word && g_ascii_isdigit(*word) && !g_file_test(word, G_FILE_TEST_EXISTS)) {
        fail(error, ERROR_USAGE, "give one job's id, such as 12 or 12_3, or else sbatch's options");
        return NULL;
    }
    return draft_ask(batch, argv, first, MESSAGE_WHEN, error);
}

bool command_when(const Invocation *invocation, GError **error)
{
    char **argv = invocation->command.args - 1;
    bool wants_json = invocation->json;
    char *id = find_id(invocation->command.args, &wants_json);
    g_auto(Batch) batch = {0};
    int first = id ? 0 : draft_read_options(&batch, argv, error);
    if (first >= 0 && batch.options.value[OPT_HELP])
        help_print(stdout, (char *[]){invocation->command.name, NULL});
    if (first < 0 || batch.options.value[OPT_HELP])
        return first >= 0;
    g_autoptr(json_t) report =
        id ? wait_text_ask(id, error) : ask_about_draft(&batch, argv, first, error);
    wants_json |= batch.options.value[OPT_JSON] != NULL;
    if (report && wants_json)
        print_json(report);
    if (!report || wants_json)
        return report;

    g_auto(WaitText) wait_text = wait_text_open(report);
    if (id)
        print_job(&wait_text);
    else
        print_draft(&wait_text.out);
    return true;
}
