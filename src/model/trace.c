#include "model/trace.h"

#include "base/each.h"

#include <math.h>

typedef struct {
    float value;
    float weight; /* the seconds that it stands for; 0: it is unknown */
} TraceStep;

static TraceStep *step_at(const Trace *trace, guint index)
{
    return &g_array_index(trace->steps, TraceStep, index);
}

static TraceStep merge(const Trace *trace, TraceStep a, TraceStep b)
{
    float weight = a.weight + b.weight;
    if (a.weight == 0 || b.weight == 0)
        return a.weight == 0 ? b : a;
    if (trace->measure == MEASURE_MEMORY || trace->measure == MEASURE_GPU_MEMORY)
        return (TraceStep){fmaxf(a.value, b.value), weight};
    return (TraceStep){a.value + (b.value - a.value) * b.weight / weight, weight};
}

Trace *trace_create(Measure measure, unsigned gpu, Duration step, const char *values)
{
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){measure, gpu, MAX(step, SECOND), g_array_new(FALSE, TRUE, sizeof(TraceStep))};
    for (char *end = NULL; values; values = end) {
        float value = (float)g_ascii_strtod(values, &end);
        if (end == values)
            break;
        TraceStep known = {value, isnan(value) ? 0 : (float)trace->step / SECOND};
        g_array_append_val(trace->steps, known);
    }
    return trace;
}

void trace_destroy(Trace *trace)
{
    g_array_unref(trace->steps);
    g_free(trace);
}

static void halve(Trace *trace)
{
    guint count = (trace->steps->len + 1) / 2;
    g_array_set_size(trace->steps, 2 * count);
    for (guint i = 0; i < count; i++)
        *step_at(trace, i) = merge(trace, *step_at(trace, 2 * i), *step_at(trace, 2 * i + 1));
    g_array_set_size(trace->steps, count);
    trace->step *= 2;
}

void trace_add(Trace *trace, Duration from, Duration until, double value)
{
    if (isnan(value))
        return;
    while (until > MOST_STEPS_IN_TRACE * trace->step)
        halve(trace);
    for (Duration at = MAX(from, 0), next = 0; at < until; at = next) {
        guint index = at / trace->step;
        next = MIN((index + 1) * trace->step, until);
        g_array_set_size(trace->steps, MAX(trace->steps->len, index + 1));
        *step_at(trace, index) = merge(trace, *step_at(trace, index),
                                       (TraceStep){(float)value, (float)(next - at) / SECOND});
    }
}

void trace_thin(Trace *trace, guint most)
{
    while (trace->steps->len > most)
        halve(trace);
}

double trace_value(const Trace *trace, guint step)
{
    return step_at(trace, step)->weight > 0 ? step_at(trace, step)->value : NAN;
}

double trace_mean(const Trace *trace, Duration from, Duration until)
{
    double sum = 0;
    double weight = 0;
    for (guint i = 0; trace && i < trace->steps->len; i++) {
        Duration shared = MIN((i + 1) * trace->step, until) - MAX(i * trace->step, from);
        if (shared > 0 && step_at(trace, i)->weight > 0) {
            sum += (double)shared * step_at(trace, i)->value;
            weight += (double)shared;
        }
    }
    return weight > 0 ? sum / weight : NAN;
}

char *trace_format(const Trace *trace)
{
    GString *text = g_string_new(NULL);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    for (guint i = 0; i < trace->steps->len; i++) {
        g_string_append(text, i ? " " : "");
        g_string_append(text,
                        g_ascii_formatd(number, sizeof number, "%.3g", trace_value(trace, i)));
    }
    return g_string_free(text, FALSE);
}

Trace *traces_find(const GPtrArray *traces, Measure measure, unsigned gpu)
{
    FOR_EACH(Trace, trace, traces)
        if (trace->measure == measure && trace->gpu == gpu)
            return trace;
    return NULL;
}
