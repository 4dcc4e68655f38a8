#include "analysis/analysis.h"

#include "analysis/demand.h"
#include "analysis/statistics.h"

json_t *analysis_of_reading(const Log *log)
{
    json_t *skipped = json_array();
    int64_t skipped_count = 0;
    FOR_EACH(const Skips, skips, log->skips) {
        json_t *lines = json_array();
        FOR_EACH_ELEMENT(const int64_t, line, skips->lines)
            json_array_append_new(lines, json_integer(*line));
        json_array_append_new(skipped,
                              JSON_OF({"reason", json_of_text(skips->reason)},
                                      {"count", json_integer(skips->count)}, {"lines", lines},
                                      {"example", json_of_text(skips->example)}));
        skipped_count += skips->count;
    }
    Seconds first = NOT_KNOWN;
    Seconds last = NOT_KNOWN;
    int64_t never_started = 0;
    int64_t unfinished = 0;
    FOR_EACH_RUN(run, log) {
        if (first == NOT_KNOWN)
            first = run->submit;
        last = run->submit;
        never_started += run->length == NOT_KNOWN && run->start == NOT_KNOWN ? run->count : 0;
        unfinished += run->state == JOB_RUNNING;
    }
    return JSON_OF(
        {"log", json_of_text(log->path)}, {"format", json_string(log->format)},
        {"timezone", json_of_text(g_time_zone_get_identifier(log->zone))},
        {"is_dated", json_boolean(log->origin != NOT_KNOWN)},
        {"first_submit_time", json_of_instant(first == NOT_KNOWN ? 0 : log_instant(log, first))},
        {"last_submit_time", json_of_instant(last == NOT_KNOWN ? 0 : log_instant(log, last))},
        {"rows_read", json_integer(log->rows)}, {"steps", json_integer(log->steps)},
        {"rows_recovered", json_integer(log->recovered)},
        {"rows_skipped", json_integer(skipped_count)}, {"skipped", skipped},
        {"notes", json_of_names(log->notes)}, {"jobs", json_integer(log_job_count(log))},
        {"jobs_never_started", json_integer(never_started)},
        {"jobs_running", json_integer(unfinished)});
}

/* Each of these divides the runs into numbered classes. */
typedef enum { BY_USER, BY_GROUP, BY_CPUS, BY_GPUS, BY_LIMIT, BY_HOUR, BREAKDOWN_COUNT } Breakdown;

/* The classes are 0, 1, 2, 3-4, 5-8 and so on. */
static guint size_class(int64_t size)
{
    return size <= 1 ? size : 1 + g_bit_storage(size - 1);
}

static const Duration limit_classes[] = {15 * MINUTE, HOUR,    4 * HOUR, 12 * HOUR,
                                         DAY,         3 * DAY, 7 * DAY};

static guint limit_class(const Run *run)
{
    guint number = 0;
    while (number < G_N_ELEMENTS(limit_classes) &&
           (run->limit == NOT_KNOWN || run->limit * SECOND > limit_classes[number]))
        number++;
    return number + (run->limit == NOT_KNOWN);
}

static guint submit_hour(const Log *log, const Run *run)
{
    Seconds time = log_instant(log, run->submit) / SECOND;
    int interval = g_time_zone_find_interval(log->zone, G_TIME_TYPE_UNIVERSAL, time);
    Seconds offset = log->origin == NOT_KNOWN ? 0 : g_time_zone_get_offset(log->zone, interval);
    return (time + offset + 86400) % 86400 / 3600;
}

static guint class_of(const Log *log, const Run *run, Breakdown by)
{
    switch (by) {
    case BY_USER:
        return run->user;
    case BY_GROUP:
        return run->account;
    case BY_CPUS:
        return size_class(run->cpus);
    case BY_GPUS:
        return size_class(run->gpus);
    case BY_LIMIT:
        return limit_class(run);
    default:
        return submit_hour(log, run);
    }
}

