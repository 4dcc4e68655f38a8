#include "telemetry/time_series.h"

#include "base/foreach.h"

#include <math.h>

typedef struct {
    float value;
    float weight; /* the seconds that it stands for; 0: it is unknown */
} TimeSeriesStep;

static TimeSeriesStep *step_at(const TimeSeries *series, guint index)
{
    return &g_array_index(series->steps, TimeSeriesStep, index);
}

static TimeSeriesStep merge(const TimeSeries *series, TimeSeriesStep a, TimeSeriesStep b)
{
    float weight = a.weight + b.weight;
    if (a.weight == 0 || b.weight == 0)
        return a.weight == 0 ? b : a;
    if (series->measure == MEASURE_MEMORY || series->measure == MEASURE_GPU_MEMORY)
        return (TimeSeriesStep){fmaxf(a.value, b.value), weight};
    return (TimeSeriesStep){a.value + (b.value - a.value) * b.weight / weight, weight};
}

TimeSeries *time_series_create(Measure measure, unsigned gpu, Duration step, const char *values)
{
    TimeSeries *series = NEW(TimeSeries, measure, gpu, MAX(step, SECOND),
                             g_array_new(FALSE, TRUE, sizeof(TimeSeriesStep)));
    for (char *end = NULL; values; values = end) {
        float value = (float)g_ascii_strtod(values, &end);
        if (end == values)
            break;
        TimeSeriesStep known = {value, isnan(value) ? 0 : (float)series->step / SECOND};
        g_array_append_val(series->steps, known);
    }
    return series;
}

void time_series_destroy(TimeSeries *series)
{
    g_array_unref(series->steps);
    g_free(series);
}

static void halve(TimeSeries *series)
{
    guint count = (series->steps->len + 1) / 2;
    g_array_set_size(series->steps, 2 * count);
    for (guint i = 0; i < count; i++)
        *step_at(series, i) = merge(series, *step_at(series, 2 * i), *step_at(series, 2 * i + 1));
    g_array_set_size(series->steps, count);
    series->step *= 2;
}

void time_series_add(TimeSeries *series, Duration from, Duration until, double value)
{
    if (isnan(value))
        return;
    while (until > MAX_SERIES_STEPS * series->step)
        halve(series);
    for (Duration at = MAX(from, 0), next = 0; at < until; at = next) {
        guint index = at / series->step;
        next = MIN((index + 1) * series->step, until);
        g_array_set_size(series->steps, MAX(series->steps->len, index + 1));
        *step_at(series, index) =
            merge(series, *step_at(series, index),
                  (TimeSeriesStep){(float)value, (float)(next - at) / SECOND});
    }
}

void time_series_downsample(TimeSeries *series, guint max_steps)
{
    while (series->steps->len > max_steps)
        halve(series);
}

double time_series_value(const TimeSeries *series, guint step)
{
    return step_at(series, step)->weight > 0 ? step_at(series, step)->value : NAN;
}

double time_series_mean(const TimeSeries *series, Duration from, Duration until)
{
    double sum = 0;
    double weight = 0;
    for (guint i = 0; series && i < series->steps->len; i++) {
        Duration shared = MIN((i + 1) * series->step, until) - MAX(i * series->step, from);
        if (shared > 0 && step_at(series, i)->weight > 0) {
            sum += (double)shared * step_at(series, i)->value;
            weight += (double)shared;
        }
    }
    return weight > 0 ? sum / weight : NAN;
}

char *time_series_format(const TimeSeries *series)
{
    GString *text = g_string_new(NULL);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    for (guint i = 0; i < series->steps->len; i++) {
        g_ascii_formatd(number, sizeof number, "%.3g", time_series_value(series, i));
        g_string_append_printf(text, "%s%s", i ? " " : "", number);
    }
    return g_string_free(text, FALSE);
}

TimeSeries *time_series_find(const GPtrArray *list, Measure measure, unsigned gpu)
{
    FOR_EACH(TimeSeries, series, list)
        if (series->measure == measure && series->gpu == gpu)
            return series;
    return NULL;
}
