#include "sched/limit_state.h"

#include <string.h>

/* A key is its parts, each on a line. */
struct LimitTable {
    const Policy *policy;
    GHashTable *states; /* a LimitState for each scope, subject and user */
    GHashTable *lists;  /* an array of those for each user, account and QoS */
};

static void limit_state_destroy(void *item)
{
    LimitState *state = item;
    timeline_clear(&state->base);
    timeline_clear(&state->timeline);
    g_free((char *)state->limit.user);
    g_free(state);
}

LimitTable *limit_table_create(const Policy *policy)
{
    LimitTable table = {
        policy, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, limit_state_destroy),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref)};
    return g_memdup2(&table, sizeof table);
}

void limit_table_destroy(LimitTable *table)
{
    g_hash_table_unref(table->lists);
    g_hash_table_unref(table->states);
    g_free(table);
}

static LimitState *state_of(LimitTable *table, const Limit *limit)
{
    g_autofree char *key =
        g_strjoin("\n", limit_scopes[limit->scope].key, limit->subject, limit->user, NULL);
    LimitState *state = g_hash_table_lookup(table->states, key);
    if (state)
        return state;
    state = g_new0(LimitState, 1);
    state->limit = *limit;
    state->limit.user = g_strdup(limit->user);
    ResourceVector size = {0};
    memcpy(size.of, limit->amounts, RESOURCE_COUNT * sizeof *limit->amounts);
    timeline_reset(&state->base, ALWAYS, &size);
    g_hash_table_insert(table->states, g_steal_pointer(&key), state);
    return state;
}

const GPtrArray *limit_table_find(LimitTable *table, const Job *job)
{
    g_autofree char *key = g_strjoin("\n", job->user, job->spec.account, job->spec.qos, NULL);
    GPtrArray *states = g_hash_table_lookup(table->lists, key);
    if (states)
        return states;
    states = g_ptr_array_new();
    g_autoptr(GArray) limits =
        policy_limits_of(table->policy, job->user, job->spec.account, job->spec.qos);
    FOR_EACH_LIMIT(limit, limits)
        g_ptr_array_add(states, state_of(table, limit));
    g_hash_table_insert(table->lists, g_steal_pointer(&key), states);
    return states;
}
