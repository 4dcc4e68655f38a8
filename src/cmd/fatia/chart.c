#include "cmd/fatia/chart.h"

#include <math.h>

enum { WIDTH = 800, HEIGHT = 240, LEFT = 64, RIGHT = 790, TOP = 12, BOTTOM = 212, MAX_SERIES = 3 };

/* Told apart with any kind of colour blindness. */
static const char *const colours[MAX_SERIES] = {"#0072b2", "#e69f00", "#8a94a0"};

typedef struct {
    Document *document;
    FILE *svg;
    double top; /* the value at the top of the axis */
} Chart;

static double height_of(const Chart *chart, double value)
{
    return BOTTOM - (BOTTOM - TOP) * MAX(value, 0) / chart->top;
}

static const char *spell(const Chart *chart, Unit unit, double value)
{
    Output *out = &chart->document->out;
    if (unit == UNIT_FRACTION)
        return output_format(out, "%.3g%%", 100 * value);
    g_autoptr(json_t) number = json_real(value);
    return unit == UNIT_SECONDS ? as_duration(out, number) : as_count(out, number);
}

/* A round step that reaches `highest` in at most five. */
static double choose_step(Unit unit, double highest)
{
    static const double of_a_clock[] = {1,   5,    15,   30,   60,    120,   300,
                                        900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; unit == UNIT_SECONDS && i < G_N_ELEMENTS(of_a_clock); i++)
        if (5 * of_a_clock[i] >= highest)
            return of_a_clock[i];
    double scale = unit == UNIT_SECONDS ? 86400 : unit == UNIT_FRACTION ? 0.001 : 1;
    double rough = MAX(highest / scale / 5, 1);
    double power = pow(10, floor(log10(rough)));
    return scale * power *
           (rough <= power       ? 1
            : rough <= 2 * power ? 2
            : rough <= 5 * power ? 5
                                 : 10);
}

static Chart begin(Document *document, const char *title, const Series *series, Unit unit,
                   double highest)
{
    double step = choose_step(unit, highest);
    int ticks = (int)MAX(ceil(highest / step), 1);
    Chart chart = {document, document->html, step * ticks};
    fprintf(chart.svg, "<figure><figcaption>%s", document_escape(document, title));
    for (size_t i = 0; i < MAX_SERIES && series[i].name && series[1].name; i++)
        fprintf(chart.svg, " <span><b style=\"color:%s\">&#9632;</b> %s</span>", colours[i],
                document_escape(document, series[i].name));
    fprintf(chart.svg,
            "</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH,
            HEIGHT, document_escape(document, title));
    for (int tick = 0; tick <= ticks; tick++) {
        double y = height_of(&chart, tick * step);
        fprintf(chart.svg,
                "<path d=\"M%d %.1fH%d\" stroke=\"#e0e5eb\"/><text x=\"%d\" "
                "y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4, spell(&chart, unit, tick * step));
    }
    return chart;
}

static void label(const Chart *chart, double x, const char *anchor, const char *text)
{
    fprintf(chart->svg, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, BOTTOM + 18,
            anchor, document_escape(chart->document, text));
}

static size_t count_series(const Series *series)
{
    size_t count = 0;
    while (count < MAX_SERIES && series[count].name)
        count++;
    return count;
}

static double bar_at(const Series *series, size_t place)
{
    return json_number_at(json_array_get(series->data, place), series->key);
}

void chart_bars(Document *document, const char *title, Unit unit, size_t most, const Series *series)
{
    enum { LETTER_WIDTH = 7 };
    size_t places = MIN(json_array_size(series->data), most);
    size_t count = count_series(series);
    double highest = 0;
    for (size_t i = 0; i < count * places; i++)
        highest = fmax(highest, bar_at(&series[i % count], i / count));
    if (!document->html || places == 0)
        return;

    Chart chart = begin(document, title, series, unit, highest);
    double slot = (double)(RIGHT - LEFT) / (double)places;
    double width = MIN(0.76 * slot / (double)count, 48);
    for (size_t place = 0; place < places; place++) {
        double middle = LEFT + ((double)place + 0.5) * slot;
        const char *name = json_text_at(json_array_get(series->data, place), "name");
        long room = (long)(slot / LETTER_WIDTH);
        label(
            &chart, middle, "middle",
            g_utf8_strlen(name, -1) <= room
                ? name
                : output_format(&document->out, "%s\u2026",
                                output_keep(&document->out, g_utf8_substring(name, 0, room - 1))));
        for (size_t i = 0; i < count; i++) {
            double y = height_of(&chart, bar_at(&series[i], place));
            fprintf(chart.svg,
                    "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                    "fill=\"%s\"><title>%s: %s</title></rect>\n",
                    middle + ((double)i - (double)count / 2) * width, y, width, BOTTOM - y,
                    colours[i], document_escape(document, name),
                    spell(&chart, unit, bar_at(&series[i], place)));
        }
    }
    fputs("</svg></figure>\n", chart.svg);
}

static double time_at(const json_t *curve, double place)
{
    return json_number_at(curve, "start_time") + place * json_number_at(curve, "step_seconds");
}

void chart_lines(Document *document, const char *title, const Series *series)
{
    enum { DATE_LABELS = 4 };
    if (!document->html)
        return;
    double highest = 0;
    double from = INFINITY;
    double until = 0;
    for (size_t i = 0; i < count_series(series); i++)
        FOR_EACH_JSON(value, json_object_get(series[i].data, "values")) {
            highest = fmax(highest, json_number_value(value));
            from = fmin(from, time_at(series[i].data, (double)value_index));
            until = fmax(until, time_at(series[i].data, (double)value_index + 1));
        }

    Chart chart = begin(document, title, series, UNIT_COUNT, highest);
    for (int i = 0; i <= DATE_LABELS; i++)
        label(&chart, LEFT + (double)(RIGHT - LEFT) * i / DATE_LABELS,
              i == 0            ? "start"
              : i < DATE_LABELS ? "middle"
                                : "end",
              document_date(&document->out,
                            llround(from + (until - from) * i / DATE_LABELS) * SECOND,
                            until - from < 5 * 86400));
    for (size_t i = 0; i < count_series(series); i++) {
        fprintf(chart.svg,
                "<polyline fill=\"none\" stroke-width=\"1.6\" "
                "stroke-linejoin=\"round\" stroke=\"%s\" points=\"",
                colours[i]);
        FOR_EACH_JSON(value, json_object_get(series[i].data, "values"))
            fprintf(chart.svg, "%.1f,%.1f ",
                    LEFT + (RIGHT - LEFT) *
                               (time_at(series[i].data, (double)value_index + 0.5) - from) /
                               (until - from),
                    height_of(&chart, json_number_value(value)));
        fputs("\"/>\n", chart.svg);
    }
    fputs("</svg></figure>\n", chart.svg);
}
