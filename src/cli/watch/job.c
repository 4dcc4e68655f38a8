/* fatia job - what a job asked for, against what it used. */
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/watch/spark.h"
#include "model/use.h"

#include <inttypes.h>
#include <stdio.h>

enum { CHART_WIDTH = 28 };

#define UNKNOWN "unknown"

/* A `top` of 0 stands for its own highest value. */
static const char *chart(Page *page, const json_t *owner, const char *key, double top)
{
    const json_t *values =
        json_object_get(json_object_get(json_object_get(owner, "samples"), key), "values");
    return spark_line(page, values, top > 0 ? top : spark_highest(values), CHART_WIDTH);
}

static const char *size_at(Page *page, const json_t *object, const char *key, const char *suffix)
{
    double bytes = json_figure_at(object, key);
    return isnan(bytes) ? UNKNOWN
                        : page_format(page, "%s%s", phrase_size(page->phrases, bytes), suffix);
}

static void add_row(Page *page, Table *table, const char *name, const char *asked, const char *used,
                    double fraction, const char *course)
{
    table_add(table,
              (const char *[]){name, asked, used,
                               isfinite(fraction) ? phrase_percent(page->phrases, fraction) : NULL,
                               course});
}

static void add_gpu(Page *page, Table *table, const json_t *gpu)
{
    double utilisation = json_figure_at(gpu, "utilisation");
    double watt_hours = json_figure_at(gpu, "energy_joules") / 3600;
    add_row(page, table,
            json_is_null(json_object_get(gpu, "index"))
                ? "GPU"
                : page_format(page, "GPU %" PRId64, json_count_at(gpu, "index")),
            "1", isnan(utilisation) ? UNKNOWN : page_format(page, "%.2f busy", utilisation),
            utilisation, chart(page, gpu, "utilisation", 1));
    add_row(page, table, "  memory", NULL, size_at(page, gpu, "max_memory_bytes", " at most"), NAN,
            chart(page, gpu, "memory_bytes", 0));
    add_row(page, table, "  energy", NULL,
            isnan(watt_hours)    ? UNKNOWN
            : watt_hours >= 1000 ? page_format(page, "%.1f kWh", watt_hours / 1000)
                                 : page_format(page, "%.3g Wh", watt_hours),
            NAN, chart(page, gpu, "watts", 0));
}

static void print_use(Page *page, const json_t *job)
{
    const json_t *report = page->report;
    Duration limit = json_duration_at(job, "time_limit_seconds");
    Duration elapsed = json_duration_at(report, "elapsed_seconds");
    double spent = limit == UNLIMITED ? NAN : (double)elapsed / (double)limit;
    double cpus = json_number_at(job, "cpus");
    double busy =
        json_figure_at(report, "cpu_seconds") / json_figure_at(report, "measured_seconds");
    double memory = json_number_at(job, "memory_bytes");

    Table *table =
        table_create((const char *[]){" ", ">ASKED", "USED", "> ", "OVER ITS RUN", NULL});
    add_row(page, table, "Time", page_duration(page, limit), page_duration(page, elapsed), spent,
            spark_bar(page, spent, CHART_WIDTH));
    add_row(page, table, "CPUs", page_figure(page, cpus),
            isnan(busy) ? UNKNOWN : page_format(page, "%.2f busy", busy), busy / cpus,
            chart(page, report, "cpus", cpus));
    add_row(page, table, "Memory", phrase_size(page->phrases, memory),
            size_at(page, report, "max_memory_bytes", " at most"),
            json_figure_at(report, "max_memory_bytes") / memory,
            chart(page, report, "memory_bytes", memory));
    FOR_EACH_JSON(gpu, json_object_get(report, "gpus"))
        add_gpu(page, table, gpu);
    add_row(page, table, "Disk read", NULL, size_at(page, report, "read_bytes", ""), NAN,
            chart(page, report, "read_bytes_per_second", 0));
    add_row(page, table, "Disk written", NULL, size_at(page, report, "written_bytes", ""), NAN,
            chart(page, report, "written_bytes_per_second", 0));
    putchar('\n');
    table_finish(table);
}

void tell_job_use(Page *page, const Form *form)
{
    const json_t *job = json_object_get(page->report, "job");
    const char *label = json_text_at(job, "label");
    Instant start = json_instant_at(job, "start_time");
    Instant end = json_instant_at(job, "end_time");
    page_say("", "Job %s (%s), of %s in %s: %s.", label, json_text_at(job, "name"),
             json_text_at(job, "user"), json_text_at(job, "account"), json_text_at(job, "state"));
    if (!start) {
        page_say("", "It asked for %s, and %s; see 'fatia why %s'.", page_resources(page, job),
                 end ? "never started" : "has not started", form->words[0]);
        return;
    }
    page_say(
        "", "It waited %s, %s, and %s %s points.",
        page_duration(page, start - json_instant_at(job, "submit_time")),
        end ? page_format(page, "ran from %s to %s", page_time(page, start), page_time(page, end))
            : page_format(page, "has run since %s", page_time(page, start)),
        end ? "cost" : "has cost", page_figure(page, json_number_at(page->report, "charge")));
    if (json_count_at(page->report, "array_size") > 1 && !g_str_equal(label, form->words[0]))
        page_say("", "It is one of %" PRId64 " tasks; name another as it is named here.",
                 json_count_at(page->report, "array_size"));
    print_use(page, job);
    FOR_EACH_JSON(advice, json_object_get(page->report, "advice")) {
        fputs(advice_index ? "" : end ? "\nNext time:\n" : "\nSo far:\n", stdout);
        page_say("  - ", "%s", json_text_at(advice, "text"));
    }
}
