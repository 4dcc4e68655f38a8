#include "admission/admit.h"

#include "admission/shape.h"
#include "base/error.h"
#include "base/text.h"

#include <string.h>

bool admit_user(const Policy *policy, const char *user, Instant now, GError **error)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, user);
    if (accounts->len == 0)
        return fail(error, ERROR_ACCOUNT,
                    "%s has no account here; ask an admin to add you under 'users' in the policy",
                    user);
    const User *listed = name_table_find(&policy->users, user);
    if (!listed || !listed->expires || date_of(now, policy->zone) <= listed->expires)
        return true;
    g_autofree char *date = date_format(listed->expires);
    return fail(error, ERROR_ACCOUNT, "%s's access expired on %s; ask %s%san admin to extend it",
                user, date, listed->responsible ? listed->responsible : "",
                listed->responsible ? " or " : "");
}

static bool check_membership(const Policy *policy, const Job *job, GError **error)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, job->user);
    if (names_contain(accounts, job->spec.account))
        return true;
    const char *present = name_table_current_name(&policy->accounts, job->spec.account);
    if (!g_str_equal(present, job->spec.account))
        return fail(error, ERROR_ACCOUNT, "account '%s' is now called '%s'; use --account=%s",
                    job->spec.account, present, present);
    g_autofree char *list = text_list(accounts);
    return fail(error, ERROR_ACCOUNT,
                "%s may not charge account '%s'; use --account with one of: %s", job->user,
                job->spec.account, list);
}

static bool check_account(const Policy *policy, const Job *job, Instant now, GError **error)
{
    const Account *account = name_table_find(&policy->accounts, job->spec.account);
    if (!account)
        return check_membership(policy, job, error);
    if (!account->ends || date_of(now, policy->zone) <= account->ends)
        return true;
    g_autofree char *date = date_format(account->ends);
    return fail(error, ERROR_ACCOUNT,
                "account %s ended on %s; use another --account, or ask an admin to extend it",
                job->spec.account, date);
}

static bool check_partition(const Policy *policy, const Job *job, GError **error)
{
    const Partition *partition = name_table_find(&policy->partitions, job->spec.partition);
    if (!partition) {
        g_autofree char *advice = name_table_suggest(&policy->partitions, job->spec.partition);
        return fail(error, ERROR_PARTITION, "there is no partition '%s'; %s", job->spec.partition,
                    advice);
    }
    if (policy_partition_admits(policy, partition, job->spec.account))
        return true;
    g_autofree char *list = text_list(partition->accounts);
    return fail(error, ERROR_ACCOUNT,
                "partition %s is only for %s, and the job is charged to %s; use another "
                "--partition or --account",
                partition->name, list, job->spec.account);
}

static bool check_qos(const Policy *policy, const Decisions *decisions, const Job *job, Instant now,
                      GError **error)
{
    const Qos *qos = name_table_find(&policy->qos, job->spec.qos);
    if (!qos) {
        g_autofree char *advice = name_table_suggest(&policy->qos, job->spec.qos);
        return fail(error, ERROR_QOS, "there is no QoS '%s'; %s", job->spec.qos, advice);
    }
    if (policy_opens_qos(policy, qos, job->user, job->spec.account))
        return true;
    if (!qos->needs_grant)
        return fail(error, ERROR_QOS, "%s may not use QoS %s in account %s; use --qos=%s",
                    job->user, qos->name, job->spec.account,
                    policy_default_qos(policy, job->user, job->spec.account)->name);
    Date today = date_of(now, policy->zone);
    if (decisions_grant(decisions, job->user, qos->name, GRANT_GRANTED, today))
        return true;
    bool had_one = decisions_grant(decisions, job->user, qos->name, GRANT_EXPIRED, today) ||
                   decisions_grant(decisions, job->user, qos->name, GRANT_REVOKED, today);
    return fail(error, ERROR_QOS,
                "QoS %s needs a grant, which %s %s; ask with 'fatia grant request --qos %s "
                "--reason TEXT', or use another --qos",
                qos->name, job->user, had_one ? "no longer has" : "does not have", qos->name);
}

static bool check_names(const Policy *policy, const Decisions *decisions, const Job *job,
                        Instant now, GError **error)
{
    return check_account(policy, job, now, error) && check_partition(policy, job, error) &&
           check_qos(policy, decisions, job, now, error);
}

static bool admit_as_named(const Policy *policy, const Decisions *decisions, Job *job, Instant now,
                           GError **error)
{
    return check_names(policy, decisions, job, now, error) &&
           shape_resolve(job, name_table_find(&policy->partitions, job->spec.partition),
                         name_table_find(&policy->qos, job->spec.qos), error) &&
           job_check_admissible(policy, decisions, job, now, error);
}

/* Gives a job that names partitions "a,b" the first that admits it, or the first if none does. */
static void choose_partition(const Policy *policy, const Decisions *decisions, Job *job,
                             Instant now)
{
    enum { MAX_CHOICES = 32 };
    g_auto(GStrv) names = g_strsplit(job->spec.partition, ",", MAX_CHOICES);
    char **name = names;
    for (; *name; name++) {
        g_autoptr(Job) trial = job_copy(job);
        record_set_text(&trial->spec.partition, *name);
        if (admit_as_named(policy, decisions, trial, now, NULL))
            break;
    }
    record_set_text(&job->spec.partition, *name ? *name : *names);
}

bool admit(const Policy *policy, const Decisions *decisions, Job *job, const Job *before,
           Instant now, GError **error)
{
    if (!admit_user(policy, job->user, now, error))
        return false;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, job->user);
    if (!job->spec.account)
        job->spec.account = g_strdup(accounts->pdata[0]);
    bool keeps_account = before && g_str_equal(before->spec.account, job->spec.account);
    if (!keeps_account && !check_membership(policy, job, error))
        return false;
    if (!job->spec.partition)
        job->spec.partition = g_strdup(policy->default_partition->name);
    if (!job->spec.qos)
        job->spec.qos = g_strdup(policy_default_qos(policy, job->user, job->spec.account)->name);
    if (strchr(job->spec.partition, ','))
        choose_partition(policy, decisions, job, now);
    return admit_as_named(policy, decisions, job, now, error) &&
           (!keeps_account || !job_is_larger(job, before) || check_membership(policy, job, error));
}

bool admit_again(const Policy *policy, const Decisions *decisions, const Job *job, Instant now,
                 GError **error)
{
    return admit_user(policy, job->user, now, error) &&
           check_names(policy, decisions, job, now, error) &&
           job_check_admissible(policy, decisions, job, now, error);
}
