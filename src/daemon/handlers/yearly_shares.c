/* yearly_shares.c - the yearly shares, from proposal to approval.
 *
 * What an admin proposes or adjusts is kept, so that the approval is of the values last seen. */
#include "fairshare/yearly_shares.h"
#include "daemon/handlers/handler.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST_YEAR = 1971, LAST_YEAR = 2999 };

/* It takes any struct with a value for each of the three criteria. */
#define CRITERIA_TO_JSON(values)                                                                   \
    JSON_OF({"staff", json_real((values).staff)}, {"past_usage", json_real((values).past_usage)},  \
            {"funded_hardware", json_real((values).funded_hardware)})

static json_t *line_to_json(const GPtrArray *lines, const YearlyShare *line)
{
    double total = 0;
    FOR_EACH(const YearlyShare, other, lines)
        total += g_str_equal(other->parent, line->parent) ? (double)other->shares : 0;
    return JSON_OF({"account", json_of_text(line->account)}, {"parent", json_of_text(line->parent)},
                   {"project", json_boolean(line->is_project)},
                   {"amounts", CRITERIA_TO_JSON(line->amount)},
                   {"fractions", CRITERIA_TO_JSON(line->fraction)},
                   {"weights", CRITERIA_TO_JSON(line->weight)},
                   {"blend", line->is_project ? json_null() : json_real(line->blend)},
                   {"current_fraction", json_real(line->current)},
                   {"adjusted", line->adjusted < 0 ? json_null() : json_real(line->adjusted)},
                   {"shares", json_integer(line->shares)},
                   {"fraction", json_real(total > 0 ? (double)line->shares / total : 0)});
}

static json_t *year_to_json(const Context *ctx, const GPtrArray *lines)
{
    const YearlyShare *first = lines->pdata[0];
    g_autoptr(GPtrArray) in_force = decisions_yearly_shares(ctx->decisions, ctx->today);
    json_t *accounts = json_array();
    FOR_EACH(const YearlyShare, line, lines)
        json_array_append_new(accounts, line_to_json(lines, line));
    return JSON_OF({"year", json_integer(first->year)},
                   {"state", json_string(first->approved_at ? "approved" : "proposed")},
                   {"approved_by", json_of_text(first->approved_by)},
                   {"approval_time", json_of_instant(first->approved_at)},
                   {"from", date_to_json(first->starts)},
                   {"in_force", json_boolean(g_ptr_array_find(in_force, first, NULL))},
                   {"policy_weights", CRITERIA_TO_JSON(ctx->policy->yearly_shares)},
                   {"accounts", accounts});
}

/* Returns the borrowed lines of the proposal for a year; none if it has no proposal. */
static GPtrArray *saved_proposal(const Context *ctx, int64_t year)
{
    GPtrArray *lines = g_ptr_array_new();
    FOR_EACH(YearlyShare, line, ctx->decisions->yearly_shares)
        if (!line->approved_at && line->year == year)
            g_ptr_array_add(lines, line);
    return lines;
}

static YearlyShare *find_line(const GPtrArray *lines, const char *account)
{
    FOR_EACH(YearlyShare, line, lines)
        if (g_str_equal(line->account, account))
            return line;
    return NULL;
}

/* Proposes from today's policy and use, with the adjustments of the saved proposal. */
static GPtrArray *propose(const Context *ctx, int64_t year, GError **error)
{
    if (ctx->daemon && ctx->daemon->renaming != RENAMING_DONE)
        return fail_null(error, ERROR_FAILED,
                         "a rename is still being applied to the history; try again soon");
    GTimeZone *zone = ctx->policy->zone;
    Period before = {date_start(date_first_of_year((int)year - 1), zone),
                     MIN(date_start(date_first_of_year((int)year), zone), ctx->now)};
    g_autoptr(GHashTable) usage = store_use_in_period(ctx->store, before, error);
    if (!usage)
        return NULL;
    g_autoptr(GPtrArray) in_force = decisions_yearly_shares(ctx->decisions, ctx->today);
    g_autoptr(GPtrArray) lines = yearly_shares_propose(ctx->policy, (int)year, usage, in_force);
    if (lines->len == 0)
        return fail_null(error, ERROR_FAILED,
                         "the policy has no 'accounts' to divide shares among; add some");
    g_autoptr(GPtrArray) saved = saved_proposal(ctx, year);
    FOR_EACH(const YearlyShare, old, saved) {
        YearlyShare *line = find_line(lines, old->account);
        if (line && !line->is_project)
            line->adjusted = old->adjusted;
    }
    return g_steal_pointer(&lines);
}

