#include "analysis/distribution.h"

#include "base/sort.h"

#include <math.h>

static void samples_destroy(void *samples)
{
    if (samples)
        g_array_unref(samples);
}

SampleGroups *sample_groups_create(void)
{
    return g_ptr_array_new_with_free_func(samples_destroy);
}

void sample_groups_add(SampleGroups *groups, guint key, double sample)
{
    if (key >= groups->len)
        g_ptr_array_set_size(groups, (int)key + 1);
    if (!groups->pdata[key])
        groups->pdata[key] = g_array_new(FALSE, FALSE, sizeof sample);
    g_array_append_val((GArray *)groups->pdata[key], sample);
}

size_t sample_groups_count(const SampleGroups *groups, guint key)
{
    return key < groups->len && groups->pdata[key] ? ((const GArray *)groups->pdata[key])->len : 0;
}

static double quantile(const double *sorted, size_t count, double fraction)
{
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    return sorted[below] +
           (place - (double)below) * (sorted[MIN(below + 1, count - 1)] - sorted[below]);
}

json_t *sample_groups_report(SampleGroups *groups, guint key, const char *suffix)
{
    static const char *const names[] = {"mean", "median", "p90", "max"};
    double figures[] = {NAN, NAN, NAN, NAN};
    size_t count = sample_groups_count(groups, key);
    if (count > 0) {
        double *sorted = (double *)((GArray *)groups->pdata[key])->data;
        sort_doubles(sorted, count);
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
