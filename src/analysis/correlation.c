/* Kendall's tau is Knight's method: with the pairs sorted by x and then y, each discordant pair is
 * an inversion of y, and a Fenwick tree counts those. */
#include "analysis/correlation.h"

#include "base/sort.h"

#include <glib.h>
#include <math.h>

struct Target {
    const int64_t *values;
    size_t count;
    uint32_t *places;   /* in the order of their values */
    uint32_t *level_at; /* likewise: which of the distinct values it has, from 1 */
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

Target *target_create(const int64_t *values, size_t count)
{
    Target *target = g_new(Target, 1);
    *target = (Target){values, count, g_new(uint32_t, count), g_new(uint32_t, count),
                       g_new(double, count + 1)};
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
            target->places[i] = items[i].value;
            target->level_at[i] = target->levels;
        }
    }
    return target;
}

void target_destroy(Target *target)
{
    g_free(target->places);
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

Correlation correlate(const Target *target, const int64_t *values)
{
    /* The sort is stable, so equal values stay in the target's order. */
    size_t count = target->count;
    g_autofree SortItem *items = g_new(SortItem, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (SortItem){values[target->places[i]], target->level_at[i]};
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
    return (Correlation){
        pearson(values, target->values, count),
        normalised(products, squares, target->rank_squares),
        normalised(untied - 2 * count_inversions(items, count, target->levels), pairs - tied,
                   pairs - target->tied_pairs),
    };
}
