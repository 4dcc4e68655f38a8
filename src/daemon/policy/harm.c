#include "daemon/policy/harm.h"

#include "admission/admit.h"
#include "base/foreach.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "model/array.h"
#include "os/clock.h"

enum { MAX_CAUSES = 10 }; /* that are listed one by one */

/* Use below MIN_USE or MIN_PART_OF_USE moves nobody's place in the queue. */
#define MIN_USE 1.0           /* billing-seconds */
#define MIN_PART_OF_USE 0.001 /* of everyone's */

/* The jobs that one cause harms. */
typedef struct {
    const char *cause, *fix, *first_job;
    bool is_running;
    int64_t count;
} HarmedJobs;

typedef struct {
    Daemon *daemon;
    const Policy *policy;
    const Policy *old_policy; /* NULL if `policy` is in force, so that past harm counts too */
    const RenamePlan *plan;
    Decisions *decisions; /* with the new names */
    Instant now;
    StringPool *strings;
    GPtrArray *harmed;
    int64_t other_jobs; /* jobs beyond MAX_CAUSES */
    GHashTable *use;    /* a double for each account */
    double total_use;
} HarmCheck;

static const char *advise_formerly(const HarmCheck *harm, NameKind kind, const char *name)
{
    const char *word = name_kind_words[kind];
    FOR_EACH_RENAME(rename, harm->plan->likely)
        if (rename->kind == kind && g_str_equal(rename->old_name, name))
            return pool_printf(harm->strings, "If it was renamed, add 'formerly: %s' to %s %s.",
                               name, word, rename->new_name);
    return pool_printf(harm->strings, "If it was renamed, add 'formerly: %s' to the new %s.", name,
                       word);
}

/* Counts a job. Give either `missing`, a name of that kind that the policy lacks, or a `cause`. */
static void add_harmed_job(HarmCheck *harm, const Job *job, NameKind kind, const char *missing,
                           const char *cause)
{
    g_autofree char *text =
        missing ? g_strdup_printf("there is no %s '%s'", name_kind_words[kind], missing)
                : g_strdup(cause);
    FOR_EACH(HarmedJobs, harmed, harm->harmed)
        if (harmed->is_running == job_is_running(job) && g_str_equal(harmed->cause, text)) {
            harmed->count += array_size(job);
            return;
        }
    if (harm->harmed->len == MAX_CAUSES) {
        harm->other_jobs += array_size(job);
        return;
    }
    HarmedJobs harmed = {.cause = pool_keep(harm->strings, g_steal_pointer(&text)),
                         .fix = missing ? advise_formerly(harm, kind, missing)
                                        : "Change the jobs with 'scontrol update', or cancel them.",
                         .first_job = pool_keep(harm->strings, job_label(job)),
                         .is_running = job_is_running(job),
                         .count = array_size(job)};
    g_ptr_array_add(harm->harmed, g_memdup2(&harmed, sizeof harmed));
}

static void add_use(HarmCheck *harm, const char *account, Usage usage)
{
    double *sum = g_hash_table_lookup(harm->use, account);
    if (!sum)
        g_hash_table_insert(harm->use, g_strdup(account), sum = g_new0(double, 1));
    double amount = usage_at(usage, harm->now, harm->policy->fairshare.half_life);
    *sum += amount;
    harm->total_use += amount;
}

static guint count_limits(const Policy *policy, const Job *job)
{
    g_autoptr(GArray) limits =
        policy_limits_of(policy, job->user, job->spec.account, job->spec.qos);
    return limits->len;
}

static void check_running_job(HarmCheck *harm, const Job *job)
{
    add_use(harm, job->spec.account,
            usage_of_job(job, harm->now, harm->policy->fairshare.half_life));
    if (!name_table_find_renamed(&harm->policy->qos, job->spec.qos) &&
        (!harm->old_policy ||
         count_limits(harm->old_policy, job) > count_limits(harm->policy, job)))
        add_harmed_job(harm, job, NAME_QOS, job->spec.qos, NULL);
}

