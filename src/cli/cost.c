/* fatia cost - what a job would be charged, and what that would do to its user's factor. */
#include "base/size.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/slurm/batch.h"
#include "cli/story.h"
#include "cli/table.h"

#include <inttypes.h>
#include <stdio.h>

static const char usage[] =
    "Usage: fatia cost [--json] [SBATCH OPTION]... [SCRIPT]\n"
    "Say what a job would be charged, and what that would do to your fair-share factor.\n"
    "Nothing is submitted. 'sbatch --help' lists the options.\n";

static void print_rates(Page *page, const json_t *job)
{
    const json_t *billing = json_object_get(page->report, "billing");
    const struct {
        const char *name;
        double amount, rate;
    } rows[] = {
        {"GPUs", json_number_at(job, "gpus"), json_number_at(billing, "gpu")},
        {"CPUs", json_number_at(job, "cpus"), json_number_at(billing, "cpu")},
        {"GB of memory", json_number_at(job, "memory_bytes") / GIB,
         json_number_at(billing, "memory_gb")},
    };
    Table *table =
        table_create((const char *[]){"RESERVES", ">AMOUNT", ">RATE", ">PER HOUR", NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (rows[i].amount > 0)
            table_add(table, (const char *[]){rows[i].name, page_figure(page, rows[i].amount),
                                              page_figure(page, rows[i].rate),
                                              page_figure(page, rows[i].amount * rows[i].rate)});
    table_finish(table);
    putchar('\n');
}

static void print_charge(Page *page, const json_t *job)
{
    const json_t *report = page->report;
    double scale = json_number_at(report, "usage_factor");
    int64_t tasks = json_count_at(job, "array_tasks");
    page_say("", "%s would be charged %s an hour%s, to account %s, for as long as it runs.",
             tasks > 1 ? "Each task" : "The job",
             page_figure(page, json_number_at(report, "cost_per_hour")),
             scale == 1 ? ""
                        : page_format(page, " (QoS %s counts use %g times)",
                                      json_text_at(job, "qos"), scale),
             json_text_at(job, "account"));
    if (json_is_null(json_object_get(report, "cost"))) {
        page_say("",
                 "It has no time limit; give --time to see the most that it could cost. Your "
                 "fair-share factor is %.3f.",
                 json_number_at(report, "factor"));
        return;
    }
    page_say("", "%s limit of %s, that comes to %s.",
             tasks > 1 ? page_format(page, "If all %" PRId64 " run to their", tasks)
                       : "If it runs to its",
             page_duration(page, json_duration_at(job, "time_limit_seconds")),
             page_figure(page, json_number_at(report, "cost")));
    page_say("",
             "Charged now, that would take your fair-share factor from %.3f to %.3f. A factor %s, "
             "and use counts half after %s.",
             json_number_at(report, "factor"), json_number_at(report, "factor_after"),
             story_describe_factors(report),
             page_duration(page, json_duration_at(report, "half_life_seconds")));
    if (json_number_at(report, "cost") > 0 &&
        json_number_at(report, "factor") - json_number_at(report, "factor_after") < 1e-9)
        page_say("", "The factor compares your use with others', so it moves only when your part "
                     "of the total, or your rank, does.");
}

bool command_cost(const Invocation *invocation, GError **error)
{
    char **argv = invocation->form.words - 1;
    g_auto(Batch) batch = {.options.submitter = COST};
    int first =
        job_options_read(&batch.options, FROM_COMMAND_LINE, (int)g_strv_length(argv), argv, error);
    if (first >= 0 && batch.options.value[OPT_HELP])
        return fputs(usage, stdout) >= 0;
    g_autoptr(json_t) report =
        first >= 0 && batch_read(&batch, argv, first, error) ? client_try(batch.job, error) : NULL;
    bool wants_json = invocation->json || batch.options.value[OPT_JSON];
    if (report && wants_json)
        print_json(report);
    if (!report || wants_json)
        return report;

    g_auto(Page) page = page_open(report);
    print_rates(&page, json_object_get(report, "job"));
    print_charge(&page, json_object_get(report, "job"));
    const json_t *forecast = json_object_get(report, "forecast");
    if (json_is_object(forecast))
        page_say("", "It would start %s.", story_describe_start(&page, forecast));
    return true;
}
