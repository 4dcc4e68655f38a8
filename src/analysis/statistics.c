#include "analysis/statistics.h"

#include "base/foreach.h"
#include "base/sort.h"

#include <math.h>

SampleGroups *sample_groups_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
}

void sample_groups_add(SampleGroups *groups, guint key, double sample)
{
    while (groups->len <= key)
        g_ptr_array_add(groups, g_array_new(FALSE, FALSE, sizeof sample));
    g_array_append_val((GArray *)groups->pdata[key], sample);
}

size_t sample_groups_count(const SampleGroups *groups, guint key)
{
    return key < groups->len ? ((const GArray *)groups->pdata[key])->len : 0;
}

static double quantile(const double *sorted, size_t count, double fraction)
{
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    return sorted[below] +
           (position - (double)below) * (sorted[MIN(below + 1, count - 1)] - sorted[below]);
}

json_t *sample_groups_report(SampleGroups *groups, guint key, const char *suffix)
{
    static const char *const names[] = {"mean", "median", "p90", "max"};
    double values[] = {NAN, NAN, NAN, NAN};
    size_t count = sample_groups_count(groups, key);
    if (count > 0) {
        double *sorted = (double *)((GArray *)groups->pdata[key])->data;
        sort_doubles(sorted, count);
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += sorted[i];
        values[0] = sum / (double)count;
        values[1] = quantile(sorted, count, 0.5);
        values[2] = quantile(sorted, count, 0.9);
        values[3] = sorted[count - 1];
    }
    json_t *report = JSON_OF({"jobs", json_integer((json_int_t)count)});
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat(names[i], suffix, NULL);
        json_object_set_new(report, name, json_of_number(values[i]));
    }
    return report;
}

struct RankedColumn {
    const int64_t *values;
    size_t count;
    uint32_t *order;    /* the indices, sorted by value */
    uint32_t *level_at; /* for each of `order`, the number of its distinct value, from 1 */
    double *ranks;      /* by level, less their mean */
    double rank_squares, tied_pairs;
    uint32_t levels;
};

static double pairs_among(size_t count)
{
    return (double)count * ((double)count - 1) / 2;
}

static size_t end_of_tie(const SortItem *items, size_t first, size_t count)
{
    size_t end = first + 1;
    while (end < count && items[end].key == items[first].key)
        end++;
    return end;
}

static double centred_rank(size_t first, size_t end, size_t count)
{
    return ((double)(first + end) - (double)count) / 2;
}

RankedColumn *ranked_column_create(const int64_t *values, size_t count)
{
    RankedColumn *target =
        NEW(RankedColumn, .values = values, .count = count, .order = g_new(uint32_t, count),
            .level_at = g_new(uint32_t, count), .ranks = g_new(double, count + 1));
    g_autofree SortItem *items = g_new(SortItem, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (SortItem){values[i], (int64_t)i};
    sort_items(items, count);
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_tie(items, first, count);
        double rank = target->ranks[++target->levels] = centred_rank(first, end, count);
        target->tied_pairs += pairs_among(end - first);
        target->rank_squares += rank * rank * (double)(end - first);
        for (size_t i = first; i < end; i++) {
            target->order[i] = items[i].value;
            target->level_at[i] = target->levels;
        }
    }
    return target;
}

void ranked_column_destroy(RankedColumn *target)
{
    g_free(target->order);
    g_free(target->level_at);
    g_free(target->ranks);
    g_free(target);
}

static double mean_of(const int64_t *values, size_t count)
{
    long double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return (double)(sum / MAX(count, 1));
}

static double normalised(double product, double squares, double other_squares)
{
    return squares > 0 && other_squares > 0 ? product / sqrt(squares * other_squares) : NAN;
}

static double pearson(const int64_t *xs, const int64_t *ys, size_t count)
{
    double x_mean = mean_of(xs, count);
    double y_mean = mean_of(ys, count);
    double xy = 0;
    double xx = 0;
    double yy = 0;
    for (size_t i = 0; i < count; i++) {
        double x = (double)xs[i] - x_mean;
        double y = (double)ys[i] - y_mean;
        xy += x * y;
        xx += x * x;
        yy += y * y;
    }
    return normalised(xy, xx, yy);
}

/* Kendall's tau is found by Knight's method. With the pairs sorted by x and then by y, each
 * discordant pair is an inversion of y, and a Fenwick tree counts those. */
static double count_inversions(const SortItem *items, size_t count, uint32_t levels)
{
    g_autofree uint32_t *tree = g_new0(uint32_t, levels + 1);
    uint64_t inversions = 0;
    for (size_t i = 0; i < count; i++) {
        inversions += i;
        for (uint32_t at = items[i].value; at > 0; at &= at - 1)
            inversions -= tree[at];
        for (uint32_t at = items[i].value; at <= levels; at += at & -at)
            tree[at]++;
    }
    return (double)inversions;
}

Correlation correlate(const RankedColumn *target, const int64_t *values)
{
    /* The sort is stable, so equal values stay in the target's order. */
    size_t count = target->count;
    g_autofree SortItem *items = g_new(SortItem, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (SortItem){values[target->order[i]], target->level_at[i]};
    sort_items(items, count);

    double products = 0;
    double squares = 0;
    double tied = 0;
    double tied_in_both = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_tie(items, first, count);
        double rank = centred_rank(first, end, count);
        tied += pairs_among(end - first);
        squares += rank * rank * (double)(end - first);
        for (size_t i = first, same = 0; i < end; i++) {
            products += rank * target->ranks[items[i].value];
            same = i > first && items[i].value == items[i - 1].value ? same + 1 : 0;
            tied_in_both += (double)same;
        }
    }
    double pairs = pairs_among(count);
    double untied = pairs - tied - target->tied_pairs + tied_in_both;
    double concordance = untied - 2 * count_inversions(items, count, target->levels);
    return (Correlation){
        {[PEARSON] = pearson(values, target->values, count),
         [SPEARMAN] = normalised(products, squares, target->rank_squares),
         [KENDALL_TAU_B] = normalised(concordance, pairs - tied, pairs - target->tied_pairs)}};
}
