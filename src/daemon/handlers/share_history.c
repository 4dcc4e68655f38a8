/* share_history.c - fair-share factors and use over time. */
#include "base/text.h"
#include "daemon/handlers/handler.h"
#include "store/metrics.h"

#define DEFAULT_SPAN (30 * DAY)

enum { MAX_POINTS = 120, MAX_POINTS_IN_ALL = 20000 };

/* The history of one account, or of one user in an account. */
typedef struct {
    const ShareSample *present; /* the current sample, which has the names */
    GArray *points;             /* ShareSamples, whose names must not be read */
} ShareSeries;

static void series_destroy(void *item)
{
    ShareSeries *series = item;
    g_array_unref(series->points);
    g_free(series);
}

static char *series_key(const ShareSample *sample)
{
    return g_strjoin(" ", sample->account, sample->user, NULL);
}

/* Accounts that have since been merged have a sample each, and had no factor in common. */
static void add_point(GArray *points, const ShareSample *sample)
{
    ShareSample *last = points->len ? &g_array_index(points, ShareSample, points->len - 1) : NULL;
    if (!last || last->time != sample->time) {
        g_array_append_vals(points, sample, 1);
        return;
    }
    last->factor = -1;
    last->share += sample->share;
    last->usage_fraction += sample->usage_fraction;
    last->usage_hours += sample->usage_hours;
}

static json_t *series_to_json(const ShareSeries *series)
{
    json_t *points = json_array();
    FOR_EACH_ELEMENT(const ShareSample, point, series->points)
        json_array_append_new(
            points, JSON_OF({"time", json_of_instant(point->time)},
                            {"factor", json_of_number(point->factor < 0 ? NAN : point->factor)},
                            {"share", json_real(point->share)},
                            {"usage_fraction", json_real(point->usage_fraction)},
                            {"usage_hours", json_real(point->usage_hours)}));
    return JSON_OF({"account", json_of_text(series->present->account)},
                   {"user", json_of_text(series->present->user)}, {"points", points});
}

/* Adds an empty ShareSeries to `chosen` for each association that is asked for. */
static bool choose_series(const Context *ctx, GPtrArray *chosen, GError **error)
{
    const char *name = arg_word(ctx, 0);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH_ELEMENT(const ShareSample, sample, ctx->current_shares) {
        if (!viewer_sees(ctx->viewer, PRIVATE_USAGE, sample->user, sample->account))
            continue;
        g_ptr_array_add(known, sample->user ? sample->user : sample->account);
        if (name && !g_str_equal(name, sample->account) && g_strcmp0(name, sample->user) != 0)
            continue;
        ShareSeries series = {sample, g_array_new(FALSE, FALSE, sizeof(ShareSample))};
        g_ptr_array_add(chosen, g_memdup2(&series, sizeof series));
    }
    if (!name || chosen->len > 0)
        return true;
    g_autofree char *advice =
        known->len ? text_suggest(name, known) : g_strdup("nobody has a share yet");
    return fail(error, ERROR_NO_SUCH_THING, "there is no user or account '%s'; %s", name, advice);
}

/* Adds the stored samples of the period, at even steps. */
static bool read_points(const Context *ctx, const GPtrArray *chosen, Period period, GError **error)
{
    g_autoptr(GHashTable) points_by_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const ShareSeries, series, chosen)
        g_hash_table_insert(points_by_key, series_key(series->present), series->points);
    Instant until = MIN(period.until, ctx->now);
    Instant from =
        MAX(period.from ? period.from : until - DEFAULT_SPAN, store_first_share_time(ctx->store));
    int64_t count = CLAMP(MAX_POINTS_IN_ALL / MAX(chosen->len, 1), 2, MAX_POINTS);
    Duration step = MAX((until - from) / (count - 1), MINUTE);

    Instant last = from - 1;
    for (Instant time = from; time < until + step; time += step) {
        g_autoptr(GPtrArray) samples = store_share_samples(ctx->store, MIN(time, until - 1), error);
        if (!samples)
            return false;
        if (samples->len == 0 || ((ShareSample *)samples->pdata[0])->time <= last)
            continue;
        last = ((ShareSample *)samples->pdata[0])->time;
        FOR_EACH(const ShareSample, sample, samples) {
            g_autofree char *key = series_key(sample);
            GArray *points = g_hash_table_lookup(points_by_key, key);
            if (points)
                add_point(points, sample);
        }
    }
    return true;
}

bool handle_share_history(Context *ctx, GError **error)
{
    g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func(series_destroy);
    Period period;
    if (!arg_period(ctx, &period, error) || !choose_series(ctx, series, error) ||
        !read_points(ctx, series, period, error))
        return false;
    json_t *list = context_add_list(ctx, "associations");
    FOR_EACH(const ShareSeries, each, series) {
        if (period_has(period, ctx->now))
            g_array_append_vals(each->points, each->present, 1);
        json_array_append_new(list, series_to_json(each));
    }
    return true;
}
