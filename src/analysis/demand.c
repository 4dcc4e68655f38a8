#include "analysis/demand.h"

#include "base/sort.h"

enum { MAX_PEAKS = 5 };

Curve curve_over(Seconds from, Seconds until)
{
    return (Curve){from, (until - from) / CURVE_SLICES + 1};
}

void curve_add(Curve *curve, Seconds from, Seconds until, double amount)
{
    for (int sign = 1; sign >= -1; sign -= 2) {
        Seconds edge =
            CLAMP((sign > 0 ? from : until) - curve->from, 0, CURVE_SLICES * curve->step - 1);
        Seconds slice = edge / curve->step;
        curve->partial[slice] += sign * amount * (double)((slice + 1) * curve->step - edge);
        curve->change[slice + 1] += sign * amount;
    }
}

json_t *curve_to_json(const Curve *curve, const Log *log)
{
    json_t *values = json_array();
    double level = 0;
    for (int i = 0; i < CURVE_SLICES; i++) {
        level += curve->change[i];
        json_array_append_new(values, json_real(level + curve->partial[i] / (double)curve->step));
    }
    return JSON_OF({"start_time", json_of_instant(log_instant(log, curve->from))},
                   {"step_seconds", json_integer(curve->step)}, {"values", values});
}

Resource demand_resource(const Log *log)
{
    FOR_EACH_RUN(run, log)
        if (run->gpus > 0)
            return RESOURCE_GPUS;
    return RESOURCE_CPUS;
}

/* A run from its submission until its end, or until the end of the log. */
typedef struct {
    const Run *run;
    Seconds started, left;
    int64_t amount;
} JobSpan;

static GArray *list_spans(const Log *log, Resource resource, Seconds *last)
{
    *last = 0;
    FOR_EACH_RUN(run, log)
        *last = MAX(*last, MAX(MAX(run->submit, run->end),
                               run->start == NOT_KNOWN ? 0 : run->start + MAX(run->length, 0)));
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(JobSpan));
    FOR_EACH_RUN(run, log) {
        Seconds left = run->end == NOT_KNOWN && run->state < JOB_COMPLETED ? *last : run->end;
        JobSpan span = {run, run->start == NOT_KNOWN ? left : run->start, left,
                        run->count * (resource == RESOURCE_GPUS ? run->gpus : run->cpus)};
        if (run->submit != NOT_KNOWN && left > run->submit && span.amount > 0)
            g_array_append_val(spans, span);
    }
    return spans;
}

/* Returns the demand after each change, as SortItems by time. */
static GArray *list_levels(const GArray *spans)
{
    GArray *levels = g_array_sized_new(FALSE, FALSE, sizeof(SortItem), 2 * spans->len);
    for (guint i = 0; i < 2 * spans->len; i++) { /* At the same time, ends come first. */
        const JobSpan *span = &g_array_index(spans, JobSpan, i % spans->len);
        SortItem edge = i < spans->len ? (SortItem){span->left, -span->amount}
                                       : (SortItem){span->run->submit, span->amount};
        g_array_append_val(levels, edge);
    }
    sort_items((SortItem *)levels->data, levels->len);
    for (guint i = 1; i < levels->len; i++)
        g_array_index(levels, SortItem, i).value += g_array_index(levels, SortItem, i - 1).value;
    return levels;
}

static json_t *report_peak(const Log *log, const GArray *spans, Seconds time)
{
    g_autofree int64_t *by_user = g_new0(int64_t, log->names->len);
    int64_t running = 0;
    int64_t queued = 0;
    int64_t queued_jobs = 0;
    Name top = 0;
    FOR_EACH_ELEMENT(const JobSpan, span, spans) {
        if (time < span->run->submit || time >= span->left)
            continue;
        *(time < span->started ? &queued : &running) += span->amount;
        queued_jobs += time < span->started ? span->run->count : 0;
        by_user[span->run->user] += span->amount;
        if (by_user[span->run->user] > by_user[top])
            top = span->run->user;
    }
    return JSON_OF(
        {"time", json_of_instant(log_instant(log, time))}, {"running", json_integer(running)},
        {"queued", json_integer(queued)}, {"queued_jobs", json_integer(queued_jobs)},
        {"top_user", json_of_text(log_name(log, top))},
        {"top_user_fraction", json_real((double)by_user[top] / (double)MAX(running + queued, 1))});
}

/* After each peak, it ignores the time around it: a day, and as long as demand is over half. */
static json_t *report_peaks(const Log *log, const GArray *spans)
{
    g_autoptr(GArray) levels = list_levels(spans);
    SortItem *all = (SortItem *)levels->data;
    json_t *peaks = json_array();
    for (int count = 0; count < MAX_PEAKS && levels->len > 0; count++) {
        guint top = 0;
        for (guint i = 0; i < levels->len; i++)
            if (all[i].value > all[top].value)
                top = i;
        SortItem peak = all[top];
        if (peak.value <= 0)
            break;
        json_array_append_new(peaks, report_peak(log, spans, peak.key));
        for (int way = -1; way <= 1; way += 2)
            for (guint i = top + (way > 0); i < levels->len && (2 * all[i].value > peak.value ||
                                                                ABS(all[i].key - peak.key) < 86400);
                 i += way)
                all[i].value = 0;
    }
    return peaks;
}

json_t *demand_report(const Log *log)
{
    Resource resource = demand_resource(log);
    Seconds last = 0;
    g_autoptr(GArray) spans = list_spans(log, resource, &last);
    if (spans->len == 0)
        return json_null();
    Seconds first = g_array_index(spans, JobSpan, 0).run->submit;
    Curve running = curve_over(first, last);
    Curve queued = curve_over(first, last);
    FOR_EACH_ELEMENT(const JobSpan, span, spans) {
        curve_add(&queued, span->run->submit, span->started, (double)span->amount);
        curve_add(&running, span->started, span->left, (double)span->amount);
    }
    return JSON_OF({"resource", json_string(resource_key(resource))},
                   {"running", curve_to_json(&running, log)},
                   {"queued", curve_to_json(&queued, log)}, {"peaks", report_peaks(log, spans)});
}
