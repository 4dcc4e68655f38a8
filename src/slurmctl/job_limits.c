#include "slurmctl/job_limits.h"

#include "base/size.h"
#include "slurmctl/command.h"

#include <math.h>
#include <string.h>

/* Forecasts wait meanwhile, so this is shorter than SLURM_TIMEOUT. */
#define TIMEOUT (10 * SECOND)

#define F(member) FIELD(TestedJob, member)
const Field tested_job_fields[] = {
    F(account),         F(partition), F(qos),
    F(partition_qos),   F(tres),      F(time_limit),
    F(billing),         F(wait),      F(usage_factor),
    F(enforces_limits), F(is_safe),   F(needs_slurms_estimate),
    F(busy_license),    {0},
};

/* What a job takes of a limit. */
typedef enum {
    TAKES_A_JOB,
    TAKES_TRES,
    TAKES_TRES_A_NODE,
    TAKES_TRES_MINUTES,
    TAKES_BUDGET,
    TAKES_MINUTES,
    TAKES_ANY_TIME,
} LimitUse;

/* The limits, by their names in `scontrol show assoc_mgr`. Of two limits with the same `key`, that
 * of the QoS which comes first replaces the other, and a QoS's replaces the associations'. */
// clang-format off
static const struct {
    const char *name, *key;
    LimitUse measure;
} kinds[] = {
    {"GrpJobs", "GrpJobs", TAKES_A_JOB},
    {"GrpTRES", "GrpTRES", TAKES_TRES},
    {"GrpTRESMins", "GrpTRESMins", TAKES_BUDGET},
    {"GrpTRESRunMins", "GrpTRESRunMins", TAKES_TRES_MINUTES},
    {"GrpWall", "GrpWall", TAKES_ANY_TIME},
    {"MaxJobs", "MaxJobs", TAKES_A_JOB},
    {"MaxJobsPU", "MaxJobs", TAKES_A_JOB},
    {"MaxJobsPA", "MaxJobsPA", TAKES_A_JOB},
    {"MaxTRESPU", "MaxTRESPU", TAKES_TRES},
    {"MaxTRESPA", "MaxTRESPA", TAKES_TRES},
    {"MaxTRESRunMinsPU", "MaxTRESRunMinsPU", TAKES_TRES_MINUTES},
    {"MaxTRESRunMinsPA", "MaxTRESRunMinsPA", TAKES_TRES_MINUTES},
    {"MaxTRESPJ", "MaxTRESPJ", TAKES_TRES},
    {"MaxTRESPN", "MaxTRESPN", TAKES_TRES_A_NODE},
    {"MaxTRESMinsPJ", "MaxTRESMinsPJ", TAKES_TRES_MINUTES},
    {"MaxWallPJ", "MaxWallPJ", TAKES_MINUTES},
};
// clang-format on

typedef struct {
    const TestedJob *job;
    const char *user;
    uid_t uid;
    json_t *tres;     /* the job's amounts, as text */
    json_t *replaced; /* the keys of the limits that a QoS has set */
    bool has_safe_factor;
    JobLimit worst;
} LimitSearch;

/* A QoS or an association. */
typedef struct {
    const json_t *limits; /* texts like "4(2)", "N(2)" or "cpu=4(2),mem=N(0)", by name */
    const char *label;
    bool is_qos, is_account;
} LimitSource;

/* INFINITY if it is not set. Memory from sacctmgr has a unit, and comes out in MiB. */
static double limit_in(const char *text)
{
    char *unit = NULL;
    double value = slurm_number(text, &unit);
    if (!g_ascii_isdigit(*text))
        return INFINITY;
    g_autofree char *entry = g_strconcat("mem=", text, NULL);
    return g_ascii_isalpha(*unit) ? (double)slurm_tres(entry, "mem") / MIB : value;
}

static double use_in(const char *text)
{
    const char *bracket = strchr(text, '(');
    return bracket ? slurm_number(bracket + 1, NULL) : 0;
}

static double needed(const LimitSearch *search, LimitUse measure, const char *tres)
{
    const TestedJob *job = search->job;
    double amount = slurm_number(item_get(search->tres, tres), NULL);
    double minutes = ceil((double)job->time_limit / MINUTE);

    /* A usage factor over 1 counts here only under the flag UsageFactorSafe. */
    double factor = search->has_safe_factor ? job->usage_factor : MIN(job->usage_factor, 1);
    if (job->time_limit == UNLIMITED)
        factor = 1;
    switch (measure) {
    case TAKES_TRES:
        return amount;
    case TAKES_TRES_A_NODE:
        return amount / MAX(slurm_number(item_get(search->tres, "node"), NULL), 1);
    case TAKES_TRES_MINUTES:
        return amount * minutes * factor;
    case TAKES_BUDGET: /* without "safe", a job starts while any is left */
        return job->is_safe ? amount * minutes * factor : MIN(amount, 1);
    case TAKES_MINUTES:
        return minutes;
    default:
        return 1;
    }
}