/* Reads --year; by default, the year of the only saved proposal. */
static bool choose_year(const Context *ctx, int64_t *year, GError **error)
{
    if (command_request_option(ctx->command, "year"))
        return arg_count(ctx, "year", FIRST_YEAR, LAST_YEAR, year, error);
    FOR_EACH(const YearlyShare, line, ctx->decisions->yearly_shares) {
        if (line->approved_at || line->year < date_year(ctx->today))
            continue;
        if (*year && *year != line->year)
            return fail(error, ERROR_USAGE,
                        "there are proposals for %" PRId64 " and %" PRId64 "; choose with --year",
                        *year, line->year);
        *year = line->year;
    }
    return *year || fail(error, ERROR_FAILED,
                         "no proposal is open; begin with 'fatia shares propose --year %d'",
                         date_year(ctx->today) + 1);
}

bool handle_shares_propose(Context *ctx, GError **error)
{
    int64_t year = date_year(ctx->today) + 1;
    if (!arg_count(ctx, "year", FIRST_YEAR, LAST_YEAR, &year, error))
        return false;
    g_autoptr(GPtrArray) lines = propose(ctx, year, error);
    if (!lines || !yearly_shares_divide(ctx->policy, lines, error))
        return false;
    if (ctx->is_admin && !command_request_option(ctx->command, "dry-run"))
        store_set_yearly_shares(ctx->store, year, lines);
    json_object_update_new(ctx->report, year_to_json(ctx, lines));
    return true;
}

/* Applies "theory=35.5%" or "theory=auto". */
static bool adjust(const Context *ctx, const GPtrArray *lines, const char *argument, GError **error)
{
    g_autofree char *account = g_strndup(argument, strcspn(argument, "="));
    g_autofree char *value =
        g_strdelimit(g_strdup(strchr(argument, '=') ? strchr(argument, '=') + 1 : ""), ",", '.');
    char *end = value;
    double percent = g_ascii_isdigit(*value) ? g_ascii_strtod(value, &end) : 0;
    bool is_auto = g_ascii_strcasecmp(value, "auto") == 0;
    if (!is_auto && (end == value || percent > 100 || (*end && !g_str_equal(end, "%"))))
        return fail(error, ERROR_USAGE,
                    "'%s' is not an adjustment; write ACCOUNT=35%%, up to 100%%, or ACCOUNT=auto",
                    argument);
    YearlyShare *line = find_line(lines, account);
    if (!name_table_find(&ctx->policy->accounts, account))
        return refuse_name(&ctx->policy->accounts, "account", account, error);
    if (!line || line->is_project)
        return fail(error, ERROR_FAILED,
                    "%s is outside the yearly shares; change its 'shares' in the policy", account);
    line->adjusted = is_auto ? -1 : percent / 100;
    return true;
}

bool handle_shares_adjust(Context *ctx, GError **error)
{
    int64_t year = 0;
    g_autoptr(GPtrArray) lines = choose_year(ctx, &year, error) ? propose(ctx, year, error) : NULL;
    if (!lines)
        return false;
    g_autoptr(GString) changes = g_string_new(NULL);
    for (char **argument = ctx->command->args; *argument; argument++) {
        if (!adjust(ctx, lines, *argument, error))
            return false;
        g_string_append_printf(changes, "%s%s", changes->len ? ", " : "", *argument);
    }
    if (!yearly_shares_divide(ctx->policy, lines, error))
        return false;
    store_set_yearly_shares(ctx->store, year, lines);
    g_autofree char *subject = g_strdup_printf("shares %" PRId64, year);
    audit_record(ctx, (AuditEntry){.subject = subject}, "%s", changes->str);
    json_object_update_new(ctx->report, year_to_json(ctx, lines));
    return true;
}

