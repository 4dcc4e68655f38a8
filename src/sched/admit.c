#include "sched/admit.h"

#include "base/each.h"
#include "base/error.h"
#include "base/text.h"
#include "sched/limits.h"
#include "sched/shape.h"

#include <string.h>

static bool check_account(const Policy *policy, const Job *job, Instant now, GError **error)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, job->user);
    if (accounts->len == 0)
        return fail(error, ERROR_ACCOUNT,
                    "%s has no account here; ask an admin to add you under 'users' in the policy",
                    job->user);
    if (!names_contain(accounts, job->account)) {
        g_autofree char *list = text_list(accounts);
        return fail(error, ERROR_ACCOUNT,
                    "%s may not charge account '%s'; use --account with one of: %s", job->user,
                    job->account, list);
    }

    const User *user = named_find(&policy->users, job->user);
    if (user && user->expires && date_of(now, policy->zone) > user->expires) {
        g_autofree char *date = date_format(user->expires);
        return fail(error, ERROR_ACCOUNT, "%s's access expired on %s; ask an admin to extend it",
                    job->user, date);
    }
    const Account *account = named_find(&policy->accounts, job->account);
    if (account && account->ends && date_of(now, policy->zone) > account->ends) {
        g_autofree char *date = date_format(account->ends);
        return fail(error, ERROR_ACCOUNT,
                    "account %s ended on %s; use another --account, or ask an admin to extend it",
                    job->account, date);
    }
    return true;
}

static bool check_partition(const Policy *policy, const Job *job, GError **error)
{
    const Partition *partition = named_find(&policy->partitions, job->partition);
    if (!partition) {
        g_autofree char *advice = named_suggest(&policy->partitions, job->partition);
        return fail(error, ERROR_PARTITION, "there is no partition '%s'; %s", job->partition,
                    advice);
    }
    if (policy_partition_admits(policy, partition, job->account))
        return true;
    g_autofree char *list = text_list(partition->accounts);
    return fail(error, ERROR_ACCOUNT,
                "partition %s is only for %s, and the job is charged to %s; use another "
                "--partition or --account",
                partition->name, list, job->account);
}

static bool check_qos(const Policy *policy, const Job *job, GError **error)
{
    const Qos *qos = named_find(&policy->qos, job->qos);
    if (!qos) {
        g_autofree char *advice = named_suggest(&policy->qos, job->qos);
        return fail(error, ERROR_QOS, "there is no QoS '%s'; %s", job->qos, advice);
    }
    return !qos->needs_grant ||
           fail(error, ERROR_QOS,
                "QoS %s needs a grant, which %s does not have; ask an admin, or use another --qos",
                qos->name, job->user);
}

static bool check_names(const Policy *policy, const Job *job, Instant now, GError **error)
{
    return check_account(policy, job, now, error) && check_partition(policy, job, error) &&
           check_qos(policy, job, error);
}

static bool admit_as_named(const Policy *policy, Job *job, Instant now, GError **error)
{
    return check_names(policy, job, now, error) &&
           shape_resolve(job, named_find(&policy->partitions, job->partition),
                         named_find(&policy->qos, job->qos), error) &&
           limits_check(policy, job, error);
}

/* Of "a,b", the job gets the first partition that takes it; the first if none does. */
static void choose_partition(const Policy *policy, Job *job, Instant now)
{
    enum { MOST_CHOICES = 32 };
    g_auto(GStrv) names = g_strsplit(job->partition, ",", MOST_CHOICES);
    char **name = names;
    for (; *name; name++) {
        g_autoptr(Job) trial = job_copy(job);
        g_free(trial->partition);
        trial->partition = g_strdup(*name);
        if (admit_as_named(policy, trial, now, NULL))
            break;
    }
    g_free(job->partition);
    job->partition = g_strdup(*name ? *name : *names);
}

bool admit(const Policy *policy, Job *job, Instant now, GError **error)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, job->user);
    if (!job->account && accounts->len > 0)
        job->account = g_strdup(accounts->pdata[0]);
    if (!job->partition)
        job->partition = g_strdup(policy->default_partition->name);
    if (!job->qos)
        job->qos = g_strdup(policy->default_qos->name);
    if (strchr(job->partition, ','))
        choose_partition(policy, job, now);
    return admit_as_named(policy, job, now, error);
}

bool admit_again(const Policy *policy, const Job *job, Instant now, GError **error)
{
    return check_names(policy, job, now, error) && limits_check(policy, job, error);
}
