/* sshare.c - shows shares, use and fair-share factors. */
#include "base/size.h"
#include "base/string_pool.h"
#include "cmd/slurm/layout.h"
#include "os/user.h"

#include <inttypes.h>

static const char usage[] =
    "Usage: sshare [OPTION]...\n"
    "Show shares, use and factors: of the accounts, and by default of yourself.\n"
    "'fatia share' shows the same in plainer terms.\n"
    "\n"
    "  -a, --all       -u, --users NAMES  -A, --accounts NAMES  -U, --Users\n"
    "  -l, --long      -n, --noheader     -p, --parsable        -P, --parsable2\n"
    "  -o, --format Account%30,User,FairShare\n";

static const Column columns[] = {
    {"Account", .width = -20},
    {"User", .width = 10},
    {"RawShares", .width = 10},
    {"NormShares", .width = 11},
    {"RawUsage", .width = 11},
    {"NormUsage", .width = 11},
    {"EffectvUsage", .width = 13},
    {"FairShare", .width = 10},
    {"LevelFS", .width = 10},
    {"Partition", .width = 12},
    {"GrpTRESMins", .width = 30},
    {"TRESRunMins", .width = 30},
    {0},
};

static const char *fraction_at(StringPool *pool, const json_t *object, const char *key)
{
    if (json_is_null(json_object_get(object, key)))
        return NULL;
    return pool_printf(pool, "%.6f", json_number_at(object, key));
}

static const char *describe_run_minutes(StringPool *pool, const json_t *left)
{
    return pool_printf(
        pool,
        "cpu=%.0f,mem=%.0f,energy=0,node=%.0f,billing=%.0f,fs/disk=0,vmem=0,pages=0,gres/gpu=%.0f",
        json_number_at(left, "cpus"), json_number_at(left, "memory_bytes") / MIB,
        json_number_at(left, "nodes"), json_number_at(left, "billing"),
        json_number_at(left, "gpus"));
}

static void print_association(const Layout *layout, const json_t *row, int indent,
                              bool is_fair_tree)
{
    g_autoptr(StringPool) pool = string_pool_create();
    bool is_root = json_count_at(row, "depth") == 0;
    bool has_shares = !json_is_null(json_object_get(row, "shares"));
    const char *shares =
        has_shares ? pool_printf(pool, "%" PRId64, json_count_at(row, "shares")) : "parent";
    int64_t seconds = (int64_t)(json_number_at(row, "usage_hours") * HOUR / SECOND);
    const char *level = fraction_at(pool, row, "level_fs");
    const Cell cells[] = {
        {"Account", pool_printf(pool, "%*s%s", indent, "", json_text_at(row, "account"))},
        {"User", json_text_at(row, "user")},
        {"RawShares", is_root ? NULL : shares},
        {"NormShares", fraction_at(pool, row, is_fair_tree ? "level_share" : "share")},
        {"RawUsage", pool_printf(pool, "%" PRId64, seconds)},
        {"NormUsage", is_root ? NULL : fraction_at(pool, row, "usage_fraction")},
        {"EffectvUsage", fraction_at(pool, row, "effective_usage")},
        {"FairShare", fraction_at(pool, row, "factor")},
        {"LevelFS", !level && is_fair_tree && !is_root && has_shares ? "inf" : level},
        {"TRESRunMins", describe_run_minutes(pool, json_object_get(row, "minutes_left"))},
        {0},
    };
    layout_print_row(layout, cells);
}

int sshare(int argc, char **argv)
{
    g_auto(Layout) layout = {columns};
    g_auto(GStrv) users = NULL;
    g_auto(GStrv) accounts = NULL;
    const char *format = NULL;
    bool all_users = false;
    bool only_users = false;
    bool is_long = false;
    const SlurmOption options[] = {
        {"accounts", 'A', VALUE, .list = &accounts},
        {"all", 'a', FLAG, .flag = &all_users},
        {"clusters", 'M', VALUE},
        {"format", 'o', VALUE, .text = &format},
        {"long", 'l', FLAG, .flag = &is_long},
        {"noheader", 'n', FLAG, .flag = &layout.no_heading},
        {"parsable", 'p', FLAG, option_set_parsable, &layout, .flag = &layout.trailing_delimiter},
        {"parsable2", 'P', FLAG, option_set_parsable, &layout},
        {"users", 'u', VALUE, .list = &users},
        {"Users", 'U', FLAG, .flag = &only_users},
        {0},
    };
    command_read_options(argc, argv, usage, options);
    g_autofree char *self = users || all_users ? NULL : user_name(geteuid());
    if (self)
        list_add(&users, self);

    g_autoptr(json_t) report = report_or_exit("share", "slurm_associations_get_shares");
    bool is_fair_tree = json_is_at(report, "algorithm", "fair_tree");
    g_autofree char *default_format =
        g_strconcat("Account,User,RawShares,NormShares,RawUsage,", is_long ? "NormUsage," : "",
                    "EffectvUsage,FairShare", is_long && is_fair_tree ? ",LevelFS" : "",
                    is_long ? ",GrpTRESMins,TRESRunMins" : "", NULL);
    if (!layout_parse_fields(&layout, format ? format : default_format))
        return 1;

    layout_print_heading(&layout);
    /* A row is indented by the number of its ancestors that are shown. This holds it by depth. */
    g_autoptr(GArray) indents = g_array_new(FALSE, TRUE, sizeof(int));
    FOR_EACH_JSON(row, json_object_get(report, "associations")) {
        const char *user = json_text_at(row, "user");
        bool is_shown = list_allows(accounts, json_text_at(row, "account")) &&
                        (user ? list_allows(users, user) : !only_users);
        guint depth = json_count_at(row, "depth");
        g_array_set_size(indents, depth + 2);
        int indent = g_array_index(indents, int, depth);
        g_array_index(indents, int, depth + 1) = indent + is_shown;
        if (is_shown)
            print_association(&layout, row, indent, is_fair_tree);
    }
    return 0;
}
