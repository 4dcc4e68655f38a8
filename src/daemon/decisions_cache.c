#include "daemon/decisions_cache.h"

#include "engine/reservations.h"
#include "store/mirror.h"

struct DecisionsCache {
    Decisions *decisions;

    /* The decisions were made from these. */
    int64_t revision;
    Policy *policy;
    char *slurm_reservations;
};

DecisionsCache *decisions_cache_create(void)
{
    return g_new0(DecisionsCache, 1);
}

static void forget(DecisionsCache *cache)
{
    g_clear_pointer(&cache->decisions, decisions_destroy);
    g_clear_pointer(&cache->policy, policy_destroy);
    g_clear_pointer(&cache->slurm_reservations, g_free);
}

void decisions_cache_destroy(DecisionsCache *cache)
{
    forget(cache);
    g_free(cache);
}

Decisions *decisions_cache_get(DecisionsCache *cache, const Daemon *daemon, GError **error)
{
    int64_t revision = store_decisions_revision(daemon->store);
    Policy *policy = engine_policy(daemon->engine);
    g_autofree char *slurm_reservations =
        policy->engine == ENGINE_SLURM ? store_note(daemon->store, NOTE_RESERVATIONS) : NULL;
    if (cache->decisions && cache->revision == revision && cache->policy == policy &&
        g_strcmp0(cache->slurm_reservations, slurm_reservations) == 0)
        return cache->decisions;
    forget(cache);
    *cache = (DecisionsCache){.decisions = engine_read_decisions(daemon->store, policy, error),
                              .revision = revision,
                              .policy = policy_share(policy),
                              .slurm_reservations = g_steal_pointer(&slurm_reservations)};
    return cache->decisions;
}