static bool check_accounts(const GPtrArray *saved, const GPtrArray *fresh, GError **error)
{
    bool is_same = saved->len == fresh->len;
    FOR_EACH(const YearlyShare, line, saved) {
        const YearlyShare *now = find_line(fresh, line->account);
        is_same &=
            now && now->is_project == line->is_project && g_str_equal(now->parent, line->parent);
    }
    return is_same || fail(error, ERROR_FAILED,
                           "the policy's accounts have changed since the proposal; look at 'fatia "
                           "shares propose --year %" PRId64 "' again first",
                           ((const YearlyShare *)saved->pdata[0])->year);
}

static bool choose_start(const Context *ctx, int64_t year, Date *start, GError **error)
{
    *start = MAX(date_first_of_year((int)year), ctx->today);
    if (!arg_date(ctx, "from", start, error))
        return false;
    if (year < date_year(ctx->today))
        return fail(error, ERROR_FAILED, "%" PRId64 " is over; approve shares for %d or later",
                    year, date_year(ctx->today));
    g_autofree char *today = date_format(ctx->today);
    return (*start >= ctx->today && date_year(*start) <= year) ||
           fail(error, ERROR_FAILED, "give a --from between %s and %" PRId64 "-12-31", today, year);
}

bool handle_shares_approve(Context *ctx, GError **error)
{
    int64_t year = 0;
    Date start = 0;
    if (!choose_year(ctx, &year, error) || !choose_start(ctx, year, &start, error))
        return false;
    g_autoptr(GPtrArray) fresh = propose(ctx, year, error);
    g_autoptr(GPtrArray) lines = saved_proposal(ctx, year);
    if (!fresh || (lines->len > 0 && !check_accounts(lines, fresh, error)))
        return false;
    if (lines->len == 0)
        g_ptr_array_extend(lines, fresh, NULL, NULL);

    g_autoptr(GString) values = g_string_new(NULL);
    FOR_EACH(YearlyShare, line, lines) {
        line->approved_at = ctx->now;
        line->approved_by = g_strdup(ctx->caller_name);
        line->starts = start;
        g_string_append_printf(values, "%s%s %" PRId64, line_index ? ", " : "", line->account,
                               line->shares);
    }
    store_set_yearly_shares(ctx->store, year, lines);
    g_autofree char *subject = g_strdup_printf("shares %" PRId64, year);
    g_autofree char *date = date_format(start);
    audit_record(ctx, (AuditEntry){.subject = subject}, "from %s: %s", date, values->str);
    ctx->affects_jobs = true;

    g_autoptr(GPtrArray) in_force = decisions_yearly_shares(ctx->decisions, ctx->today);
    json_object_update_new(ctx->report, year_to_json(ctx, lines));
    bool is_latest = in_force->len == 0 || ((YearlyShare *)in_force->pdata[0])->year <= year;
    JSON_SET(ctx->report, {"in_force", json_boolean(start == ctx->today && is_latest)});
    return true;
}

bool handle_shares_list(Context *ctx, GError **error)
{
    int64_t year = 0;
    if (!arg_count(ctx, "year", FIRST_YEAR, LAST_YEAR, &year, error))
        return false;
    json_t *approvals = context_add_list(ctx, "approvals");
    const GPtrArray *all = ctx->decisions->yearly_shares;
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    FOR_EACH(YearlyShare, line, all) {
        if (!line->approved_at || (year && line->year != year))
            continue;
        g_ptr_array_add(lines, line);
        const YearlyShare *next = line_index + 1 < all->len ? all->pdata[line_index + 1] : NULL;
        if (next && next->approved_at == line->approved_at)
            continue;
        json_array_append_new(approvals, year_to_json(ctx, lines));
        g_ptr_array_set_size(lines, 0);
    }
    return true;
}