/* Under "safe", the rest of the running jobs' limits counts against a budget too. */
static double held_of_budget(const LimitSearch *search, const LimitSource *source, const char *tres)
{
    g_autoptr(json_t) running = slurm_pairs(item_get(source->limits, "GrpTRESRunMins"), ",");
    return search->job->is_safe ? use_in(item_get(running, tres)) : 0;
}

/* `tres` is "" for a limit that is a single value. */
static void check_value(LimitSearch *search, const LimitSource *source, size_t kind,
                        const char *tres, const char *text)
{
    const char *name = kinds[kind].name;
    LimitUse measure = kinds[kind].measure;
    double limit = limit_in(text);
    g_autofree char *key = g_strjoin(" ", kinds[kind].key, tres, NULL);
    if (isinf(limit) || json_object_get(search->replaced, key))
        return;
    if (source->is_qos)
        json_object_set_new(search->replaced, key, json_true());

    /* Slurm counts a node once, however many jobs share it. */
    double used = measure == TAKES_TRES && g_str_equal(tres, "node") ? 0 : use_in(text);
    double need = needed(search, measure, tres);
    if (measure == TAKES_BUDGET)
        used += held_of_budget(search, source, tres);
    if (need <= 0 || used + need <= limit)
        return;
    bool is_own =
        g_str_has_suffix(name, "PU") ||
        (measure == TAKES_BUDGET && g_str_has_prefix(source->label, "QoS " QUOTA_QOS_PREFIX));
    LimitEffect effect = is_own ? LIMIT_OWN_USE : LIMIT_OTHER_USE;
    if (need > limit)
        effect = LIMIT_TOO_SMALL;
    if (effect <= search->worst.effect)
        return;
    g_autofree char *value = g_strdup_printf(
        "=%.0f%s", limit, g_str_equal(tres, "mem") && measure <= TAKES_TRES_A_NODE ? "M" : "");
    g_free(search->worst.description);
    search->worst =
        (JobLimit){effect, g_strdup_printf("%s%s%s%s of %s", name, *tres ? " " : "", tres,
                                           source->is_account ? "" : value, source->label)};
}

/* A user's association has the limits for one job that it inherits, so an account's are skipped. */
static void check_source(LimitSearch *search, const LimitSource *source)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        const char *text = item_get(source->limits, kinds[kind].name);
        if (source->is_account && !g_str_has_prefix(kinds[kind].name, "Grp"))
            continue;
        g_autoptr(json_t) entries = slurm_pairs(text, ",");
        if (json_object_size(entries) == 0)
            check_value(search, source, kind, "", text);
        FOR_EACH_MEMBER(tres, value, entries)
            check_value(search, source, kind, tres, json_string_value(value));
    }
}

/* Adds the limits in " NAME={...}" after `heading`. False if there are none for that name. */
static bool add_block(json_t *limits, const char *line, const char *heading, const char *name)
{
    g_autofree char *opening = g_strdup_printf(" %s={", name);
    const char *section = strstr(line, heading);
    const char *block = section ? strstr(section, opening) : NULL;
    if (!block)
        return false;
    block += strlen(opening);
    g_autofree char *text = g_strndup(block, strcspn(block, "}"));
    json_object_update_new(limits, slurm_pairs(text, " "));
    return true;
}

enum { QOS_NAME, QOS_FLAGS, QOS_FIRST_LIMIT };
static const char *const qos_columns[] = {"Name",      "Flags",     "MaxJobsPU", "MaxTRESPU",
                                          "MaxJobsPA", "MaxTRESPA", NULL};

/* The controller shows the limits for a user or an account only once it has counted their jobs, so
 * those of `row` stand in until then. */
static void check_qos(LimitSearch *search, char **row, char **lines)
{
    g_autofree char *opening = g_strdup_printf("QOS=%s(", row[QOS_NAME]);
    while (*lines && !g_str_has_prefix(*lines, opening))
        lines++;
    const char *line = *lines ? *lines : "";
    const char *end = strstr(line, "Account Limits=");
    g_autofree char *head = g_strndup(line, end ? (size_t)(end - line) : strlen(line));
    g_autoptr(json_t) limits = slurm_pairs(head, " ");
    for (int column = QOS_FIRST_LIMIT; qos_columns[column]; column++)
        item_set(limits, qos_columns[column], "%s", row[column]);
    g_autofree char *uid = g_strdup_printf("%u", search->uid);
    g_autofree char *user = g_strdup_printf("%s(%s)", search->user, uid);
    add_block(limits, line, "Account Limits=", search->job->account);
    if (!add_block(limits, line, "User Limits=", user))
        add_block(limits, line, "User Limits=", uid);
    g_autofree char *label = g_strconcat("QoS ", row[QOS_NAME], NULL);
    check_source(search, &(LimitSource){limits, label, .is_qos = true});
}