/* Returns a copy of the job with the policy's new names. It borrows its strings. */
static Job with_new_names(const HarmCheck *harm, const Job *job)
{
    Job copy = *job;
    copy.spec.account = name_table_current_name(&harm->policy->accounts, job->spec.account);
    copy.spec.qos = name_table_current_name(&harm->policy->qos, job->spec.qos);
    copy.spec.partition = name_table_current_name(&harm->policy->partitions, job->spec.partition);
    FOR_EACH_RENAME(rename, harm->plan->renames)
        if (rename->kind == NAME_NODE && g_strcmp0(job->shape.only_node, rename->old_name) == 0)
            copy.shape.only_node = (char *)rename->new_name;
    return copy;
}

static void check_waiting_job(HarmCheck *harm, const Job *job)
{
    const Policy *policy = harm->policy;
    Job renamed = with_new_names(harm, job);
    g_autoptr(GError) refusal = NULL;
    if (admit_again(policy, harm->decisions, &renamed, harm->now, &refusal) ||
        (harm->old_policy && !admit_again(harm->old_policy, engine_decisions(harm->daemon->engine),
                                          job, harm->now, NULL)))
        return;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, job->user);
    if (accounts->len > 0 && !names_contain(accounts, renamed.spec.account) &&
        !name_table_find(&policy->accounts, renamed.spec.account))
        add_harmed_job(harm, job, NAME_ACCOUNT, job->spec.account, NULL);
    else if (!name_table_find(&policy->partitions, renamed.spec.partition))
        add_harmed_job(harm, job, NAME_PARTITION, job->spec.partition, NULL);
    else if (!name_table_find(&policy->qos, renamed.spec.qos))
        add_harmed_job(harm, job, NAME_QOS, job->spec.qos, NULL);
    else
        add_harmed_job(harm, job, 0, NULL, refusal->message);
}

static void report_harmed_jobs(const HarmCheck *harm, GPtrArray *checks)
{
    FOR_EACH(const HarmedJobs, harmed, harm->harmed) {
        const char *jobs =
            pool_printf(harm->strings, harmed->count > 1 ? "%s, such as %s," : "%s, %s,",
                        pool_count(harm->strings, harmed->count,
                                   harmed->is_running ? "running job" : "waiting job"),
                        harmed->first_job);
        const char *effect = harm->old_policy ? "would never start" : "cannot start";
        if (harmed->is_running)
            effect = harm->old_policy ? "would count against no cap" : "can count against no cap";
        health_check_add(checks, "policy", HEALTH_FAULT, harmed->fix, "%s %s: %s.", jobs, effect,
                         harmed->cause);
    }
    if (harm->other_jobs)
        health_check_add(checks, "policy", HEALTH_FAULT, NULL, "Other causes affect %s.",
                         pool_count(harm->strings, harm->other_jobs, "more job"));
}

static bool has_yearly_shares(const HarmCheck *harm, const char *account, Date today)
{
    g_autoptr(GPtrArray) in_force = decisions_yearly_shares(harm->decisions, today);
    FOR_EACH(YearlyShare, line, harm->decisions->yearly_shares)
        if (g_str_equal(line->account, account) &&
            ((line->approved_at && line->starts > today) || g_ptr_array_find(in_force, line, NULL)))
            return true;
    return false;
}

