/* share_history.c - the rules in force in words, and how everyone has stood under them. */
#include "base/text.h"
#include "daemon/handlers/handler.h"
#include "daemon/policy/reload.h"
#include "daemon/tracker/share_samples.h"
#include "text/policy_text.h"

#define DEFAULT_SPAN (30 * DAY)

enum { MAX_POINTS = 120, MAX_POINTS_IN_ALL = 20000 };

bool handle_policy_show(Context *ctx, GError **error)
{
    Language language;
    if (!language_parse(arg_option(ctx, "language"), &language, error))
        return false;
    json_object_set_new(ctx->report, "sections",
                        policy_text(ctx->policy, engine_policy(ctx->daemon->engine), ctx->decisions,
                                    ctx->viewer, ctx->now, language));
    return true;
}

bool handle_policy_check(Context *ctx, GError **error)
{
    json_t *check = daemon_check_policy(ctx->daemon, error);
    json_object_set_new(ctx->report, "check", check);
    return check;
}

/* `series` maps "account user" to the entry of each that is wanted. */
static void add_point(GHashTable *series, const ShareSample *mark, bool is_stored)
{
    g_autofree char *key = g_strjoin(" ", mark->account, mark->user, NULL);
    json_t *entry = g_hash_table_lookup(series, key);
    if (!entry)
        return;
    json_t *points = json_object_get(entry, "points");
    const json_t *last = json_array_get(points, json_array_size(points) - 1);
    g_autoptr(json_t) time = json_of_instant(mark->time);
    ShareSample sum = *mark;
    /* Accounts that have been merged have a mark each, and had no factor in common. */
    if (is_stored && json_equal(json_object_get(last, "time"), time)) {
        sum.factor = -1;
        sum.share += json_number_at(last, "share");
        sum.usage_fraction += json_number_at(last, "usage_fraction");
        sum.usage_hours += json_number_at(last, "usage_hours");
        json_array_remove(points, json_array_size(points) - 1);
    }
    json_array_append_new(points, json_pack("{sO so sf sf sf}", "time", time, "factor",
                                            json_of_number(sum.factor < 0 ? NAN : sum.factor),
                                            "share", sum.share, "usage_fraction",
                                            sum.usage_fraction, "usage_hours", sum.usage_hours));
}

static bool choose_series(Context *ctx, const GArray *present, GHashTable *series, GError **error)
{
    const char *name = arg_word(ctx, 0);
    json_t *list = json_array();
    json_object_set_new(ctx->report, "associations", list);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint i = 0; i < present->len; i++) {
        const ShareSample *mark = &g_array_index(present, ShareSample, i);
        if (!viewer_sees(ctx->viewer, PRIVATE_USAGE, mark->user, mark->account))
            continue;
        g_ptr_array_add(known, mark->user ? mark->user : mark->account);
        if (name && !g_str_equal(name, mark->account) && g_strcmp0(name, mark->user) != 0)
            continue;
        json_t *entry = json_pack("{so so s[]}", "account", json_of_text(mark->account), "user",
                                  json_of_text(mark->user), "points");
        json_array_append_new(list, entry);
        g_hash_table_insert(series, g_strjoin(" ", mark->account, mark->user, NULL), entry);
    }
    if (!name || json_array_size(list) > 0)
        return true;
    g_autofree char *advice =
        known->len ? text_suggest(name, known) : g_strdup("nobody has a share yet");
    return fail(error, ERROR_NO_SUCH_THING, "there is no user or account '%s'; %s", name, advice);
}

bool handle_share_history(Context *ctx, GError **error)
{
    const GArray *present = ctx->present;
    g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Period period;
    if (!arg_period(ctx, &period, error) || !choose_series(ctx, present, series, error))
        return false;
    Instant until = MIN(period.until, ctx->now);
    Instant from =
        MAX(period.from ? period.from : until - DEFAULT_SPAN, store_first_share_time(ctx->store));
    int64_t count = CLAMP(MAX_POINTS_IN_ALL / MAX(g_hash_table_size(series), 1), 2, MAX_POINTS);
    Duration step = MAX((until - from) / (count - 1), MINUTE);

    Instant last = from - 1;
    for (Instant time = from; time < until + step; time += step) {
        g_autoptr(GPtrArray) marks = store_share_samples(ctx->store, MIN(time, until - 1), error);
        if (!marks)
            return false;
        if (marks->len == 0 || ((ShareSample *)marks->pdata[0])->time <= last)
            continue;
        last = ((ShareSample *)marks->pdata[0])->time;
        FOR_EACH(const ShareSample, mark, marks)
            add_point(series, mark, true);
    }
    for (guint i = 0; period_has(period, ctx->now) && i < present->len; i++)
        add_point(series, &g_array_index(present, ShareSample, i), false);
    return true;
}
