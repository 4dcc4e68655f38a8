/* whoami_slurm.c - correcting the report of `fatia whoami` by what a cluster's Slurm allows. */
#include "base/list.h"
#include "cmd/fatia/commands.h"
#include "slurmctl/command.h"
#include "slurmctl/config.h"
#include "slurmctl/job_size.h"
#include "slurmctl/read_config.h"

#include <string.h>
#include <unistd.h>

/* Each test is a request to the controller, and uses up a job id. */
enum { MAX_TESTS = 32 };

typedef struct {
    const char *user;
    bool is_caller, enforces_limits;
    json_t *associations, *partitions, *every_qos;
    json_t *usable_qos; /* its keys are those that the user can use somewhere */
    int tests;
    char *obstacle; /* the first limit that keeps even the smallest job from starting */
} SlurmAccess;

static bool is_listed(const char *list, const char *name)
{
    g_auto(GStrv) names = NULL;
    list_add(&names, list);
    return strv_contains(names, name);
}

/* Returns whether the partition allows the name. `what` is "Accounts" or "Qos". Slurm ignores the
 * Deny list if there is an Allow list. */
static bool partition_allows(const json_t *partition, const char *what, const char *name)
{
    g_autofree char *allow = g_strconcat("Allow", what, NULL);
    g_autofree char *deny = g_strconcat("Deny", what, NULL);
    if (*item_get(partition, allow) && !json_is_at(partition, allow, "ALL"))
        return is_listed(item_get(partition, allow), name);
    return !is_listed(item_get(partition, deny), name);
}

/* Returns each QoS of the association that the partition allows, with the default one first. */
static char **find_usable_qos(const json_t *association, const json_t *partition)
{
    char **usable = NULL;
    g_auto(GStrv) names = NULL;
    list_add(&names, item_get(association, "DefaultQOS"));
    list_add(&names, item_get(association, "QOS"));
    for (char **name = names; name && *name; name++)
        if (partition_allows(partition, "Qos", *name))
            strv_add(&usable, *name);
    return usable;
}

/* Only a test shows the effect of Unix groups, and of lists that name an account's parent. A job
 * that is refused for its size still shows that the user has access. */
static bool has_access(SlurmAccess *access, const char *account, const json_t *partition,
                       const char *qos)
{
    if (!access->is_caller || access->tests++ >= MAX_TESTS)
        return partition_allows(partition, "Accounts", account);
    g_auto(SlurmTest) test = {0};
    g_autoptr(GError) refusal = NULL;
    slurm_test_job(ARGV("--account", account, "--partition", item_get(partition, "PartitionName"),
                        "--qos", qos, "--time=1", "--wrap=true"),
                   &test, &refusal);
    if (refusal && refusal->code == ERROR_UNREACHABLE)
        return partition_allows(partition, "Accounts", account);
    return !refusal || refusal->code != ERROR_ACCOUNT;
}

/* The daemon sees the limits of the accounts above too, but answers only about the caller. */
static bool is_blocked(SlurmAccess *access, const json_t *association, const json_t *partition,
                       const char *qos)
{
    if (!access->enforces_limits)
        return false;
    if (json_is_at(association, "GrpJobs", "0") || json_is_at(association, "MaxJobs", "0")) {
        if (!access->obstacle)
            access->obstacle =
                g_strdup_printf("it is over the limit %s=0 of %s in account %s",
                                json_is_at(association, "GrpJobs", "0") ? "GrpJobs" : "MaxJobs",
                                access->user, item_get(association, "Account"));
        return true;
    }
    if (!access->is_caller || access->tests > MAX_TESTS)
        return false;
    TestedJob smallest = {.account = (char *)item_get(association, "Account"),
                          .partition = (char *)item_get(partition, "PartitionName"),
                          .qos = (char *)qos,
                          .partition_qos = (char *)slurm_text(item_get(partition, "QoS")),
                          .tres = "cpu=1,node=1",
                          .time_limit = MINUTE,
                          .usage_factor = 1,
                          .enforces_limits = true};
    /* The job is held, so that it needs no forecast. */
    JobSpec spec = {.name = "whoami", .work_dir = "/", .initial.hold = true};
    Message *request = message_of(MESSAGE_DRY_RUN, job_spec_fields, &spec);
    record_write(request, tested_job_fields, &smallest);
    g_autoptr(json_t) report = client_ask_json(request, NULL);
    bool never_starts = json_true_at(report, "can_never_start");
    if (never_starts && !access->obstacle)
        access->obstacle = g_strdup(json_text_at(report, "obstacle"));
    return never_starts;
}

