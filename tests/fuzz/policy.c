/* A policy file. It is refused with an error on a line, or else every name in it leads somewhere
 * and a scheduler can be made of it. */
#include "base/foreach.h"
#include "fuzz.h"
#include "sched/sched.h"

#include <string.h>

static void check_names(const Policy *policy)
{
    require(policy->default_partition && policy->default_qos && policy->zone);
    FOR_EACH(const Partition, partition, policy->partitions.all)
        require(partition->nodes->len > 0 && partition->default_time <= partition->max_time);
    FOR_EACH(const Node, node, policy->nodes.all)
        require(node->machine.size.cpus > 0 && node->machine.size.memory > 0 &&
                node_usable(node, false).cpus >= 0 && node_usable(node, false).memory >= 0);
    FOR_EACH(const Account, account, policy->accounts.all)
        require(!policy_account_is_in(policy, account->parent, account->name));
    FOR_EACH(const User, user, policy->users.all) {
        g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, user->name);
        require(user->account && g_utf8_validate(user->name, -1, NULL));
        FOR_EACH(const char, account, accounts)
            require((g_str_equal(account, ROOT) || name_table_find(&policy->accounts, account)) &&
                    policy_default_qos(policy, user->name, account));
    }
}

void fuzz_policy(const GString *input)
{
    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy = policy_read(
        &(PolicySource){"policy", input, fuzz_machine(), .must_fit_machine = input->len % 4 == 0},
        &problems);
    guint errors = 0;
    FOR_EACH(const Problem, problem, problems) {
        require(problem->line >= 1 && *problem->message && !strchr(problem->message, '\n'));
        errors += !problem->is_warning;
    }
    require((errors == 0) == (policy != NULL));
    if (!policy)
        return;
    check_names(policy);
    g_autoptr(Decisions) decisions = decisions_create();
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    require(sched_shares(sched, NOW));
}
