/* report.c - the sums of `fatia report`, and its pages of jobs. */
#include "base/text.h"
#include "daemon/handlers/handler.h"
#include "reports/usage_report.h"

static bool read_grouping(const Context *ctx, Grouping *by, GError **error)
{
    const char *word = arg_option(ctx, "by") ? arg_option(ctx, "by") : "account";
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (*by = 0; *by < BY_COUNT; ++*by) {
        if (g_ascii_strcasecmp(word, grouping_names[*by]) == 0)
            return true;
        g_ptr_array_add(choices, (char *)grouping_names[*by]);
    }
    g_autofree char *advice = text_suggest(word, choices);
    return fail(error, ERROR_USAGE, "there is no report by '%s'; %s", word, advice);
}

static void describe_query(json_t *report, const UsageQuery *query)
{
    GTimeZone *zone = query->policy->zone;
    Period period = query->period;
    Date from = period.from ? date_of(period.from, zone) : 0;
    Date to = period.until == NEVER ? 0 : date_of(period.until - 1, zone);
    json_object_set_new(report, "now", json_of_instant(query->now));
    json_object_set_new(report, "by", json_string(grouping_names[query->by]));
    json_object_set_new(report, "from", date_to_json(from));
    json_object_set_new(report, "to", date_to_json(to));
}

bool handle_report(Context *ctx, GError **error)
{
    UsageQuery query = {.policy = ctx->live_policy,
                        .now = ctx->now,
                        .user = arg_option(ctx, "user"),
                        .account = arg_option(ctx, "account"),
                        .viewer = ctx->viewer};
    int64_t after_key = -1;
    /* Each page of jobs names the time of the first reply, so that all the pages agree. */
    if (!read_grouping(ctx, &query.by, error) || !arg_period(ctx, &query.period, error) ||
        !arg_count(ctx, "after", 0, INT64_MAX, &after_key, error) ||
        !arg_count(ctx, "as-of", 1, ctx->now + SECOND, &query.now, error))
        return false;
    bool is_page = after_key >= 0;
    if (is_page && query.by != BY_JOB)
        return fail(error, ERROR_USAGE, "only a report by job has pages; leave 'after' out");
    describe_query(ctx->report, &query);
    query.period.until = CLAMP(query.period.until, 0, query.now);
    query.period.from = CLAMP(query.period.from, 0, query.period.until);

    ctx->records = g_byte_array_new();
    if (is_page)
        return usage_report_list_jobs(ctx->store, &query, after_key, ctx->records, ctx->report,
                                      error);
    if (!usage_report_sum_up(ctx->store, &query, ctx->records, ctx->report, error))
        return false;
    /* The demand of a few users' jobs would look like that of the whole site. */
    if (viewer_hidden(ctx->viewer) & (PRIVATE_JOBS | PRIVATE_USAGE))
        json_object_del(ctx->report, "capacity");
    return true;
}
