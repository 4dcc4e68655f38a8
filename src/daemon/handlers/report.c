/* report.c - the sums of `fatia report`, and its pages of jobs. */
#include "base/text.h"
#include "daemon/handlers/handler.h"
#include "reports/usage_report.h"

static bool read_grouping(const Context *ctx, Grouping *by, GError **error)
{
    const char *name = arg_option(ctx, "by") ? arg_option(ctx, "by") : "account";
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (*by = 0; *by < BY_COUNT; ++*by) {
        if (g_ascii_strcasecmp(name, grouping_names[*by]) == 0)
            return true;
        g_ptr_array_add(choices, (char *)grouping_names[*by]);
    }
    g_autofree char *advice = text_suggest(name, choices);
    return fail(error, ERROR_USAGE, "there is no report by '%s'; %s", name, advice);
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
    GTimeZone *zone = query.policy->zone;
    Date from = query.period.from ? date_of(query.period.from, zone) : 0;
    Date to = query.period.until == NEVER ? 0 : date_of(query.period.until - 1, zone);
    JSON_SET(ctx->report, {"now", json_of_instant(query.now)},
             {"by", json_string(grouping_names[query.by])}, {"from", date_to_json(from)},
             {"to", date_to_json(to)});
    query.period.until = CLAMP(query.period.until, 0, query.now);
    query.period.from = CLAMP(query.period.from, 0, query.period.until);

    ctx->records = g_byte_array_new();
    if (is_page)
        return usage_report_list_jobs(ctx->store, &query, after_key, ctx->records, ctx->report,
                                      error);
    return usage_report_sum_up(ctx->store, &query, ctx->records, ctx->report, error);
}
