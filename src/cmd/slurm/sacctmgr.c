/* sacctmgr.c - shows the policy's accounts, users and QoS. */
#include "base/foreach.h"
#include "base/size.h"
#include "client/output.h"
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
    "the\npolicy file.\n"
    "\n"
    "  -n, --noheader   -p, --parsable   -P, --parsable2   -s, --associations\n";

static const Column columns[] = {
    {"Account", .key = "Account", .width = 10},
    {"Admin", .name = "AdminLevel", .width = 9},
    {"Cluster", .width = 10},
    {"Def Acct", .name = "DefaultAccount", .width = 10},
    {"Def QOS", .name = "DefaultQOS", .width = 9},
    {"Def QOS", .name = "DefQOS", .width = 9},
    {"Descr", .key = "Account", .name = "Description", .width = 20},
    {"Share", .name = "Fairshare", .width = 9},
    {"Flags", .width = 40},
    {"GraceTime", .width = 10},
    {"GrpJobs", .width = 7},
    {"GrpSubmit", .name = "GrpSubmitJobs", .width = 9},
    {"GrpTRES", .width = 13},
    {"GrpTRESMins", .width = 13},
    {"GrpTRESRunMins", .width = 13},
    {"GrpWall", .width = 11},
    {"ID", .width = 6},
    {"MaxJobs", .width = 7},
    {"MaxJobsPA", .width = 9},
    {"MaxJobsPU", .width = 9},
    {"MaxJobsPU", .name = "MaxJobsPerUser", .width = 9},
    {"MaxSubmit", .name = "MaxSubmitJobs", .width = 9},
    {"MaxSubmitPA", .width = 11},
    {"MaxSubmitPU", .width = 11},
    {"MaxSubmitPU", .name = "MaxSubmitJobsPerUser", .width = 11},
    {"MaxTRES", .width = 13},
    {"MaxTRESMins", .width = 13},
    {"MaxTRESPA", .width = 13},
    {"MaxTRES", .name = "MaxTRESPerJob", .width = 13},
    {"MaxTRESPerNode", .width = 14},
    {"MaxTRESPU", .width = 13},
    {"MaxTRESPU", .name = "MaxTRESPerUser", .width = 13},
    {"MaxWall", .name = "MaxWallDurationPerJob", .width = 11},
    {"MinTRES", .width = 13},
    {"Name", .width = 10},
    {"Org", .key = "Account", .name = "Organization", .width = 20},
    {"ParentName", .width = 10},
    {"Partition", .width = 10},
    {"Preempt", .width = 10},
    {"PreemptExemptTime", .width = 19},
    {"PreemptMode", .width = 11},
    {"Priority", .width = 10},
    {"QOS", .name = "QOSLevel", .width = 20},
    {"Share", .name = "Shares", .width = 9},
    {"Type", .width = 8},
    {"UsageFactor", .width = 11},
    {"UsageThres", .width = 10},
    {"User", .width = 10},
    {0},
};

