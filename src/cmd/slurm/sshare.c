#include "base/size.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/layout.h"

#include <inttypes.h>

static const char usage[] =
    "Usage: sshare [OPTION]...\n"
    "Show shares, use and factors: of the accounts, and by default of yourself.\n"
    "'fatia share' shows the same in plainer terms.\n"
    "\n"
    "  -a, --all       -u, --users NAMES  -A, --accounts NAMES  -U, --Users\n"
    "  -l, --long      -n, --noheader     -p, --parsable        -P, --parsable2\n"
    "  -o, --format Account%30,User,FairShare\n";

enum {
    ACCOUNT,
    USER,
    RAW_SHARES,
    NORM_SHARES,
    RAW_USAGE,
    NORM_USAGE,
    EFFECTIVE_USAGE,
    FACTOR,
    LEVEL_FS,
    BLANK,
    RUN_MINUTES
};

static const Column columns[] = {
    {"Account", ACCOUNT, .width = -20},
    {"User", USER, .width = 10},
    {"RawShares", RAW_SHARES, .width = 10},
    {"NormShares", NORM_SHARES, .width = 11},
    {"RawUsage", RAW_USAGE, .width = 11},
    {"NormUsage", NORM_USAGE, .width = 11},
    {"EffectvUsage", EFFECTIVE_USAGE, .width = 13},
    {"FairShare", FACTOR, .width = 10},
    {"LevelFS", LEVEL_FS, .width = 10},
    {"Partition", BLANK, .width = 12},
    {"GrpTRESMins", BLANK, .width = 30},
    {"TRESRunMins", RUN_MINUTES, .width = 30},
    {0},
};

typedef struct {
    const json_t *association;
    int indent;
    bool is_fair_tree;
} SshareRow;

static char *read_fraction(const json_t *association, const char *key)
{
    return json_is_null(json_object_get(association, key))
               ? NULL
               : g_strdup_printf("%.6f", json_number_at(association, key));
}

static char *describe_run_minutes(const json_t *left)
{
    return g_strdup_printf(
        "cpu=%.0f,mem=%.0f,energy=0,node=%.0f,billing=%.0f,fs/disk=0,vmem=0,pages=0,gres/gpu=%.0f",
        json_number_at(left, "cpus"), json_number_at(left, "memory_bytes") / MIB,
        json_number_at(left, "nodes"), json_number_at(left, "billing"),
        json_number_at(left, "gpus"));
}

static char *read_cell(const void *item, int field)
{
    const SshareRow *row = item;
    const json_t *at = row->association;
    bool is_root = json_count_at(at, "depth") == 0;
    bool defers = json_is_null(json_object_get(at, "shares"));
    switch (field) {
    case ACCOUNT:
        return g_strdup_printf("%*s%s", row->indent, "", json_text_at(at, "account"));
    case USER:
        return g_strdup(json_text_at(at, "user"));
    case RAW_SHARES:
        return is_root  ? NULL
               : defers ? g_strdup("parent")
                        : job_field_number(json_count_at(at, "shares"));
    case NORM_SHARES:
        return read_fraction(at, row->is_fair_tree ? "level_share" : "share");
    case RAW_USAGE:
        return job_field_number((int64_t)(json_number_at(at, "usage_hours") * HOUR / SECOND));
    case NORM_USAGE:
        return is_root ? NULL : read_fraction(at, "usage_fraction");
    case EFFECTIVE_USAGE:
        return read_fraction(at, "effective_usage");
    case FACTOR:
        return read_fraction(at, "factor");
    case LEVEL_FS:
        if (row->is_fair_tree && !is_root && !defers &&
            json_is_null(json_object_get(at, "level_fs")))
            return g_strdup("inf");
        return read_fraction(at, "level_fs");
    case RUN_MINUTES:
        return describe_run_minutes(json_object_get(at, "minutes_left"));
    default:
        return NULL;
    }
}

typedef struct {
    char **users, **accounts;
    const char *format;
    bool all_users, users_alone, is_long;
} SshareQuery;

static bool is_wanted(const SshareQuery *query, const json_t *association)
{
    const char *user = json_text_at(association, "user");
    return list_allows(query->accounts, json_text_at(association, "account")) &&
           (user ? list_allows(query->users, user) : !query->users_alone);
}

static int show(const SshareQuery *query, Layout *layout)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = client_report("share", NULL, &error);
    if (!report)
        return command_failed("slurm_associations_get_shares", error);
    bool is_fair_tree = g_str_equal(json_text_at(report, "algorithm"), "fair_tree");
    g_autofree char *usual = g_strconcat(
        "Account,User,RawShares,NormShares,RawUsage,", query->is_long ? "NormUsage," : "",
        "EffectvUsage,FairShare", query->is_long && is_fair_tree ? ",LevelFS" : "",
        query->is_long ? ",GrpTRESMins,TRESRunMins" : "", NULL);
    if (!layout_parse_fields(layout, query->format ? query->format : usual))
        return 1;

    layout_print_heading(layout);
    g_autoptr(GArray) indents =
        g_array_new(FALSE, TRUE, sizeof(int)); /* by depth: ancestors shown */
    FOR_EACH_JSON(association, json_object_get(report, "associations")) {
        guint depth = json_count_at(association, "depth");
        g_array_set_size(indents, depth + 2);
        int indent = g_array_index(indents, int, depth);
        bool wanted = is_wanted(query, association);
        g_array_index(indents, int, depth + 1) = indent + wanted;
        if (wanted)
            layout_print_row(layout, &(SshareRow){association, indent, is_fair_tree});
    }
    return 0;
}

int sshare(int argc, char **argv)
{
    static const struct option options[] = {
        {"accounts", required_argument, NULL, 'A'},
        {"all", no_argument, NULL, 'a'},
        {"clusters", required_argument, NULL, 'M'},
        {"format", required_argument, NULL, 'o'},
        {"long", no_argument, NULL, 'l'},
        {"noheader", no_argument, NULL, 'n'},
        {"parsable", no_argument, NULL, 'p'},
        {"parsable2", no_argument, NULL, 'P'},
        {"users", required_argument, NULL, 'u'},
        {"Users", no_argument, NULL, 'U'},
        COMMON_OPTIONS,
        {0},
    };
    SshareQuery query = {0};
    g_auto(Layout) layout = {columns, read_cell};
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 'u' || option == 'A')
            list_add(option == 'u' ? &query.users : &query.accounts, optarg);
        query.format = option == 'o' ? optarg : query.format;
        query.all_users |= option == 'a';
        query.users_alone |= option == 'U';
        query.is_long |= option == 'l';
        layout.no_heading |= option == 'n';
        layout.delimiter = option == 'p' || option == 'P' ? "|" : layout.delimiter;
        layout.trailing_delimiter |= option == 'p';
    }
    if (!query.users && !query.all_users)
        list_add_self(&query.users);
    int status = show(&query, &layout);
    g_strfreev(query.users);
    g_strfreev(query.accounts);
    return status;
}
