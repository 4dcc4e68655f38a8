/* fatia cost - what a job would be charged, and what that would do to its user's factor. */
#include "base/size.h"
#include "client/why.h"
#include "cmd/fatia/commands.h"

#include <string.h>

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

static void add_rate(Output *out, Table *table, const char *tres, double amount, double rate,
                     bool is_counted)
{
    const char *price = output_number(out, amount * rate);
    TABLE_ADD(table, name_tres(out, tres), output_number(out, amount), output_number(out, rate),
              is_counted ? price : output_format(out, "(%s)", price));
}

/* A cluster's report has Slurm's `rates`. A server's has only the policy's "billing". */
static void print_rates(Output *out, const json_t *job, const json_t *rates)
{
    const json_t *billing = json_object_get(out->report, "billing");
    Table *table = TEXT_TABLE("RESERVES", ">AMOUNT", ">RATE", ">PER HOUR");
    bool counts_all = true;
    FOR_EACH_JSON(row, rates) {
        counts_all &= json_true_at(row, "counted");
        add_rate(out, table, json_text_at(row, "tres"), json_number_at(row, "amount"),
                 json_number_at(row, "rate"), json_true_at(row, "counted"));
    }
    const struct {
        const char *tres, *rate;
        double amount;
    } own[] = {{"gres/gpu", "gpu", json_number_at(job, "gpus")},
               {"cpu", "cpu", json_number_at(job, "cpus")},
               {"mem", "memory_gb", json_number_at(job, "memory_bytes") / GIB}};
    for (size_t i = 0; !rates && i < G_N_ELEMENTS(own); i++)
        if (own[i].amount > 0)
            add_rate(out, table, own[i].tres, own[i].amount, json_number_at(billing, own[i].rate),
                     true);
    table_finish(table);
    putchar('\n');
    if (rates)
        print_filled(out, out->report,
                     "These are the rates of partition {job.partition}, on {node}.");
    if (!counts_all)
        print_text("Slurm bills only the most expensive resource of a node, so the amounts in "
                   "brackets are not charged.");
}

static void print_factor_change(Output *out, const json_t *report)
{
    double before = json_number_at(report, "factor");
    double after = json_number_at(report, "factor_after");
    print_text("Charged now, that would take your fair-share factor from %.3f to %.3f. %s Past use "
               "counts half as much after %s.",
               before, after, why_explain_factor(report),
               output_duration(out, json_duration_at(report, "half_life_seconds")));
    if (json_number_at(report, "cost") > 0 && before - after < 1e-9)
        print_text("The factor compares your use with others', so it moves only when your part of "
                   "the total, or your rank, does.");
}

static void print_cost(Output *out, const CommandRequest *command)
{
    const json_t *report = out->report;
    const json_t *job = json_object_get(report, "job");
    bool is_array = json_count_at(job, "array_tasks") > 1;
    bool has_factor = json_is_number(json_object_get(report, "factor"));
    bool has_limit = !json_is_null(json_object_get(report, "cost"));
    print_rates(out, job, json_object_get(report, "rates"));
    const char *scaled =
        output_fill(out, report, " (QoS {job.qos} counts use {usage_factor:%g} times)");
    print_text("%s would be charged %s an hour%s, to account %s, for as long as it runs.",
               is_array ? "Each task" : "The job",
               output_number(out, json_number_at(report, "cost_per_hour")),
               json_number_at(report, "usage_factor") == 1 ? "" : scaled,
               json_text_at(job, "account"));
    if (!has_limit)
        print_text("It has no time limit; give --time to see the most that it could cost.");
    else if (is_array)
        print_filled(out, report,
                     "If all {job.array_tasks} run to their limit of "
                     "{job.time_limit_seconds:duration}, that comes to {cost:number}.");
    else
        print_filled(out, report,
                     "If it runs to its limit of {job.time_limit_seconds:duration}, that comes to "
                     "{cost:number}.");
    if (has_factor && has_limit)
        print_factor_change(out, report);
    else if (has_factor)
        print_filled(out, report, "Your fair-share factor is {factor:factor}.");
    why_print_start(out);
}

bool command_cost(const Invocation *invocation, GError **error)
{
    return dry_run(invocation, MESSAGE_DRY_RUN, print_cost, error);
}
