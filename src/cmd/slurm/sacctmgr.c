/* sacctmgr - the policy's accounts, users and QoS, to read. */
#include "base/foreach.h"
#include "base/size.h"
#include "client/output.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/layout.h"

#include <inttypes.h>
#include <string.h>

#define ASSOCIATION_FIELDS                                                                         \
    "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins," \
    "MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmitJobs,MaxWall,MaxTRESMins,QOS,DefaultQOS,"             \
    "GrpTRESRunMins"
#define QOS_FIELDS                                                                                 \
    "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,"  \
    "GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,"         \
    "MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES"
#define USER_FIELDS "User,DefaultAccount,AdminLevel"
#define ACCOUNT_FIELDS "Account,Description,Organization"
#define MORE_FIELDS "Share,Priority,MaxJobs,MaxWall,QOS,DefaultQOS"

static const char usage[] =
    "Usage: sacctmgr [OPTION]... show WHAT [NAME]... [user=|account=|name=NAMES] [format=FIELDS]\n"
    "Show the policy's assoc [tree], user, account, qos, cluster or tres. To change them, edit "
    "the\n"
    "policy file.\n"
    "\n"
    "  -n, --noheader   -p, --parsable   -P, --parsable2   -s, --associations\n";

typedef enum {
    BLANK,
    ACCOUNT,
    ADMIN,
    CLUSTER,
    DEFAULT_ACCOUNT,
    DEFAULT_QOS,
    SHARE,
    FLAGS,
    GRACE,
    ID,
    MAX_JOBS,
    MAX_TRES,
    MAX_WALL,
    NAME,
    PARENT,
    PREEMPT_MODE,
    PRIORITY,
    QOS,
    TYPE,
    USAGE_FACTOR,
    USER,
    CELL_COUNT
} SacctmgrField;

static const Column columns[] = {
    {"Account", ACCOUNT, .width = 10},
    {"Admin", ADMIN, .name = "AdminLevel", .width = 9},
    {"Cluster", CLUSTER, .width = 10},
    {"Def Acct", DEFAULT_ACCOUNT, .name = "DefaultAccount", .width = 10},
    {"Def QOS", DEFAULT_QOS, .name = "DefaultQOS", .width = 9},
    {"Def QOS", DEFAULT_QOS, .name = "DefQOS", .width = 9},
    {"Descr", ACCOUNT, .name = "Description", .width = 20},
    {"Share", SHARE, .name = "Fairshare", .width = 9},
    {"Flags", FLAGS, .width = 40},
    {"GraceTime", GRACE, .width = 10},
    {"GrpJobs", BLANK, .width = 7},
    {"GrpSubmit", BLANK, .name = "GrpSubmitJobs", .width = 9},
    {"GrpTRES", BLANK, .width = 13},
    {"GrpTRESMins", BLANK, .width = 13},
    {"GrpTRESRunMins", BLANK, .width = 13},
    {"GrpWall", BLANK, .width = 11},
    {"ID", ID, .width = 6},
    {"MaxJobs", BLANK, .width = 7},
    {"MaxJobsPA", BLANK, .width = 9},
    {"MaxJobsPU", MAX_JOBS, .width = 9},
    {"MaxJobsPU", MAX_JOBS, .name = "MaxJobsPerUser", .width = 9},
    {"MaxSubmit", BLANK, .name = "MaxSubmitJobs", .width = 9},
    {"MaxSubmitPA", BLANK, .width = 11},
    {"MaxSubmitPU", BLANK, .width = 11},
    {"MaxSubmitPU", BLANK, .name = "MaxSubmitJobsPerUser", .width = 11},
    {"MaxTRES", BLANK, .width = 13},
    {"MaxTRESMins", BLANK, .width = 13},
    {"MaxTRESPA", BLANK, .width = 13},
    {"MaxTRES", BLANK, .name = "MaxTRESPerJob", .width = 13},
    {"MaxTRESPerNode", BLANK, .width = 14},
    {"MaxTRESPU", MAX_TRES, .width = 13},
    {"MaxTRESPU", MAX_TRES, .name = "MaxTRESPerUser", .width = 13},
    {"MaxWall", MAX_WALL, .name = "MaxWallDurationPerJob", .width = 11},
    {"MinTRES", BLANK, .width = 13},
    {"Name", NAME, .width = 10},
    {"Org", ACCOUNT, .name = "Organization", .width = 20},
    {"ParentName", PARENT, .width = 10},
    {"Partition", BLANK, .width = 10},
    {"Preempt", BLANK, .width = 10},
    {"PreemptExemptTime", BLANK, .width = 19},
    {"PreemptMode", PREEMPT_MODE, .width = 11},
    {"Priority", PRIORITY, .width = 10},
    {"QOS", QOS, .name = "QOSLevel", .width = 20},
    {"Share", SHARE, .name = "Shares", .width = 9},
    {"Type", TYPE, .width = 8},
    {"UsageFactor", USAGE_FACTOR, .width = 11},
    {"UsageThres", BLANK, .width = 10},
    {"User", USER, .width = 10},
    {0},
};