typedef struct {
    Output out;
    Layout layout;
    char **names, **users, **accounts;
    const char *fields;
    bool as_tree, with_associations;
} SacctmgrQuery;

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *sorted_keys(const json_t *object)
{
    GPtrArray *keys = g_ptr_array_new();
    FOR_EACH_MEMBER(key, value, object)
        g_ptr_array_add(keys, (char *)key);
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

/* Returns the QoS that `choice` leaves open, and those granted to `user`, which may be NULL. */
static const char *list_qos(Output *out, const json_t *choice, const char *user)
{
    g_autoptr(json_t) open = json_object();
    FOR_EACH_JSON(name, json_object_get(choice, "open"))
        json_object_set_new(open, json_string_value(name), json_null());
    FOR_EACH_JSON(grant, json_object_get(out->report, "grants"))
        if (json_is_at(grant, "user", user))
            json_object_set_new(open, json_text_at(grant, "qos"), json_null());
    g_autoptr(GPtrArray) names = sorted_keys(open);
    g_ptr_array_add(names, NULL);
    return output_keep(out, g_strjoinv(",", (char **)names->pdata));
}

/* Prints a user's association with one of their accounts, which is shown as `label`. */
static void print_user(SacctmgrQuery *query, const char *name, size_t index, const char *label)
{
    Output *out = &query->out;
    const json_t *user = member(query, "users", name);
    const json_t *accounts = json_object_get(user, "accounts");
    const char *account = json_string_value(json_array_get(accounts, index));
    const json_t *qos = json_array_get(json_object_get(user, "qos"), index);
    const char *shares = count_at(out, json_object_get(user, "shares"), account);
    const Cell cells[] = {
        {"Cluster", json_text_at(out->report, "cluster")},
        {"Account", label},
        {"User", name},
        {"Name", name},
        {"QOS", list_qos(out, qos, name)},
        {"Def QOS", json_text_at(qos, "default")},
        {"Def Acct", json_string_value(json_array_get(accounts, 0))},
        {"Admin", json_true_at(user, "admin") ? "Administrator" : "None"},
        {"Share", shares ? shares : "parent"},
        {0},
    };
    if (list_allows(query->users, name) && list_allows(query->accounts, account))
        layout_print_row(&query->layout, cells);
}

static void show_users(SacctmgrQuery *query)
{
    g_autoptr(GPtrArray) names = sorted_keys(json_object_get(query->out.report, "users"));
    FOR_EACH(const char, name, names)
        FOR_EACH_JSON(account, json_object_get(member(query, "users", name), "accounts"))
            if ((query->with_associations || account_index == 0) && list_allows(query->names, name))
                print_user(query, name, account_index,
                           query->with_associations ? json_string_value(account) : NULL);
}

static void print_account(SacctmgrQuery *query, const char *name, int depth)
{
    Output *out = &query->out;
    const json_t *account = member(query, "accounts", name);
    const char *shares = count_at(out, account, "shares");
    const Cell cells[] = {
        {"Cluster", json_text_at(out->report, "cluster")},
        {"Account", output_format(out, "%*s%s", depth, "", name)},
        {"Name", name},
        {"ParentName", json_text_at(account, "parent")},
        {"QOS", list_qos(out, json_object_get(account, "qos"), NULL)},
        {"Def QOS", json_text_at(json_object_get(account, "qos"), "default")},
        {"Share", shares ? shares : "parent"},
        {0},
    };
    if (!query->users && list_allows(query->accounts, name))
        layout_print_row(&query->layout, cells);
    if (!query->with_associations)
        return;
    const char *label = output_format(out, "%*s%s", depth + query->as_tree, "", name);
    g_autoptr(GPtrArray) users = sorted_keys(json_object_get(out->report, "users"));
    FOR_EACH(const char, user, users)
        FOR_EACH_JSON(own, json_object_get(member(query, "users", user), "accounts"))
            if (g_str_equal(json_string_value(own), name))
                print_user(query, user, own_index, label);
}

static void show_accounts(SacctmgrQuery *query)
{
    g_autoptr(GPtrArray) names = sorted_keys(json_object_get(query->out.report, "accounts"));
    FOR_EACH(const char, name, names)
        if (list_allows(query->names, name))
            print_account(query, name, 0);
}

static void print_branch(SacctmgrQuery *query, const GPtrArray *names, const char *name, int depth)
{
    print_account(query, name, depth);
    FOR_EACH(const char, child, names)
        if (json_is_at(member(query, "accounts", child), "parent", name))
            print_branch(query, names, child, depth + query->as_tree);
}

static void show_associations(SacctmgrQuery *query)
{
    g_autoptr(GPtrArray) names = sorted_keys(json_object_get(query->out.report, "accounts"));
    query->with_associations = true;
    print_branch(query, names, "root", 0);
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

static void show_qos(SacctmgrQuery *query)
{
    Output *out = &query->out;
    FOR_EACH_JSON(qos, json_object_get(out->report, "qos")) {
        Duration limit = json_duration_at(qos, "max_time_seconds");
        const Cell cells[] = {
            {"Name", json_text_at(qos, "name")},
            {"Priority", count_at(out, qos, "priority")},
            {"GraceTime", "00:00:00"},
            {"PreemptMode", "cluster"},
            {"Flags", "DenyOnLimit"},
            {"UsageFactor", output_format(out, "%f", json_number_at(qos, "usage_factor"))},
            {"MaxWall", limit == UNLIMITED ? NULL : output_keep(out, duration_format_clock(limit))},
            {"MaxTRESPU", describe_caps(out, json_object_get(qos, "per_user"))},
            {"MaxJobsPU", count_at(out, json_object_get(qos, "per_user"), "running_jobs")},
            {0},
        };
        if (list_allows(query->names, json_text_at(qos, "name")))
            layout_print_row(&query->layout, cells);
    }
}

static void show_cluster(SacctmgrQuery *query)
{
    const json_t *qos = json_object_get(member(query, "accounts", "root"), "qos");
    layout_print_row(&query->layout,
                     (Cell[]){{"Cluster", json_text_at(query->out.report, "cluster")},
                              {"QOS", list_qos(&query->out, qos, NULL)},
                              {"Def QOS", json_text_at(qos, "default")},
                              {0}});
}

static void show_tres(SacctmgrQuery *query)
{
    static const Cell rows[][4] = {{{"Type", "cpu"}, {"ID", "1"}},
                                   {{"Type", "mem"}, {"ID", "2"}},
                                   {{"Type", "node"}, {"ID", "4"}},
                                   {{"Type", "billing"}, {"ID", "5"}},
                                   {{"Type", "gres"}, {"Name", "gpu"}, {"ID", "1001"}}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        layout_print_row(&query->layout, rows[i]);
}

static const struct Entity {
    const char *name;
    size_t shortest;
    void (*show)(SacctmgrQuery *query);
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
    else if (word_means(key, "names", 1))
        list_add(&query->names, value);
    else if (word_means(key, "users", 1))
        list_add(&query->users, value);
    else if (word_means(key, "accounts", 1))
        list_add(&query->accounts, value);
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
        return command_error("specify what to show: assoc, user, account, qos, cluster or tres");
    while (*++words)
        if (!read_condition(query, *words))
            return 1;
    const char *fields = query->with_associations && entity->with_associations
                             ? entity->with_associations
                             : entity->fields;
    if (!layout_parse_fields(&query->layout, query->fields ? query->fields : fields))
        return 1;
    /* A tree needs the columns with an account's name to be wide, and flush left. */
    Layout *layout = &query->layout;
    FOR_EACH_ELEMENT(Slot, slot, layout->slots)
        if (query->as_tree && !layout->delimiter && g_strcmp0(slot->column->key, "Account") == 0)
            *slot = (Slot){slot->column, MAX(slot->width, 20), .suffix = slot->suffix};
    layout_print_heading(layout);
    entity->show(query);
    return 0;
}

int sacctmgr(int argc, char **argv)
{
    SacctmgrQuery query = {.layout = {columns}};
    Layout *layout = &query.layout;
    const SlurmOption options[] = {
        {"associations", 's', FLAG, .flag = &query.with_associations},
        {"immediate", 'i', FLAG},
        {"noheader", 'n', FLAG, .flag = &layout->no_heading},
        {"parsable", 'p', FLAG, option_set_parsable, layout, .flag = &layout->trailing_delimiter},
        {"parsable2", 'P', FLAG, option_set_parsable, layout},
        {"quiet", 'Q', FLAG},
        {"readonly", 'r', FLAG},
        {"verbose", 'v', FLAG},
        {0},
    };
    char **words = command_read_options(argc, argv, usage, options);
    g_autoptr(json_t) config = report_or_exit("config", "slurm_load_assoc");
    const char *file = json_text_at(config, "file");
    if (!word_means(*words, "show", 2) && !word_means(*words, "list", 2))
        return command_error(
            "this sacctmgr can only show; accounts, users and QoS are changed in the policy file, "
            "%s, and then with 'fatia policy reload'",
            file ? file : "which 'fatia init' creates");
    query.out = output_open(config);
    int status = show(&query, words + 1);
    output_close(&query.out);
    layout_clear(&query.layout);
    g_strfreev(query.names);
    g_strfreev(query.users);
    g_strfreev(query.accounts);
    return status;
}
