/* fatia job - what a job asked for, against what it used. */
#include "cmd/fatia/commands.h"
#include "model/resource_use.h"

enum { CHART_WIDTH = 28 };

#define UNKNOWN "unknown"

/* Returns a chart of one series of samples. If `top` is 0, the highest sample fills a character. */
static const char *chart(Output *out, const json_t *owner, const char *key, double top)
{
    const json_t *values = json_find(owner, output_format(out, "samples.%s.values", key));
    if (top <= 0)
        FOR_EACH_JSON(value, values)
            top = fmax(top, json_number_value(value));
    return spark_line(out, values, top, CHART_WIDTH);
}

static const char *size_at(Output *out, const json_t *object, const char *key, const char *suffix)
{
    double bytes = json_number_or_nan_at(object, key);
    return isnan(bytes) ? UNKNOWN
                        : output_format(out, "%s%s", pool_size(out->strings, bytes), suffix);
}

static void add_row(Output *out, Table *table, const char *name, const char *requested,
                    const char *used, double fraction, const char *history)
{
    TABLE_ADD(table, name, requested, used,
              isfinite(fraction) ? pool_percent(out->strings, fraction) : NULL, history);
}

static void add_gpu(Output *out, Table *table, const json_t *gpu)
{
    double utilisation = json_number_or_nan_at(gpu, "utilisation");
    double watt_hours = json_number_or_nan_at(gpu, "energy_joules") / 3600;
    add_row(
        out, table,
        output_fill(out, gpu, json_is_null(json_object_get(gpu, "index")) ? "GPU" : "GPU {index}"),
        "1", isnan(utilisation) ? UNKNOWN : output_format(out, "%.2f busy", utilisation),
        utilisation, chart(out, gpu, "utilisation", 1));
    add_row(out, table, "  memory", NULL, size_at(out, gpu, "max_memory_bytes", " at most"), NAN,
            chart(out, gpu, "memory_bytes", 0));
    const char *energy = watt_hours >= 1000 ? output_format(out, "%.1f kWh", watt_hours / 1000)
                                            : output_format(out, "%.3g Wh", watt_hours);
    add_row(out, table, "  energy", NULL, isnan(watt_hours) ? UNKNOWN : energy, NAN,
            chart(out, gpu, "watts", 0));
}

static void print_use(Output *out, const json_t *job)
{
    const json_t *report = out->report;
    Duration limit = json_duration_at(job, "time_limit_seconds");
    Duration elapsed = json_duration_at(report, "elapsed_seconds");
    double time_used = limit == UNLIMITED ? NAN : (double)elapsed / (double)limit;
    double cpus = json_number_at(job, "cpus");
    double busy = json_number_or_nan_at(report, "cpu_seconds") /
                  json_number_or_nan_at(report, "measured_seconds");
    double memory = json_number_at(job, "memory_bytes");

    Table *table = TEXT_TABLE(" ", ">ASKED", "USED", "> ", "OVER ITS RUN");
    add_row(out, table, "Time", output_duration(out, limit), output_duration(out, elapsed),
            time_used, spark_bar(out, time_used, CHART_WIDTH));
    add_row(out, table, "CPUs", output_number(out, cpus),
            isnan(busy) ? UNKNOWN : output_format(out, "%.2f busy", busy), busy / cpus,
            chart(out, report, "cpus", cpus));
    add_row(out, table, "Memory", pool_size(out->strings, memory),
            size_at(out, report, "max_memory_bytes", " at most"),
            json_number_or_nan_at(report, "max_memory_bytes") / memory,
            chart(out, report, "memory_bytes", memory));
    FOR_EACH_JSON(gpu, json_object_get(report, "gpus"))
        add_gpu(out, table, gpu);
    add_row(out, table, "Disk read", NULL, size_at(out, report, "read_bytes", ""), NAN,
            chart(out, report, "read_bytes_per_second", 0));
    add_row(out, table, "Disk written", NULL, size_at(out, report, "written_bytes", ""), NAN,
            chart(out, report, "written_bytes_per_second", 0));
    putchar('\n');
    table_finish(table);
}

void print_job_use(Output *out, const CommandRequest *command)
{
    const json_t *job = json_object_get(out->report, "job");
    const char *label = json_text_at(job, "label");
    Instant start = json_instant_at(job, "start_time");
    Instant end = json_instant_at(job, "end_time");
    print_filled(out, job, "Job {label} ({name}), of {user} in {account}: {state}.");
    if (!start) {
        print_text("It asked for %s, and %s; see 'fatia why %s'.", output_resources(out, job),
                   end ? "never started" : "has not started", command->args[0]);
        return;
    }
    const char *run = end ? "ran from {start_time:time} to {end_time:time}, and cost"
                          : "has run since {start_time:time}, and has cost";
    print_text("It waited %s, %s %s points.",
               output_duration(out, start - json_instant_at(job, "submit_time")),
               output_fill(out, job, run),
               output_number(out, json_number_at(out->report, "charge")));
    if (json_count_at(out->report, "array_size") > 1 && !g_str_equal(label, command->args[0]))
        print_filled(out, out->report,
                     "It is one of {array_size} tasks. For another, give an id like {job.label}.");
    print_use(out, job);
    FOR_EACH_JSON(advice, json_object_get(out->report, "advice")) {
        if (advice_index == 0)
            puts(end ? "\nNext time:" : "\nSo far:");
        output_print("  - ", "%s", json_text_at(advice, "text"));
    }
}