static json_t *find_partitions(SlurmAccess *access, const char *account)
{
    json_t *names = json_array();
    FOR_EACH_JSON(partition, access->partitions) {
        const char *name = item_get(partition, "PartitionName");
        const json_t *association = slurm_pick_association(access->associations, account, name);
        g_auto(GStrv) usable = association ? find_usable_qos(association, partition) : NULL;
        if (!usable || json_is_at(partition, "State", "INACTIVE") ||
            json_is_at(partition, "State", "DRAIN") ||
            !has_access(access, account, partition, *usable) ||
            is_blocked(access, association, partition, *usable))
            continue;
        json_array_append_new(names, json_of_text(name));
        for (char **qos = usable; *qos; qos++)
            json_object_set_new(access->usable_qos, *qos, json_true());
    }
    return names;
}

static json_t *find_named(const json_t *list, const char *name)
{
    FOR_EACH_JSON(item, list)
        if (g_ascii_strcasecmp(json_text_at(item, "name"), name) == 0)
            return (json_t *)item;
    return NULL;
}

static json_t *report_accounts(SlurmAccess *access, const json_t *policy_accounts)
{
    json_t *accounts = json_array();
    FOR_EACH_JSON(association, access->associations) {
        const char *name = item_get(association, "Account");
        if (find_named(accounts, name))
            continue;
        json_t *account =
            JSON_OF({"name", json_of_text(name)}, {"project", json_false()}, {"ends", json_null()},
                    {"ended", json_false()}, {"managers", json_array()}, {"storage", json_null()});
        json_object_update(account, find_named(policy_accounts, name));
        JSON_SET(account, {"default", json_boolean(association_index == 0)},
                 {"partitions", find_partitions(access, name)});
        json_array_append_new(accounts, account);
    }
    return accounts;
}

/* Sets the caps of `qos` in `report`, and returns it. A cap that a policy has no key for, such as
 * one on a type of GPU, keeps Slurm's name. */
static json_t *set_caps(json_t *report, const json_t *qos)
{
    static const char *const keys[][2] = {{"cpu", "cpus"}, {"mem", "memory"}, {"gres/gpu", "gpus"}};
    const char *list = item_get(qos, "MaxTRESPU");
    json_t *others = slurm_pairs(list, ",");
    json_t *caps = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (json_object_del(others, keys[i][0]) == 0)
            json_object_set_new(caps, keys[i][1], json_integer(slurm_tres(list, keys[i][0])));
    if (*item_get(qos, "MaxJobsPU"))
        json_object_set_new(caps, "running_jobs",
                            json_integer(slurm_count(item_get(qos, "MaxJobsPU"))));
    return JSON_SET(
        report, {"per_user", caps}, {"other_caps", others},
        {"max_time_seconds", json_of_duration(slurm_duration(item_get(qos, "MaxWall")))});
}

/* The QoS that holds a quota stands for its holder's default one. */
static void correct_qos(json_t *list, const SlurmAccess *access)
{
    const json_t *general = slurm_pick_association(access->associations, NULL, "");
    const char *default_qos =
        item_get(general ? general : json_array_get(access->associations, 0), "DefaultQOS");
    bool has_quota = g_str_has_prefix(default_qos, QUOTA_QOS_PREFIX);
    FOR_EACH_MEMBER(name, unused, access->usable_qos)
        if (!find_named(list, name) && !(has_quota && g_str_equal(name, default_qos)))
            json_array_append_new(list, json_pack("{so sb sn}", "name", json_of_text(name),
                                                  "needs_grant", false, "grant"));
    FOR_EACH_JSON(each, list) {
        json_t *qos = (json_t *)each;
        bool holds_quota = has_quota && json_true_at(qos, "default");
        g_autofree char *name =
            g_ascii_strdown(holds_quota ? default_qos : json_text_at(qos, "name"), -1);
        JSON_SET(qos, {"default", json_boolean(g_str_equal(name, default_qos))},
                 {"allowed", json_boolean(json_object_get(access->usable_qos, name))});
        if (json_object_get(access->every_qos, name))
            set_caps(qos, json_object_get(access->every_qos, name));
    }
}

