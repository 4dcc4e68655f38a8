/* fatia quota - GPU-hours used, held and left. */
#include "cmd/fatia/commands.h"

const char *quota_describe(Output *out, const json_t *quota)
{
    if (json_is_null(json_object_get(quota, "limit_gpu_hours")))
        return NULL;
    return output_fill(
        out, quota,
        "{available_gpu_hours:number} of {limit_gpu_hours:number} GPU-hours left: "
        "{used_gpu_hours:number} used, and {held_gpu_hours:number} held by running jobs");
}

static const char *describe_rule(const json_t *billing)
{
    if (json_is_at(billing, "rule", "MAX_TRES"))
        return " A job pays only for the most expensive of its GPUs, CPUs and memory.";
    if (json_is_at(billing, "rule", "MAX_TRES_GRES"))
        return " A job pays for its GPUs, and for the more expensive of its CPUs and memory.";
    return "";
}

void print_quota(Output *out, const CommandRequest *command)
{
    const json_t *quota = out->report;
    const char *who = json_is_at(quota, "user", out->reader) ? "You have" : "{user} has";
    const char *state = quota_describe(out, quota);
    print_text("%s %s.", output_fill(out, quota, who),
               state ? state : "no quota; use only lowers the fair-share factor");
    const json_t *billing = json_object_get(quota, "billing");
    double gpu = json_number_at(billing, "gpu");
    if (state && gpu > 0 && !g_str_equal(command->name, "quota add"))
        print_text(
            "An hour costs 1 for a GPU, %.3g for a CPU and %.3g for a GB of memory.%s%s A running "
            "job holds its whole time limit, and gives back what it does not use.",
            json_number_at(billing, "cpu") / gpu, json_number_at(billing, "memory_gb") / gpu,
            describe_rule(billing),
            json_object_get(quota, "rates_differ")
                ? " Some partitions or types of GPU have other rates, which 'fatia cost' shows."
                : "");
}

void print_quotas(Output *out, const CommandRequest *command)
{
    static const JsonColumn columns[] = {
        {"USER", "user"},
        {">GPU-HOURS", "limit_gpu_hours:number"},
        {">USED", "used_gpu_hours:number"},
        {">HELD", "held_gpu_hours:number"},
        {">LEFT", "available_gpu_hours:number"},
        {0},
    };
    json_table_print(out, columns, json_object_get(out->report, "quotas"),
                     "There are no quotas to show.");
}
