/* chart.c - the charts of a document's HTML page, in SVG. */
#include "cmd/fatia/document.h"

#include <math.h>

enum { WIDTH = 800, HEIGHT = 240, LEFT = 64, RIGHT = 790, TOP = 12, BOTTOM = 212, MAX_SERIES = 3 };

/* People with any kind of colour blindness can tell these colours apart. */
static const char *const colours[MAX_SERIES] = {"#0072b2", "#e69f00", "#8a94a0"};

typedef struct {
    Document *doc;
    FILE *svg;
    double top; /* the value at the top of the axis */
} Chart;

static double height_of(const Chart *chart, double value)
{
    return BOTTOM - (BOTTOM - TOP) * MAX(value, 0) / chart->top;
}

static const char *format_value(const Chart *chart, Unit unit, double value)
{
    g_autoptr(json_t) values = JSON_OF({"value", json_real(value)});
    Output *out = &chart->doc->out;
    if (unit == UNIT_FRACTION)
        return output_format(out, "%.3g%%", 100 * value);
    return output_fill(out, values, unit == UNIT_SECONDS ? "{value:seconds}" : "{value:count}");
}

/* Returns a round step between ticks, so that at most five steps reach `highest`. */
static double choose_step(Unit unit, double highest)
{
    static const double clock_steps[] = {1,   5,    15,   30,   60,    120,   300,
                                         900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; unit == UNIT_SECONDS && i < G_N_ELEMENTS(clock_steps); i++)
        if (5 * clock_steps[i] >= highest)
            return clock_steps[i];
    double scale = unit == UNIT_SECONDS ? 86400 : unit == UNIT_FRACTION ? 0.001 : 1;
    double rough = MAX(highest / scale / 5, 1);
    double power = pow(10, floor(log10(rough)));
    const double *multiple = (const double[]){1, 2, 5, 10};
    while (*multiple < 10 && rough > *multiple * power)
        multiple++;
    return scale * power * *multiple;
}

static Chart begin_chart(Document *doc, const char *title, const Series *series, Unit unit,
                         double highest)
{
    double step = choose_step(unit, highest);
    int ticks = (int)MAX(ceil(highest / step), 1);
    Chart chart = {doc, doc->html, step * ticks};
    fprintf(chart.svg, "<figure><figcaption>%s", document_escape(doc, title));
    for (size_t i = 0; series[i].name && series[1].name; i++)
        fprintf(chart.svg, " <span><b style=\"color:%s\">&#9632;</b> %s</span>", colours[i],
                document_escape(doc, series[i].name));
    fprintf(chart.svg,
            "</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH,
            HEIGHT, document_escape(doc, title));
    for (int tick = 0; tick <= ticks; tick++) {
        double y = height_of(&chart, tick * step);
        fprintf(chart.svg,
                "<path d=\"M%d %.1fH%d\" stroke=\"#e0e5eb\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">%s</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4, format_value(&chart, unit, tick * step));
    }
    return chart;
}

static void add_label(const Chart *chart, double x, const char *anchor, const char *text)
{
    fprintf(chart->svg, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, BOTTOM + 18,
            anchor, document_escape(chart->doc, text));
}

static double bar_at(const Series *series, size_t index)
{
    return json_number_at(json_array_get(series->data, index), series->key);
}

void chart_bars(Document *doc, const char *title, Unit unit, size_t max_groups,
                const Series *series)
{
    enum { LETTER_WIDTH = 7 };
    size_t groups = MIN(json_array_size(series->data), max_groups);
    size_t count = 0;
    while (series[count].name)
        count++;
    double highest = 0;
    for (size_t i = 0; i < count * groups; i++)
        highest = fmax(highest, bar_at(&series[i % count], i / count));
    if (!doc->html || groups == 0)
        return;

    Chart chart = begin_chart(doc, title, series, unit, highest);
    double slot = (double)(RIGHT - LEFT) / (double)groups;
    double width = MIN(0.76 * slot / (double)count, 48);
    for (size_t index = 0; index < groups; index++) {
        double middle = LEFT + ((double)index + 0.5) * slot;
        const char *name = json_text_at(json_array_get(series->data, index), "name");
        long max_length = (long)(slot / LETTER_WIDTH);
        bool fits = g_utf8_strlen(name, -1) <= max_length;
        g_autofree char *cut = fits ? NULL : g_utf8_substring(name, 0, max_length - 1);
        add_label(&chart, middle, "middle",
                  fits ? name : output_format(&doc->out, "%s\u2026", cut));
        for (size_t i = 0; i < count; i++) {
            double y = height_of(&chart, bar_at(&series[i], index));
            fprintf(chart.svg,
                    "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                    "fill=\"%s\"><title>%s: %s</title></rect>\n",
                    middle + ((double)i - (double)count / 2) * width, y, width, BOTTOM - y,
                    colours[i], document_escape(doc, name),
                    format_value(&chart, unit, bar_at(&series[i], index)));
        }
    }
    fputs("</svg></figure>\n", chart.svg);
}

static double time_at(const json_t *curve, double index)
{
    return json_number_at(curve, "start_time") + index * json_number_at(curve, "step_seconds");
}

void chart_lines(Document *doc, const char *title, const Series *series)
{
    static const char *const anchors[] = {"start", "middle", "middle", "middle", "end"};
    enum { INTERVALS = G_N_ELEMENTS(anchors) - 1 };
    if (!doc->html)
        return;
    double highest = 0;
    double from = INFINITY;
    double until = 0;
    for (size_t i = 0; series[i].name; i++)
        FOR_EACH_JSON(value, json_object_get(series[i].data, "values")) {
            highest = fmax(highest, json_number_value(value));
            from = fmin(from, time_at(series[i].data, (double)value_index));
            until = fmax(until, time_at(series[i].data, (double)value_index + 1));
        }

    Chart chart = begin_chart(doc, title, series, UNIT_COUNT, highest);
    for (int i = 0; i <= INTERVALS; i++)
        add_label(&chart, LEFT + (double)(RIGHT - LEFT) * i / INTERVALS, anchors[i],
                  document_date(&doc->out, llround(from + (until - from) * i / INTERVALS) * SECOND,
                                until - from < 5 * 86400));
    for (size_t i = 0; series[i].name; i++) {
        fprintf(chart.svg,
                "<polyline fill=\"none\" stroke-width=\"1.6\" stroke-linejoin=\"round\" "
                "stroke=\"%s\" points=\"",
                colours[i]);
        FOR_EACH_JSON(value, json_object_get(series[i].data, "values")) {
            double time = time_at(series[i].data, (double)value_index + 0.5);
            fprintf(chart.svg, "%.1f,%.1f ", LEFT + (RIGHT - LEFT) * (time - from) / (until - from),
                    height_of(&chart, json_number_value(value)));
        }
        fputs("\"/>\n", chart.svg);
    }
    fputs("</svg></figure>\n", chart.svg);
}
