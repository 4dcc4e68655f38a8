/* restore.c - rebuilding the mirror from the store. */
#include "base/foreach.h"
#include "engine/slurm/state.h"
#include "os/clock.h"
#include "slurmctl/export.h"
#include "store/mirror.h"

#define FORMER_MEMBERS "(former members)"

Policy *mirror_renew_policy(Mirror *mirror)
{
    Policy *old = mirror->live;
    mirror->live = mirror->config ? slurm_live_policy(mirror->config, mirror->file_policy) : NULL;
    if (!mirror->live)
        mirror->live = policy_share(mirror->file_policy);
    mirror->engine.setup.policy = mirror->live;
    return old;
}

static void add_to(json_t *sums, const char *account, const char *user, double amount)
{
    json_t *users = json_object_get(sums, account);
    if (!users)
        json_object_set_new(sums, account, users = json_object());
    json_object_set_new(users, user, json_real(json_number_at(users, user) + amount));
}

/* Stores Slurm's usage, less that of running jobs, which the scheduler adds by itself. An account's
 * value includes the users who have left it. */
static void charge(Mirror *mirror, const GPtrArray *usage, Instant now)
{
    const Policy *policy = mirror->engine.setup.policy;
    g_autoptr(json_t) sums = json_object();
    FOR_EACH(const RawUsage, raw, usage) {
        const Account *account = name_table_find(&policy->accounts, raw->account);
        add_to(sums, raw->account, raw->user ? raw->user : FORMER_MEMBERS, raw->amount);
        if (raw->user)
            add_to(sums, raw->account, FORMER_MEMBERS, -raw->amount);
        else if (account)
            add_to(sums, account->parent ? account->parent : ROOT, FORMER_MEMBERS, -raw->amount);
    }
    FOR_EACH_VALUE(const Job, job, mirror->engine.running)
        add_to(sums, job->spec.account, job->user,
               -usage_of_job(job, now, policy->fairshare.half_life).amount);
    FOR_EACH_MEMBER(account, users, sums)
        FOR_EACH_MEMBER(user, sum, users) {
            Usage used = {json_real_value(sum), now};
            /* Each of Slurm's values is cut to a whole number. */
            if (g_str_equal(user, FORMER_MEMBERS) ? used.amount <= usage->len : used.amount == 0)
                continue;
            store_set_usage(mirror->engine.setup.store,
                            &(StoredUsage){(char *)account, (char *)user, used});
            sched_add_usage(mirror->engine.sched, account, user, used);
        }
}

void mirror_restore(Mirror *mirror, const GPtrArray *usage)
{
    if (usage)
        store_drop_usage(mirror->engine.setup.store);
    Instant now = mirror->engine.last_pass = clock_now();
    g_autoptr(GPtrArray) jobs = engine_load(&mirror->engine);
    FOR_EACH(Job, job, jobs) {
        engine_index(&mirror->engine, job);
        sched_add(mirror->engine.sched, job, now);
        if (job_is_running(job))
            g_hash_table_add(mirror->engine.running, job);
    }
    if (usage)
        charge(mirror, usage, now);
    sched_plan(mirror->engine.sched, now);
}