/* Lists what is stored under the old name and still matters, such as "2 grants". */
static GPtrArray *list_losses(const HarmCheck *harm, const Rename *likely)
{
    GPtrArray *losses = g_ptr_array_new();
    const char *name = likely->old_name;
    Date today = date_of(harm->now, harm->policy->zone);
    const double *use = g_hash_table_lookup(harm->use, name);
    if (likely->kind == NAME_ACCOUNT && use &&
        *use >= MAX(MIN_USE, MIN_PART_OF_USE * harm->total_use))
        g_ptr_array_add(losses, (char *)pool_printf(harm->strings, "its use of %.2f billing-hours",
                                                    *use * SECOND / HOUR));
    if (likely->kind == NAME_ACCOUNT && has_yearly_shares(harm, name, today))
        g_ptr_array_add(losses, "its approved yearly shares");
    if (likely->kind == NAME_PARTITION && harm->policy->engine == ENGINE_LOCAL &&
        engine_find_drain(harm->daemon->engine, name, DRAIN_PARTITION))
        g_ptr_array_add(losses, "its state DOWN");

    int64_t grants = 0;
    FOR_EACH(const Grant, grant, harm->decisions->grants)
        grants += likely->kind == NAME_QOS && g_str_equal(grant->qos, name) &&
                  grant_state(grant, today) <= GRANT_GRANTED;
    if (grants)
        g_ptr_array_add(losses, (char *)pool_count(harm->strings, grants, "grant"));

    int64_t reservations = 0;
    const Rename to_itself = {likely->kind, name,
                              name}; /* It finds the name, and changes nothing. */
    FOR_EACH(Reservation, reservation, harm->decisions->reservations)
        reservations += reservation_state(reservation, harm->now) <= RESERVATION_ACTIVE &&
                        reservation_rename(reservation, &to_itself);
    if (reservations)
        g_ptr_array_add(losses, (char *)pool_count(harm->strings, reservations, "reservation"));
    return losses;
}

static void report_likely_renames(const HarmCheck *harm, GPtrArray *checks)
{
    FOR_EACH_RENAME(likely, harm->plan->likely) {
        g_autoptr(GPtrArray) losses = list_losses(harm, likely);
        g_autofree char *list = text_list(losses);
        if (losses->len > 0)
            health_check_add(checks, "policy", HEALTH_FAULT,
                             advise_formerly(harm, likely->kind, likely->old_name),
                             "The %s %s seems to be renamed to %s, which %s: %s.",
                             name_kind_words[likely->kind], likely->old_name, likely->new_name,
                             harm->old_policy ? "would lose" : "lacks", list);
    }
}

static void rename_decisions(Decisions *decisions, const Rename *rename)
{
    FOR_EACH(Grant, grant, decisions->grants)
        if (rename->kind == NAME_QOS && g_str_equal(grant->qos, rename->old_name))
            record_set_text(&grant->qos, rename->new_name);
    FOR_EACH(Reservation, reservation, decisions->reservations)
        reservation_rename(reservation, rename);
}

static bool check_jobs_and_use(HarmCheck *harm, GError **error)
{
    g_autoptr(GPtrArray) charges = store_usage(harm->daemon->store, error);
    if (!charges)
        return false;
    FOR_EACH(const StoredUsage, charge, charges)
        add_use(harm, charge->account, charge->usage);
    g_autoptr(GPtrArray) jobs = engine_active_jobs(harm->daemon->engine, ACTIVE_STATES);
    FOR_EACH(const Job, job, jobs)
        if (job_is_running(job))
            check_running_job(harm, job);
        else
            check_waiting_job(harm, job);
    return true;
}

bool policy_harm_predict(Daemon *daemon, const Policy *policy, const RenamePlan *plan,
                         GPtrArray *checks, GError **error)
{
    g_autoptr(Decisions) decisions = store_decisions(daemon->store, error);
    if (!decisions)
        return false;
    FOR_EACH_RENAME(rename, plan->renames)
        rename_decisions(decisions, rename);
    g_autoptr(StringPool) strings = string_pool_create();
    g_autoptr(GPtrArray) harmed = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    HarmCheck harm = {.daemon = daemon,
                      .policy = policy,
                      .old_policy = policy == daemon->policy ? NULL : daemon->policy,
                      .plan = plan,
                      .decisions = decisions,
                      .now = clock_now(),
                      .strings = strings,
                      .harmed = harmed,
                      .use = use};
    /* A reload changes neither Slurm's jobs nor its usage. */
    if (policy->engine == ENGINE_LOCAL && !check_jobs_and_use(&harm, error))
        return false;
    report_likely_renames(&harm, checks);
    report_harmed_jobs(&harm, checks);
    return true;
}

bool policy_harm_check(Daemon *daemon, GPtrArray *checks, GError **error)
{
    g_autoptr(RenamePlan) missed = rename_plan_of_missed(daemon->store);
    return policy_harm_predict(daemon, daemon->policy, missed, checks, error);
}
