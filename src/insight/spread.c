#include "insight/spread.h"

#include "base/each.h"

#include <math.h>

static void lot_destroy(void *lot)
{
    if (lot)
        g_array_unref(lot);
}

Lots *lots_create(void)
{
    return g_ptr_array_new_with_free_func(lot_destroy);
}

void lots_add(Lots *lots, guint key, double sample)
{
    if (key >= lots->len)
        g_ptr_array_set_size(lots, (int)key + 1);
    if (!lots->pdata[key])
        lots->pdata[key] = g_array_new(FALSE, FALSE, sizeof sample);
    g_array_append_val((GArray *)lots->pdata[key], sample);
}

size_t lots_count(const Lots *lots, guint key)
{
    return key < lots->len && lots->pdata[key] ? ((const GArray *)lots->pdata[key])->len : 0;
}

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double fraction)
{
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    return sorted[below] +
           (place - (double)below) * (sorted[MIN(below + 1, count - 1)] - sorted[below]);
}

json_t *lots_report(Lots *lots, guint key, const char *suffix)
{
    static const char *const names[] = {"mean", "median", "p90", "max"};
    double figures[] = {NAN, NAN, NAN, NAN};
    size_t count = lots_count(lots, key);
    if (count > 0) {
        g_array_sort(lots->pdata[key], by_size);
        const double *sorted = (double *)((GArray *)lots->pdata[key])->data;
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += sorted[i];
        figures[0] = sum / (double)count;
        figures[1] = quantile(sorted, count, 0.5);
        figures[2] = quantile(sorted, count, 0.9);
        figures[3] = sorted[count - 1];
    }
    json_t *report = json_pack("{sI}", "jobs", (json_int_t)count);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat(names[i], suffix, NULL);
        json_object_set_new(report, name, json_of_number(figures[i]));
    }
    return report;
}
