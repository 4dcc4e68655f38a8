/* sparkline.c - charts and bars that fit in one line of a terminal. */
#include "cmd/fatia/commands.h"

#include <math.h>

static const char *const heights[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

static double mean_of(const json_t *values, size_t first, size_t end)
{
    double sum = 0;
    double count = 0;
    for (size_t i = first; i < end; i++) {
        sum += json_number_value(json_array_get(values, i));
        count += json_is_number(json_array_get(values, i));
    }
    return sum / count;
}

const char *spark_line(Output *out, const json_t *values, double top, size_t width)
{
    size_t count = json_array_size(values);
    GString *line = g_string_new(NULL);
    for (size_t i = 0; count > 0 && i < width; i++) {
        size_t first = i * count / width;
        double value = mean_of(values, first, MAX((i + 1) * count / width, first + 1));
        double part = top > 0 ? CLAMP(value / top, 0, 1) : 0;
        g_string_append(line,
                        isnan(value) ? " " : heights[lround(part * (G_N_ELEMENTS(heights) - 1))]);
    }
    return output_keep(out, g_string_free(line, FALSE));
}

const char *spark_bar(Output *out, double fraction, size_t width)
{
    const char *unfilled = isnan(fraction) ? " " : "░";
    GString *bar = g_string_new(NULL);
    for (size_t i = 0; i < width; i++)
        g_string_append(bar, (double)i + 0.5 < fraction * (double)width ? "█" : unfilled);
    return output_keep(out, g_string_free(bar, FALSE));
}