typedef struct {
    const char *cells[CELL_COUNT];
} SacctmgrRow;

typedef struct {
    Output out;
    Layout layout;
    char **names, **users, **accounts;
    const char *fields;
    bool as_tree, with_associations;
} SacctmgrQuery;

static char *read_cell(const void *row, int field)
{
    return g_strdup(((const SacctmgrRow *)row)->cells[field]);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *sorted_keys(const json_t *object)
{
    GPtrArray *keys = g_ptr_array_new();
    for (void *at = json_object_iter((json_t *)object); at;
         at = json_object_iter_next((json_t *)object, at))
        g_ptr_array_add(keys, (char *)json_object_iter_key(at));
    g_ptr_array_sort(keys, by_text);
    return keys;
}

static const json_t *member(const SacctmgrQuery *query, const char *table, const char *name)
{
    return json_object_get(json_object_get(query->out.report, table), name);
}

static const char *count_at(Output *out, const json_t *object, const char *key)
{
    return json_is_integer(json_object_get(object, key))
               ? output_format(out, "%" PRId64, json_count_at(object, key))
               : NULL;
}

/* Those that are open, and those granted to `user` (or NULL). */
static void fill_in_qos(Output *out, SacctmgrRow *row, const json_t *choice, const char *user)
{
    g_autoptr(json_t) open = json_object();
    FOR_EACH_JSON(name, json_object_get(choice, "open"))
        json_object_set_new(open, json_string_value(name), json_null());
    FOR_EACH_JSON(grant, json_object_get(out->report, "grants"))
        if (json_is_at(grant, "user", user))
            json_object_set_new(open, json_text_at(grant, "qos"), json_null());
    g_autoptr(GPtrArray) names = sorted_keys(open);
    g_ptr_array_add(names, NULL);
    row->cells[QOS] = output_keep(out, g_strjoinv(",", (char **)names->pdata));
    row->cells[DEFAULT_QOS] = json_text_at(choice, "default");
}

/* With what holds for the root account. */
static SacctmgrRow begin_row(SacctmgrQuery *query)
{
    Output *out = &query->out;
    SacctmgrRow row = {{[CLUSTER] = json_text_at(out->report, "cluster")}};
    fill_in_qos(out, &row, json_object_get(member(query, "accounts", "root"), "qos"), NULL);
    return row;
}

static void print_user(SacctmgrQuery *query, SacctmgrRow row, const char *name, const char *account,
                       size_t place)
{
    const json_t *user = member(query, "users", name);
    const char *shares = count_at(&query->out, json_object_get(user, "shares"), account);
    row.cells[USER] = row.cells[NAME] = name;
    fill_in_qos(&query->out, &row, json_array_get(json_object_get(user, "qos"), place), name);
    row.cells[DEFAULT_ACCOUNT] =
        json_string_value(json_array_get(json_object_get(user, "accounts"), 0));
    row.cells[ADMIN] = json_is_true(json_object_get(user, "admin")) ? "Administrator" : "None";
    row.cells[SHARE] = shares ? shares : "parent";
    row.cells[PARENT] = NULL;
    if (list_allows(query->users, name) && list_allows(query->accounts, account))
        layout_print_row(&query->layout, &row);
}

static void show_users(SacctmgrQuery *query, SacctmgrRow row)
{
    g_autoptr(GPtrArray) names = sorted_keys(json_object_get(query->out.report, "users"));
    FOR_EACH(const char, name, names)
        FOR_EACH_JSON(account, json_object_get(member(query, "users", name), "accounts")) {
            row.cells[ACCOUNT] = query->with_associations ? json_string_value(account) : NULL;
            if ((query->with_associations || account_index == 0) && list_allows(query->names, name))
                print_user(query, row, name, json_string_value(account), account_index);
        }
}

static void print_account(SacctmgrQuery *query, SacctmgrRow row, const char *name, int depth)
{
    Output *out = &query->out;
    const json_t *account = member(query, "accounts", name);
    const char *shares = count_at(out, account, "shares");
    row.cells[ACCOUNT] = output_format(out, "%*s%s", depth, "", name);
    row.cells[NAME] = name;
    row.cells[PARENT] = json_text_at(account, "parent");
    fill_in_qos(out, &row, json_object_get(account, "qos"), NULL);
    row.cells[SHARE] = shares ? shares : "parent";
    if (!query->users && list_allows(query->accounts, name))
        layout_print_row(&query->layout, &row);
    if (!query->with_associations)
        return;
    row.cells[ACCOUNT] = output_format(out, "%*s%s", depth + query->as_tree, "", name);
    g_autoptr(GPtrArray) users = sorted_keys(json_object_get(out->report, "users"));
    FOR_EACH(const char, user, users)
        FOR_EACH_JSON(own, json_object_get(member(query, "users", user), "accounts"))
            if (g_str_equal(json_string_value(own), name))
                print_user(query, row, user, name, own_index);
}

static void show_accounts(SacctmgrQuery *query, SacctmgrRow row)
{
    g_autoptr(GPtrArray) names = sorted_keys(json_object_get(query->out.report, "accounts"));
    FOR_EACH(const char, name, names)
        if (list_allows(query->names, name))
            print_account(query, row, name, 0);
}

static void print_branch(SacctmgrQuery *query, SacctmgrRow row, const GPtrArray *names,
                         const char *name, int depth)
{
    print_account(query, row, name, depth);
    FOR_EACH(const char, child, names)
        if (json_is_at(member(query, "accounts", child), "parent", name))
            print_branch(query, row, names, child, depth + query->as_tree);
}

static void show_associations(SacctmgrQuery *query, SacctmgrRow row)
{
    g_autoptr(GPtrArray) names = sorted_keys(json_object_get(query->out.report, "accounts"));
    query->with_associations = true;
    print_branch(query, row, names, "root", 0);
}

static const char *describe_caps(Output *out, const json_t *caps)
{
    GString *text = g_string_new(NULL);
    if (json_object_get(caps, "cpus"))
        g_string_append_printf(text, ",cpu=%s", count_at(out, caps, "cpus"));
    if (json_object_get(caps, "gpus"))
        g_string_append_printf(text, ",gres/gpu=%s", count_at(out, caps, "gpus"));
    if (json_object_get(caps, "memory"))
        g_string_append_printf(text, ",mem=%s",
                               output_keep(out, size_format(json_count_at(caps, "memory"))));
    return output_keep(out, g_string_free(g_string_erase(text, 0, text->len > 0), FALSE));
}

static void show_qos(SacctmgrQuery *query, SacctmgrRow common)
{
    Output *out = &query->out;
    FOR_EACH_JSON(qos, json_object_get(out->report, "qos")) {
        Duration longest = json_duration_at(qos, "max_time_seconds");
        SacctmgrRow row = {
            {[NAME] = json_text_at(qos, "name"),
             [PRIORITY] = count_at(out, qos, "priority"),
             [GRACE] = "00:00:00",
             [PREEMPT_MODE] = "cluster",
             [FLAGS] = "DenyOnLimit",
             [USAGE_FACTOR] = output_format(out, "%f", json_number_at(qos, "usage_factor")),
             [MAX_WALL] =
                 longest == UNLIMITED ? NULL : output_keep(out, duration_format_clock(longest)),
             [MAX_TRES] = describe_caps(out, json_object_get(qos, "per_user")),
             [MAX_JOBS] = count_at(out, json_object_get(qos, "per_user"), "running_jobs")}};
        if (list_allows(query->names, row.cells[NAME]))
            layout_print_row(&query->layout, &row);
    }
}

static void show_cluster(SacctmgrQuery *query, SacctmgrRow row)
{
    layout_print_row(&query->layout, &row);
}

static void show_tres(SacctmgrQuery *query, SacctmgrRow common)
{
    static const char *const kinds[][3] = {{"cpu", "", "1"},
                                           {"mem", "", "2"},
                                           {"node", "", "4"},
                                           {"billing", "", "5"},
                                           {"gres", "gpu", "1001"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        layout_print_row(
            &query->layout,
            &(SacctmgrRow){{[TYPE] = kinds[i][0], [NAME] = kinds[i][1], [ID] = kinds[i][2]}});
}

static const struct Entity {
    const char *name;
    size_t shortest;
    void (*show)(SacctmgrQuery *query, SacctmgrRow common);
    const char *fields, *with_associations;
} entities[] = {
    {"accounts", 3, show_accounts, ACCOUNT_FIELDS,
     ACCOUNT_FIELDS ",Cluster,ParentName,User," MORE_FIELDS},
    {"acct", 4, show_accounts, ACCOUNT_FIELDS,
     ACCOUNT_FIELDS ",Cluster,ParentName,User," MORE_FIELDS},
    {"associations", 2, show_associations, ASSOCIATION_FIELDS},
    {"clusters", 2, show_cluster, "Cluster,QOS,DefaultQOS"},
    {"qos", 1, show_qos, QOS_FIELDS},
    {"tres", 2, show_tres, "Type,Name%15,ID"},
    {"users", 1, show_users, USER_FIELDS, USER_FIELDS ",Cluster,Account,Partition," MORE_FIELDS},
    {0},
};

static bool read_condition(SacctmgrQuery *query, const char *word)
{
    g_auto(GStrv) parts = g_strsplit(word, "=", 2);
    const char *key = parts[0];
    const char *value = key ? parts[1] : NULL;
    if (!value && word_means(key, "tree", 4))
        query->as_tree = true;
    else if (!value && word_means(key, "withassoc", 5))
        query->with_associations = true;
    else if (!value && !word_means(key, "where", 5))
        list_add(&query->names, word);
    else if (value && word_means(key, "format", 1))
        query->fields = strchr(word, '=') + 1;
    else if (word_means(key, "names", 1) || word_means(key, "users", 1) ||
             word_means(key, "accounts", 1))
        list_add(word_means(key, "names", 1)   ? &query->names
                 : word_means(key, "users", 1) ? &query->users
                                               : &query->accounts,
                 value);
    else if (value && !word_means(key, "clusters", 1))
        return !command_error("Unknown condition: %s; there are name=, user=, account= and format=",
                              word);
    return true;
}

static int show(SacctmgrQuery *query, char **words)
{
    const struct Entity *entity = entities;
    while (entity->name && !word_means(*words, entity->name, entity->shortest))
        entity++;
    if (!entity->name)
        return command_error("say what to show: assoc, user, account, qos, cluster or tres");
    while (*++words)
        if (!read_condition(query, *words))
            return 1;
    const char *usual = query->with_associations && entity->with_associations
                            ? entity->with_associations
                            : entity->fields;
    if (!layout_parse_fields(&query->layout, query->fields ? query->fields : usual))
        return 1;
    for (guint i = 0; query->as_tree && !query->layout.delimiter && i < query->layout.slots->len;
         i++) {
        Slot *slot = &g_array_index(query->layout.slots, Slot, i);
        if (slot->column->field == ACCOUNT)
            *slot = (Slot){slot->column, MAX(slot->width, 20), false, slot->suffix};
    }
    layout_print_heading(&query->layout);
    entity->show(query, begin_row(query));
    return 0;
}

int sacctmgr(int argc, char **argv)
{
    static const struct option options[] = {
        {"associations", no_argument, NULL, 's'},
        {"immediate", no_argument, NULL, 'i'},
        {"noheader", no_argument, NULL, 'n'},
        {"parsable", no_argument, NULL, 'p'},
        {"parsable2", no_argument, NULL, 'P'},
        {"quiet", no_argument, NULL, 'Q'},
        {"readonly", no_argument, NULL, 'r'},
        {"verbose", no_argument, NULL, 'v'},
        COMMON_OPTIONS,
        {0},
    };
    SacctmgrQuery query = {.layout = {columns, read_cell}};
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        query.with_associations |= option == 's';
        query.layout.no_heading |= option == 'n';
        query.layout.delimiter = option == 'p' || option == 'P' ? "|" : query.layout.delimiter;
        query.layout.trailing_delimiter |= option == 'p';
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) rules = client_report("config", NULL, &error);
    if (!rules)
        return command_failed("slurm_load_assoc", error);
    if (!word_means(argv[optind], "show", 2) && !word_means(argv[optind], "list", 2))
        return command_error(
            "this sacctmgr can only show; accounts, users and QoS are changed in the policy file, "
            "%s, and then with 'fatia policy reload'",
            json_text_at(rules, "file") ? json_text_at(rules, "file")
                                        : "which 'fatia init' begins");
    query.out = output_open(rules);
    int status = show(&query, argv + optind + 1);
    output_close(&query.out);
    layout_clear(&query.layout);
    g_strfreev(query.names);
    g_strfreev(query.users);
    g_strfreev(query.accounts);
    return status;
}
