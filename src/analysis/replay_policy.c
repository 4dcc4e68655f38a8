/* replay_policy.c - a policy, filled in with a log's machine and people. */
#include "analysis/replay_policy.h"

#include "analysis/replay.h"
#include "base/foreach.h"
#include "base/size.h"

#define AMPLE_MEMORY (GIB << 20)

/* Without its size, the machine is the most that the log shows in use. A node has at most
 * MAX_GPUS, so more are spread over several. */
static unsigned size_nodes(const Log *log, Machine *node)
{
    Resources size = log->machine.cpus ? log->machine : log_peak_use(log);
    FOR_EACH_RUN(run, log)
        if (!log->machine.cpus && run_can_be_replayed(run))
            size.cpus = MAX(size.cpus, run->cpus);
    int64_t count = CLAMP((size.gpus + MAX_GPUS - 1) / MAX_GPUS, 1, 10000);
    *node = (Machine){g_strdup("log"),
                      {MAX((size.cpus + count - 1) / count, 1), AMPLE_MEMORY,
                       MIN((size.gpus + count - 1) / count, MAX_GPUS)}};
    for (unsigned i = 0; i < node->size.gpus; i++)
        node->gpus[i] = (Gpu){g_strdup_printf("GPU-%u", i), g_strdup(""), .index = i, .minor = i};
    return count;
}

/* Users and groups may both be numbers, so an account of one's own is then named apart. */
const char *replay_account_in_log(const Log *log, const Run *run, bool has_groups,
                                  GStringChunk *texts)
{
    if (run->account || !has_groups)
        return log_name(log, run->account ? run->account : run->user);
    g_autofree char *own = g_strconcat("user-", log_name(log, run->user), NULL);
    return g_string_chunk_insert_const(texts, own);
}

bool replay_log_has_groups(const Log *log)
{
    FOR_EACH_RUN(run, log)
        if (run->account)
            return true;
    return false;
}

Policy *replay_read_policy(const Log *log, const char *path, const GString *text,
                           GPtrArray **problems)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Membership));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool has_groups = replay_log_has_groups(log);
    FOR_EACH_RUN(run, log)
        if (g_hash_table_add(seen,
                             GSIZE_TO_POINTER((size_t)run->user * log->names->len + run->account)))
            g_array_append_vals(members,
                                &(Membership){log_name(log, run->user),
                                              replay_account_in_log(log, run, has_groups, texts)},
                                1);

    g_auto(Machine) node = {0};
    unsigned node_count = size_nodes(log, &node);
    return policy_read(
        &(PolicySource){path, text, &node, .log_nodes = node_count, .log_members = members},
        problems);
}

bool replay_counts_memory(const Policy *policy)
{
    FOR_EACH(const Node, node, policy->nodes.all)
        if (node->size.memory == 0)
            return false;
    return true;
}
