#include "analysis/demand.h"

#include "base/sort.h"

enum { SLICES = 240, MAX_PEAKS = 5 };

struct Curve {
    Seconds from, step;
    double partial[SLICES];    /* amount-seconds of spells that begin or end within the slice */
    double change[SLICES + 1]; /* of the amount of those that fill it */
};

Curve *curve_create(Seconds from, Seconds until)
{
    Curve *curve = g_new0(Curve, 1);
    curve->from = from;
    curve->step = (until - from) / SLICES + 1;
    return curve;
}

void curve_add(Curve *curve, Seconds from, Seconds until, double amount)
{
    for (int sign = 1; sign >= -1; sign -= 2) {
        Seconds edge = CLAMP((sign > 0 ? from : until) - curve->from, 0, SLICES * curve->step - 1);
        Seconds slice = edge / curve->step;
        curve->partial[slice] += sign * amount * (double)((slice + 1) * curve->step - edge);
        curve->change[slice + 1] += sign * amount;
    }
}

json_t *curve_finish(Curve *curve, const Log *log)
{
    g_autofree Curve *owned = curve;
    json_t *values = json_array();
    double level = 0;
    for (int slice = 0; slice < SLICES; slice++) {
        level += owned->change[slice];
        json_array_append_new(values,
                              json_real(level + owned->partial[slice] / (double)owned->step));
    }
    return json_pack("{so sI so}", "start_time", json_of_instant(log_instant(log, owned->from)),
                     "step_seconds", (json_int_t)owned->step, "values", values);
}

Resource demand_resource(const Log *log)
{
    FOR_EACH_RUN(run, log)
        if (run->gpus > 0)
            return RESOURCE_GPUS;
    return RESOURCE_CPUS;
}

/* From its submission until it ended, or until the log does. */
typedef struct {
    const Run *run;
    Seconds started, left;
    int64_t amount;
} Stay;

static GArray *list_stays(const Log *log, Resource resource, Seconds *last)
{
    *last = 0;
    FOR_EACH_RUN(run, log)
        *last = MAX(*last, MAX(MAX(run->submit, run->end),
                               run->start == NOT_KNOWN ? 0 : run->start + MAX(run->length, 0)));
    GArray *stays = g_array_new(FALSE, FALSE, sizeof(Stay));
    FOR_EACH_RUN(run, log) {
        Seconds left = run->end != NOT_KNOWN        ? run->end
                       : run->state < JOB_COMPLETED ? *last
                                                    : NOT_KNOWN;
        Stay stay = {run, run->start == NOT_KNOWN ? left : run->start, left,
                     run->count * (resource == RESOURCE_GPUS ? run->gpus : run->cpus)};
        if (run->submit != NOT_KNOWN && left > run->submit && stay.amount > 0)
            g_array_append_val(stays, stay);
    }
    return stays;
}

/* The demand after each change, keyed by its time. */
static GArray *list_levels(const GArray *stays)
{
    GArray *levels = g_array_sized_new(FALSE, FALSE, sizeof(SortItem), 2 * stays->len);
    for (guint i = 0; i < 2 * stays->len; i++) { /* of two at one time, the end goes first */
        const Stay *stay = &g_array_index(stays, Stay, i % stays->len);
        SortItem edge = i < stays->len ? (SortItem){stay->left, -stay->amount}
                                       : (SortItem){stay->run->submit, stay->amount};
        g_array_append_val(levels, edge);
    }
    sort_items((SortItem *)levels->data, levels->len);
    for (guint i = 1; i < levels->len; i++)
        g_array_index(levels, SortItem, i).value += g_array_index(levels, SortItem, i - 1).value;
    return levels;
}

static json_t *report_peak(const Log *log, const GArray *stays, Seconds time)
{
    g_autofree int64_t *by_user = g_new0(int64_t, log->names->len);
    int64_t running = 0;
    int64_t queued = 0;
    int64_t queued_jobs = 0;
    Name top = 0;
    for (guint i = 0; i < stays->len; i++) {
        const Stay *stay = &g_array_index(stays, Stay, i);
        if (time < stay->run->submit || time >= stay->left)
            continue;
        *(time < stay->started ? &queued : &running) += stay->amount;
        queued_jobs += time < stay->started ? stay->run->count : 0;
        by_user[stay->run->user] += stay->amount;
        top = by_user[stay->run->user] > by_user[top] ? stay->run->user : top;
    }
    return json_pack("{so sI sI sI so sf}", "time", json_of_instant(log_instant(log, time)),
                     "running", (json_int_t)running, "queued", (json_int_t)queued, "queued_jobs",
                     (json_int_t)queued_jobs, "top_user", json_of_text(log_name(log, top)),
                     "top_user_fraction", (double)by_user[top] / (double)MAX(running + queued, 1));
}

/* Each peak takes with it the whole spell in which demand was over half of it. */
static json_t *report_peaks(const Log *log, const GArray *stays)
{
    g_autoptr(GArray) levels = list_levels(stays);
    SortItem *all = (SortItem *)levels->data;
    json_t *peaks = json_array();
    for (int count = 0; count < MAX_PEAKS && levels->len > 0; count++) {
        guint top = 0;
        for (guint i = 0; i < levels->len; i++)
            top = all[i].value > all[top].value ? i : top;
        SortItem peak = all[top];
        if (peak.value <= 0)
            break;
        json_array_append_new(peaks, report_peak(log, stays, peak.key));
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
    g_autoptr(GArray) stays = list_stays(log, resource, &last);
    if (stays->len == 0)
        return json_null();
    Seconds first = g_array_index(stays, Stay, 0).run->submit;
    Curve *running = curve_create(first, last);
    Curve *queued = curve_create(first, last);
    for (guint i = 0; i < stays->len; i++) {
        const Stay *stay = &g_array_index(stays, Stay, i);
        curve_add(queued, stay->run->submit, stay->started, (double)stay->amount);
        curve_add(running, stay->started, stay->left, (double)stay->amount);
    }
    return json_pack("{ss so so so}", "resource", resource_key(resource), "running",
                     curve_finish(running, log), "queued", curve_finish(queued, log), "peaks",
                     report_peaks(log, stays));
}