/* A partition's QoS adds caps, and replaces those of the job's QoS that it has too. */
static json_t *report_partition_caps(const SlurmAccess *access, const json_t *accounts)
{
    g_autoptr(json_t) usable = json_object();
    FOR_EACH_JSON(account, accounts)
        FOR_EACH_JSON(name, json_object_get(account, "partitions"))
            json_object_set_new(usable, json_string_value(name), json_true());
    json_t *list = json_array();
    FOR_EACH_JSON(partition, access->partitions) {
        const char *name = item_get(partition, "PartitionName");
        const json_t *qos = json_object_get(access->every_qos, item_get(partition, "QoS"));
        if (qos && json_object_get(usable, name))
            json_array_append_new(list, set_caps(JSON_OF({"partition", json_of_text(name)}), qos));
    }
    return list;
}

/* The policy's refusal stays if Slurm agrees with it, since it says more. */
static void correct_refusal(json_t *report, const SlurmAccess *access)
{
    if (json_object_size(access->usable_qos) > 0) {
        json_object_set_new(report, "refusal", json_null());
        return;
    }
    if (json_true_at(report, "expired") ||
        (json_array_size(access->associations) == 0 && json_text_at(report, "refusal")))
        return;
    FOR_EACH_JSON(account, json_object_get(report, "accounts"))
        if (json_true_at(account, "ended")) {
            json_object_set_new(report, "refusal",
                                json_sprintf("account %s ended on %s; ask an admin to extend it",
                                             json_text_at(account, "name"),
                                             json_text_at(account, "ends")));
            return;
        }
    g_autofree char *text =
        access->obstacle
            ? g_strdup_printf("%s; ask an admin", access->obstacle)
            : g_strdup_printf("Slurm opens no partition to %s; ask an admin", access->user);
    JSON_SET(report, {"refusal", json_of_text(text)}, {"blocked", json_boolean(access->obstacle)});
}

static bool correct(json_t *report, GError **error)
{
    const char *user = json_text_at(report, "user");
    g_autofree char *caller = user_name(geteuid());
    g_autoptr(json_t) config = slurm_show_config(error);
    g_autoptr(json_t) associations =
        config ? slurm_show_associations(user, item_get(config, "ClusterName"), error) : NULL;
    g_autoptr(json_t) partitions = associations ? slurm_show("partition", NULL, error) : NULL;
    g_autoptr(json_t) every_qos = partitions ? slurm_show_qos(error) : NULL;
    if (!every_qos)
        return false;
    const char *enforced = item_get(config, "AccountingStorageEnforce");
    bool is_caller = g_str_equal(user, caller);
    if (json_array_size(partitions) == 0)
        return fail(error, ERROR_DENIED, "Slurm shows you no partition");
    if (json_array_size(associations) == 0 && !(is_caller && strstr(enforced, "associations")))
        return fail(error, ERROR_DENIED, "Slurm shows you no association of %s", user);

    g_autoptr(json_t) usable_qos = json_object();
    SlurmAccess access = {.user = user,
                          .is_caller = is_caller,
                          .enforces_limits = strstr(enforced, "limits") != NULL,
                          .associations = associations,
                          .partitions = partitions,
                          .every_qos = every_qos,
                          .usable_qos = usable_qos};
    json_t *accounts = report_accounts(&access, json_object_get(report, "accounts"));
    JSON_SET(report, {"account", json_of_text(json_text_at(json_array_get(accounts, 0), "name"))},
             {"partition_caps", report_partition_caps(&access, accounts)}, {"accounts", accounts});
    correct_qos(json_object_get(report, "qos"), &access);
    correct_refusal(report, &access);
    g_free(access.obstacle);
    return true;
}

void whoami_ask_slurm(json_t *report)
{
    g_autoptr(GError) error = NULL;
    const char *cause = json_text_at(json_object_get(report, "stale"), "cause");
    if (!cause && !correct(report, &error))
        cause = error->message;
    json_object_set_new(report, "unconfirmed", json_of_text(cause));
}
