#include "fairshare/yearly_shares.h"

#include "base/apportion.h"
#include "base/error.h"
#include "base/foreach.h"
#include "fairshare/shares.h"
#include "reservations/funding.h"

#include <math.h>

#define SLACK 0.00005 /* values are typed to a hundredth of a percent */

static const Account *account_named(const Policy *policy, const char *name)
{
    return name_table_find(&policy->accounts, name);
}

static void add_amounts(const Policy *policy, GHashTable *usage, const Association *at,
                        YearlyShare *line)
{
    const double *used = g_hash_table_lookup(usage, at->account);
    line->amount.staff += (double)account_named(policy, at->account)->staff;
    line->amount.past_usage += used ? *used : 0;
    line->amount.funded_hardware += funding_hourly_cost(policy, at->account);
    FOR_EACH(const Association, child, at->children)
        if (!child->user && !account_named(policy, child->account)->is_project)
            add_amounts(policy, usage, child, line);
}

/* Sets each sector's blend. If a term is 0 for everyone, the other terms take its weight. */
static void blend(const Policy *policy, GPtrArray *siblings)
{
    YearlyShare all = {0};
    FOR_EACH(const YearlyShare, line, siblings) {
        if (line->is_project)
            continue;
        all.amount.staff += line->amount.staff;
        all.amount.past_usage += line->amount.past_usage;
        all.amount.funded_hardware += line->amount.funded_hardware;
        all.current += line->current;
    }
    double staff = all.amount.staff > 0 ? policy->yearly_shares.staff : 0;
    double usage = all.amount.past_usage > 0 ? policy->yearly_shares.past_usage : 0;
    double funded = all.amount.funded_hardware > 0 ? policy->yearly_shares.funded_hardware : 0;
    double weights = staff + usage + funded;

    FOR_EACH(YearlyShare, line, siblings) {
        line->weight.staff = safe_ratio(staff, weights);
        line->weight.past_usage = safe_ratio(usage, weights);
        line->weight.funded_hardware = safe_ratio(funded, weights);
        if (line->is_project)
            continue;
        line->fraction.staff = safe_ratio(line->amount.staff, all.amount.staff);
        line->fraction.past_usage = safe_ratio(line->amount.past_usage, all.amount.past_usage);
        line->fraction.funded_hardware =
            safe_ratio(line->amount.funded_hardware, all.amount.funded_hardware);
        line->blend = line->weight.staff * line->fraction.staff +
                      line->weight.past_usage * line->fraction.past_usage +
                      line->weight.funded_hardware * line->fraction.funded_hardware;
        if (weights <= 0)
            line->blend = safe_ratio(line->current, all.current);
    }
}

static bool has_own_shares(const Association *child)
{
    return !child->user && !association_uses_parent_share(child);
}

static void propose_below(const Policy *policy, int year, GHashTable *usage,
                          const Association *above, GPtrArray *lines)
{
    double shares = 0;
    FOR_EACH(const Association, child, above->share_children)
        shares += has_own_shares(child) ? (double)child->shares : 0;

    g_autoptr(GPtrArray) siblings = g_ptr_array_new();
    FOR_EACH(const Association, child, above->share_children) {
        if (!has_own_shares(child))
            continue;
        YearlyShare *line =
            NEW(YearlyShare, .year = year, .account = g_strdup(child->account),
                .parent = g_strdup(above->account),
                .is_project = account_named(policy, child->account)->is_project,
                .current = safe_ratio((double)child->shares, shares), .adjusted = -1);
        add_amounts(policy, usage, child, line);
        g_ptr_array_add(siblings, line);
        g_ptr_array_add(lines, line);
    }
    blend(policy, siblings);
    FOR_EACH(const Association, child, above->share_children)
        if (has_own_shares(child))
            propose_below(policy, year, usage, child, lines);
}

GPtrArray *yearly_shares_propose(const Policy *policy, int year, GHashTable *usage,
                                 const GPtrArray *in_force)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func((GDestroyNotify)yearly_share_destroy);
    Shares *shares = shares_create(policy);
    shares_apply_yearly(shares, in_force);
    propose_below(policy, year, usage, shares->root, lines);
    shares_destroy(shares);
    yearly_shares_divide(policy, lines, NULL);
    return lines;
}

/* Gives each sector at least one share. With none, a new sector would have a factor of 0. */
static void leave_none_empty(const GPtrArray *lines)
{
    FOR_EACH(YearlyShare, line, lines) {
        YearlyShare *largest = line;
        FOR_EACH(YearlyShare, other, lines)
            if (line->shares == 0 && other->shares > largest->shares)
                largest = other;
        if (largest->shares > 1 && largest != line) {
            largest->shares--;
            line->shares++;
        }
    }
}

static void apportion_shares(const GPtrArray *lines, int64_t total)
{
    g_autofree double *weights = g_new0(double, lines->len);
    g_autofree int64_t *parts = g_new0(int64_t, lines->len);
    FOR_EACH(const YearlyShare, line, lines)
        weights[line_index] = line->adjusted < 0 ? line->blend : line->adjusted;
    apportion(total, weights, parts, lines->len);
    FOR_EACH(YearlyShare, line, lines)
        line->shares = parts[line_index];
}

/* The file's shares are multiplied by a power of ten, which keeps a project's fraction exact. */
static bool divide_among(const Policy *policy, const GPtrArray *siblings, GError **error)
{
    int64_t in_file = 0;
    FOR_EACH(const YearlyShare, line, siblings)
        in_file += account_named(policy, line->account)->shares;
    int64_t scale = 1;
    while (in_file > 0 && in_file * scale < MIN_SHARES)
        scale *= 10;
    int64_t total = in_file * scale;

    g_autoptr(GPtrArray) adjusted = g_ptr_array_new();
    g_autoptr(GPtrArray) blended = g_ptr_array_new();
    int64_t for_sectors = total;
    double claimed = 0;
    FOR_EACH(YearlyShare, line, siblings) {
        line->shares = line->is_project ? account_named(policy, line->account)->shares * scale : 0;
        for_sectors -= line->shares;
        claimed += MAX(line->adjusted, 0);
        if (!line->is_project)
            g_ptr_array_add(line->adjusted < 0 ? blended : adjusted, line);
    }
    double available = safe_ratio((double)for_sectors, (double)total);
    if (claimed > available + SLACK * adjusted->len ||
        (blended->len == 0 && claimed < available - SLACK * adjusted->len))
        return fail(error, ERROR_FAILED,
                    "the adjusted values add up to %.2f%%, and the sectors have %.2f%% to divide; "
                    "change one, or leave one to the blend with ACCOUNT=auto",
                    100 * claimed, 100 * available);

    int64_t fixed = blended->len ? MIN(llround(claimed * (double)total), for_sectors) : for_sectors;
    apportion_shares(adjusted, fixed);
    apportion_shares(blended, for_sectors - fixed);
    leave_none_empty(blended);
    return true;
}

bool yearly_shares_divide(const Policy *policy, GPtrArray *lines, GError **error)
{
    g_autoptr(GPtrArray) siblings = g_ptr_array_new();
    FOR_EACH(YearlyShare, line, lines) {
        g_ptr_array_add(siblings, line);
        const YearlyShare *next = line_index + 1 < lines->len ? lines->pdata[line_index + 1] : NULL;
        if (next && g_str_equal(next->parent, line->parent))
            continue;
        if (!divide_among(policy, siblings, error))
            return false;
        g_ptr_array_set_size(siblings, 0);
    }
    return true;
}