static char *class_label(const Log *log, guint number, Breakdown by)
{
    if (by == BY_USER || by == BY_GROUP)
        return g_strdup(log_name(log, number));
    if (by == BY_HOUR)
        return g_strdup_printf("%02u", number);
    if (by == BY_LIMIT) {
        guint count = G_N_ELEMENTS(limit_classes);
        g_autofree char *bound = duration_format(limit_classes[MIN(number, count - 1)]);
        return number > count ? g_strdup("none")
                              : g_strconcat(number < count ? "up to " : "over ", bound, NULL);
    }
    if (by == BY_CPUS && number == 0)
        return g_strdup("unknown");
    return number <= 2 ? g_strdup_printf("%u", number)
                       : g_strdup_printf("%lu-%lu", (1UL << (number - 2)) + 1, 1UL << (number - 1));
}

static int by_total_wait(const json_t *a, const json_t *b)
{
    return COMPARE(json_number_at(b, "mean_seconds") * json_number_at(b, "jobs"),
                   json_number_at(a, "mean_seconds") * json_number_at(a, "jobs"));
}

static json_t *report_breakdown(const Log *log, Breakdown by)
{
    g_autoptr(SampleGroups) groups = sample_groups_create();
    FOR_EACH_RUN(run, log)
        if (run_has_wait(run))
            sample_groups_add(groups, class_of(log, run, by), (double)(run->start - run->submit));
    json_t *rows = json_array();
    for (guint number = 0; number < groups->len; number++) {
        if (sample_groups_count(groups, number) == 0)
            continue;
        g_autofree char *label = class_label(log, number, by);
        json_t *row = JSON_OF({"name", json_of_text(label)});
        json_object_update_new(row, sample_groups_report(groups, number, "_seconds"));
        json_array_append_new(rows, row);
    }
    if (by == BY_USER || by == BY_GROUP)
        json_sort(rows, by_total_wait);
    return rows;
}

static json_t *report_waits(const Log *log)
{
    static const char *const keys[BREAKDOWN_COUNT] = {"by_user", "by_group",      "by_cpus",
                                                      "by_gpus", "by_time_limit", "by_hour"};
    g_autoptr(SampleGroups) all = sample_groups_create();
    FOR_EACH_RUN(run, log)
        if (run_has_wait(run))
            sample_groups_add(all, 0, (double)(run->start - run->submit));
    json_t *report = sample_groups_report(all, 0, "_seconds");
    for (Breakdown by = 0; by < BREAKDOWN_COUNT; by++)
        json_object_set_new(report, keys[by], report_breakdown(log, by));
    return report;
}

/* Reports the fraction of its limit for which each ended job ran. */
static json_t *report_limits(const Log *log)
{
    enum { TENTHS = 10 };
    int64_t counts[TENTHS + 1] = {0};
    g_autoptr(SampleGroups) used = sample_groups_create();
    FOR_EACH_RUN(run, log) {
        if (run->limit <= 0 || run->length < 0 || run->state == JOB_RUNNING)
            continue;
        sample_groups_add(used, 0, (double)run->length / (double)run->limit);
        counts[MIN(run->length * TENTHS / run->limit, TENTHS)]++;
    }
    json_t *tenths = json_array();
    for (int i = 0; i < TENTHS; i++)
        json_array_append_new(tenths, json_integer(counts[i]));
    return JSON_SET(sample_groups_report(used, 0, "_fraction"), {"jobs_by_tenth", tenths},
                    {"jobs_at_limit", json_integer(counts[TENTHS])});
}

json_t *analysis_of_log(const Log *log, Progress *progress)
{
    json_t *report = analysis_of_reading(log);
    wait_factors_report(log, report, progress);
    return JSON_SET(
        report, {"machine_cpus", log->machine.cpus ? json_integer(log->machine.cpus) : json_null()},
        {"waits", report_waits(log)}, {"time_limits", report_limits(log)},
        {"demand", demand_report(log)});
}
