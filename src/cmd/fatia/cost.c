/* fatia cost - what a job would be charged, and what that would do to its user's factor. */
#include "base/size.h"
#include "base/table.h"
#include "base/text.h"
#include "client/client.h"
#include "client/why.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/dry_run.h"
#include "cmd/fatia/help.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_rates(Output *out, const json_t *job)
{
    const json_t *billing = json_object_get(out->report, "billing");
    const struct {
        const char *name;
        double amount, rate;
    } rows[] = {
        {"GPUs", json_number_at(job, "gpus"), json_number_at(billing, "gpu")},
        {"CPUs", json_number_at(job, "cpus"), json_number_at(billing, "cpu")},
        {"GB of memory", json_number_at(job, "memory_bytes") / GIB,
         json_number_at(billing, "memory_gb")},
    };
    Table *table = TEXT_TABLE("RESERVES", ">AMOUNT", ">RATE", ">PER HOUR");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (rows[i].amount > 0)
            TABLE_ADD(table, rows[i].name, output_number(out, rows[i].amount),
                      output_number(out, rows[i].rate),
                      output_number(out, rows[i].amount * rows[i].rate));
    table_finish(table);
    putchar('\n');
}

static const char *name_tres(Output *out, const char *tres)
{
    static const char *const names[][2] = {
        {"cpu", "CPUs"}, {"mem", "GB of memory"}, {"gres/gpu", "GPUs"}, {"node", "Nodes"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(tres, names[i][0]))
            return names[i][1];
    if (g_str_has_prefix(tres, "gres/gpu:"))
        return output_format(out, "GPUs of type %s", strchr(tres, ':') + 1);
    return tres;
}

static void print_slurms_rates(Output *out)
{
    bool counts_all = true;
    Table *table = TEXT_TABLE("RESERVES", ">AMOUNT", ">RATE", ">PER HOUR");
    FOR_EACH_JSON(row, json_object_get(out->report, "rates")) {
        double amount = json_number_at(row, "amount");
        double rate = json_number_at(row, "rate");
        const char *price = output_number(out, amount * rate);
        bool is_counted = json_is_true(json_object_get(row, "counted"));
        counts_all &= is_counted;
        TABLE_ADD(table, name_tres(out, json_text_at(row, "tres")), output_number(out, amount),
                  output_number(out, rate), is_counted ? price : output_format(out, "(%s)", price));
    }
    table_finish(table);
    putchar('\n');
    output_print("", "These are the rates of partition %s, on %s.%s",
                 json_text_at(json_object_get(out->report, "job"), "partition"),
                 json_text_at(out->report, "node"),
                 counts_all ? ""
                            : " Slurm bills only the dearest resource of a node, so the amounts in "
                              "brackets are not charged.");
}

static void print_charge(Output *out, const json_t *job)
{
    const json_t *report = out->report;
    double scale = json_number_at(report, "usage_factor");
    int64_t tasks = json_count_at(job, "array_tasks");
    bool has_factor = json_is_number(json_object_get(report, "factor"));
    output_print("", "%s would be charged %s an hour%s, to account %s, for as long as it runs.",
                 tasks > 1 ? "Each task" : "The job",
                 output_number(out, json_number_at(report, "cost_per_hour")),
                 scale == 1 ? ""
                            : output_format(out, " (QoS %s counts use %g times)",
                                            json_text_at(job, "qos"), scale),
                 json_text_at(job, "account"));
    if (json_is_null(json_object_get(report, "cost"))) {
        output_print("", "It has no time limit; give --time to see the most that it could cost.%s",
                     has_factor ? output_format(out, " Your fair-share factor is %.3f.",
                                                json_number_at(report, "factor"))
                                : "");
        return;
    }
    output_print("", "%s limit of %s, that comes to %s.",
                 tasks > 1 ? output_format(out, "If all %" PRId64 " run to their", tasks)
                           : "If it runs to its",
                 output_duration(out, json_duration_at(job, "time_limit_seconds")),
                 output_number(out, json_number_at(report, "cost")));
    if (!has_factor)
        return;
    output_print(
        "",
        "Charged now, that would take your fair-share factor from %.3f to %.3f. %s Use counts "
        "half after %s.",
        json_number_at(report, "factor"), json_number_at(report, "factor_after"),
        why_explain_factor(report),
        output_duration(out, json_duration_at(report, "half_life_seconds")));
    if (json_number_at(report, "cost") > 0 &&
        json_number_at(report, "factor") - json_number_at(report, "factor_after") < 1e-9)
        output_print("",
                     "The factor compares your use with others', so it moves only when your part "
                     "of the total, or your rank, does.");
}

bool command_cost(const Invocation *invocation, GError **error)
{
    char **argv = invocation->command.args - 1;
    g_auto(Batch) batch = {0};
    int first = draft_read_options(&batch, argv, error);
    if (first >= 0 && batch.options.value[OPT_HELP]) {
        help_print(stdout, (char *[]){invocation->command.name, NULL});
        return true;
    }
    g_autoptr(json_t) report =
        first >= 0 ? draft_ask(&batch, argv, first, MESSAGE_DRY_RUN, error) : NULL;
    bool wants_json = invocation->json || batch.options.value[OPT_JSON];
    if (report && wants_json)
        print_json(report);
    if (!report || wants_json)
        return report;

    g_auto(Output) out = output_open(report);
    if (json_object_get(report, "rates"))
        print_slurms_rates(&out);
    else
        print_rates(&out, json_object_get(report, "job"));
    print_charge(&out, json_object_get(report, "job"));
    why_print_start(&out);
    return true;
}
