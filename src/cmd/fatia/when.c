/* fatia when - when a job will start, or would. */
#include "base/error.h"
#include "base/size.h"
#include "client/client.h"
#include "client/why.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/dry_run.h"
#include "cmd/fatia/help.h"
#include "text/wait_text.h"

#include <inttypes.h>
#include <stdio.h>

#define BULLET "  - "

static void print_job(Output *out)
{
    const json_t *job = json_object_get(out->report, "job");
    const char *label = why_label(out->report);
    const char *name = json_text_at(job, "name");
    bool has_forecast = json_is_object(json_object_get(out->report, "forecast"));
    if (json_instant_at(job, "start_time"))
        output_print("", "Job %s (%s) started at %s.", label, name,
                     output_time(out, json_instant_at(job, "start_time")));
    else if (!json_is_at(job, "state", "PENDING"))
        output_print("", "Job %s (%s) will never start: it ended as %s.", label, name,
                     json_text_at(job, "state"));
    else if (json_count_at(job, "array_tasks") > 1)
        output_print("", "The next task of %s (%s) is waiting.", label, name);
    else
        output_print("", "Job %s (%s) is waiting.", label, name);
    why_print("", why_paragraphs(out->report, "start"));
    if (!has_forecast || json_is_true(json_object_get(out->report, "can_never_start")))
        why_print(BULLET, why_paragraphs(out->report, "causes"));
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

static void print_draft(Output *out)
{
    const json_t *job = json_object_get(out->report, "job");
    const json_t *sooner = json_object_get(out->report, "sooner");
    puts("This is the forecast for a job that is submitted now.");
    why_print_request(out);
    why_print_start(out);
    if (json_array_size(sooner) > 0)
        puts("\nA smaller request would start much sooner:");
    FOR_EACH_JSON(smaller, sooner) {
        g_autoptr(json_t) start = wait_text_start(&(Locale){ENGLISH, out->now, out->zone}, smaller);
        output_print(BULLET, "Ask for %s. %s", option_of(out, smaller, job),
                     json_text_at(json_array_get(start, 0), "text"));
    }
}

/* The id, if the words are just that and perhaps --json. */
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
        id ? why_ask(id, error) : ask_about_draft(&batch, argv, first, error);
    wants_json |= batch.options.value[OPT_JSON] != NULL;
    if (report && wants_json)
        print_json(report);
    if (!report || wants_json)
        return report;

    g_auto(Output) out = output_open(report);
    if (id)
        print_job(&out);
    else
        print_draft(&out);
    return true;
}