static char **show_cache(const LimitSearch *search, const char *flags, const char *filter,
                         GError **error)
{
    g_autofree char *users = g_strconcat("users=", search->user, NULL);
    g_autofree char *text = slurm_run(
        ARGV("scontrol", "--oneliner", "show", "assoc_mgr", flags, users, filter), TIMEOUT, error);
    return text ? g_strsplit(text, "\n", -1) : NULL;
}

/* The partition's QoS comes first, unless the job's QoS has the flag OverPartQOS. */
static bool check_both_qos(LimitSearch *search, GError **error)
{
    const TestedJob *job = search->job;
    g_autofree char *names = g_strjoin(",", job->qos, job->partition_qos, NULL);
    g_autofree char *filter = g_strconcat("qos=", names, NULL);
    g_autofree char *where = g_strconcat("name=", names, NULL);
    g_autofree char *columns = g_strjoinv(",", (char **)qos_columns);
    g_autofree char *format = g_strconcat("format=", columns, NULL);
    g_auto(GStrv) lines = show_cache(search, "flags=qos", filter, error);
    g_autofree char *text =
        lines ? slurm_run(ARGV("sacctmgr", "-nP", "show", "qos", where, format), TIMEOUT, error)
              : NULL;
    if (!text)
        return false;
    g_auto(GStrv) own = NULL;
    g_auto(GStrv) partitions = NULL;
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) cells = g_strsplit(*row, "|", -1);
        if (g_strv_length(cells) != G_N_ELEMENTS(qos_columns) - 1)
            continue;
        char ***slot = g_str_equal(cells[QOS_NAME], job->qos) ? &own : &partitions;
        if (!*slot)
            *slot = g_steal_pointer(&cells);
    }
    search->has_safe_factor = own && strstr(own[QOS_FLAGS], "UsageFactorSafe");
    bool own_is_first = own && strstr(own[QOS_FLAGS], "OverPartQOS");
    char **ordered[] = {own_is_first ? own : partitions, own_is_first ? partitions : own};
    for (size_t i = 0; i < G_N_ELEMENTS(ordered); i++)
        if (ordered[i])
            check_qos(search, ordered[i], lines);
    return true;
}

static char *name_accounts(const char *account, const Policy *live)
{
    GString *names = g_string_new("accounts=" ROOT);
    while (account) {
        g_string_append_printf(names, ",%s", account);
        const Account *known = name_table_find(&live->accounts, account);
        account = known ? known->parent : NULL;
    }
    return g_string_free(names, FALSE);
}

/* An association for the partition takes the place of the user's general one. */
static bool check_associations(LimitSearch *search, const Policy *live, GError **error)
{
    g_autofree char *filter = name_accounts(search->job->account, live);
    g_auto(GStrv) lines = show_cache(search, "flags=assoc", filter, error);
    if (!lines)
        return false;
    g_autoptr(json_t) accounts = json_array();
    g_autoptr(json_t) own = NULL;
    for (char **line = lines; *line; line++) {
        g_autoptr(json_t) limits = slurm_pairs(*line, " ");
        const char *partition = item_get(limits, "Partition");
        if (!json_object_get(limits, "Account"))
            continue;
        if (!*item_get(limits, "UserName")) {
            json_array_append(accounts, limits);
        } else if (json_is_at(limits, "Account", search->job->account) &&
                   (*partition ? g_str_equal(partition, search->job->partition) : !own)) {
            json_decref(own);
            own = g_steal_pointer(&limits);
        }
    }
    if (!own) /* then the account's limits are not the user's to know */
        return true;
    g_autofree char *label =
        g_strdup_printf("%s in account %s", search->user, search->job->account);
    check_source(search, &(LimitSource){own, label});
    FOR_EACH_JSON(limits, accounts) {
        bool is_own = json_is_at(limits, "Account", search->job->account);
        g_autofree char *name =
            g_strconcat(is_own ? "account " : "an account above ", search->job->account, NULL);
        check_source(search, &(LimitSource){limits, name, .is_account = true});
    }
    return true;
}

JobLimit slurm_find_job_limit(const TestedJob *job, const char *user, uid_t uid, const Policy *live)
{
    if (!job->enforces_limits)
        return (JobLimit){LIMIT_NONE};
    g_autoptr(json_t) tres = slurm_pairs(job->tres, ",");
    g_autoptr(json_t) replaced = json_object();
    g_autoptr(GError) error = NULL;
    LimitSearch search = {.job = job, .user = user, .uid = uid, .tres = tres, .replaced = replaced};
    if (check_both_qos(&search, &error) && check_associations(&search, live, &error))
        return search.worst;
    g_free(search.worst.description);
    return (JobLimit){LIMIT_UNKNOWN, g_strdup(error->message)};
}
