#include "analysis/analysis.h"

#include "analysis/demand.h"
#include "analysis/distribution.h"
#include "analysis/wait_factors.h"
#include "base/foreach.h"

#include <inttypes.h>

#define IN_SECONDS "_seconds"

static json_t *report_skips(const Skips *skips)
{
    json_t *lines = json_array();
    for (guint i = 0; i < skips->lines->len; i++)
        json_array_append_new(lines, json_integer(g_array_index(skips->lines, int64_t, i)));
    return json_pack("{so sI so so}", "reason", json_of_text(skips->reason), "count",
                     (json_int_t)skips->count, "lines", lines, "example",
                     json_of_text(skips->example));
}

json_t *analysis_of_reading(const Log *log)
{
    json_t *skipped = json_array();
    int64_t skipped_count = 0;
    FOR_EACH(const Skips, skips, log->skips) {
        json_array_append_new(skipped, report_skips(skips));
        skipped_count += skips->count;
    }
    json_t *notes = json_array();
    FOR_EACH(const char, note, log->notes)
        json_array_append_new(notes, json_of_text(note));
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
    return json_pack(
        "{so ss so sb so so sI sI sI sI so so sI sI sI}", "log", json_of_text(log->path), "format",
        log->format, "timezone", json_of_text(g_time_zone_get_identifier(log->zone)), "is_dated",
        log->origin != NOT_KNOWN, "first_submit_time",
        json_of_instant(first == NOT_KNOWN ? 0 : log_instant(log, first)), "last_submit_time",
        json_of_instant(last == NOT_KNOWN ? 0 : log_instant(log, last)), "rows_read",
        (json_int_t)log->rows, "steps", (json_int_t)log->steps, "rows_recovered",
        (json_int_t)log->recovered, "rows_skipped", (json_int_t)skipped_count, "skipped", skipped,
        "notes", notes, "jobs", (json_int_t)log_job_count(log), "jobs_never_started",
        (json_int_t)never_started, "jobs_running", (json_int_t)unfinished);
}

/* One way to divide the runs into numbered classes. */
typedef struct {
    const char *key;
    guint (*class_of)(const Log *log, const Run *run);
    char *(*label_of)(const Log *log, guint number);
} Breakdown;

static guint by_user(const Log *log, const Run *run)
{
    return run->user;
}

static guint by_group(const Log *log, const Run *run)
{
    return run->account;
}

static char *name_label(const Log *log, guint number)
{
    return g_strdup(log_name(log, number));
}

/* 0, 1, 2, 3-4, 5-8 and so on. */
static guint size_class(int64_t size)
{
    return size <= 1 ? size : 1 + g_bit_storage(size - 1);
}

static guint by_cpus(const Log *log, const Run *run)
{
    return size_class(run->cpus);
}

static guint by_gpus(const Log *log, const Run *run)
{
    return size_class(run->gpus);
}

static char *size_label(const Log *log, guint number)
{
    return number <= 2 ? g_strdup_printf("%u", number)
                       : g_strdup_printf("%lu-%lu", (1UL << (number - 2)) + 1, 1UL << (number - 1));
}

static char *cpus_label(const Log *log, guint number)
{
    return number ? size_label(log, number) : g_strdup("unknown");
}

static const Duration limit_classes[] = {15 * MINUTE, HOUR,    4 * HOUR, 12 * HOUR,
                                         DAY,         3 * DAY, 7 * DAY};

static guint by_limit(const Log *log, const Run *run)
{
    guint number = 0;
    while (number < G_N_ELEMENTS(limit_classes) &&
           (run->limit == NOT_KNOWN || run->limit * SECOND > limit_classes[number]))
        number++;
    return number + (run->limit == NOT_KNOWN);
}

static char *limit_label(const Log *log, guint number)
{
    guint count = G_N_ELEMENTS(limit_classes);
    g_autofree char *bound = duration_format(limit_classes[MIN(number, count - 1)]);
    return number > count ? g_strdup("none")
                          : g_strconcat(number < count ? "up to " : "over ", bound, NULL);
}

static guint by_hour(const Log *log, const Run *run)
{
    Seconds time = log_instant(log, run->submit) / SECOND;
    int interval = g_time_zone_find_interval(log->zone, G_TIME_TYPE_UNIVERSAL, time);
    Seconds offset = log->origin == NOT_KNOWN ? 0 : g_time_zone_get_offset(log->zone, interval);
    return (time + offset + 86400) % 86400 / 3600;
}

static char *hour_label(const Log *log, guint number)
{
    return g_strdup_printf("%02u", number);
}

static int by_total_wait(const json_t *a, const json_t *b)
{
    return COMPARE(json_number_at(b, "mean_seconds") * json_number_at(b, "jobs"),
                   json_number_at(a, "mean_seconds") * json_number_at(a, "jobs"));
}

static json_t *report_breakdown(const Log *log, const Breakdown *breakdown)
{
    g_autoptr(SampleGroups) groups = sample_groups_create();
    FOR_EACH_RUN(run, log)
        if (run_has_wait(run))
            sample_groups_add(groups, breakdown->class_of(log, run),
                              (double)(run->start - run->submit));
    json_t *rows = json_array();
    for (guint number = 0; number < groups->len; number++) {
        if (sample_groups_count(groups, number) == 0)
            continue;
        g_autofree char *label = breakdown->label_of(log, number);
        json_t *row = json_pack("{so}", "name", json_of_text(label));
        json_object_update_new(row, sample_groups_report(groups, number, IN_SECONDS));
        json_array_append_new(rows, row);
    }
    if (breakdown->label_of == name_label)
        json_sort(rows, by_total_wait);
    return rows;
}

static json_t *report_waits(const Log *log)
{
    static const Breakdown breakdowns[] = {
        {"by_user", by_user, name_label},         {"by_group", by_group, name_label},
        {"by_cpus", by_cpus, cpus_label},         {"by_gpus", by_gpus, size_label},
        {"by_time_limit", by_limit, limit_label}, {"by_hour", by_hour, hour_label},
    };
    g_autoptr(SampleGroups) all = sample_groups_create();
    FOR_EACH_RUN(run, log)
        if (run_has_wait(run))
            sample_groups_add(all, 0, (double)(run->start - run->submit));
    json_t *report = sample_groups_report(all, 0, IN_SECONDS);
    for (size_t i = 0; i < G_N_ELEMENTS(breakdowns); i++)
        json_object_set_new(report, breakdowns[i].key, report_breakdown(log, &breakdowns[i]));
    return report;
}

/* The fraction of its limit that each ended job ran for. */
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
    json_t *report = sample_groups_report(used, 0, "_fraction");
    json_object_update_new(report, json_pack("{so sI}", "jobs_by_tenth", tenths, "jobs_at_limit",
                                             (json_int_t)counts[TENTHS]));
    return report;
}

json_t *analysis_of_log(const Log *log, Progress *progress)
{
    json_t *report = analysis_of_reading(log);
    wait_factors_report(log, report, progress);
    json_object_update_new(
        report, json_pack("{so so so so}", "machine_cpus",
                          log->machine.cpus ? json_integer(log->machine.cpus) : json_null(),
                          "waits", report_waits(log), "time_limits", report_limits(log), "demand",
                          demand_report(log)));
    return report;
}
