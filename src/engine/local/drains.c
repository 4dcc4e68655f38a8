#include "engine/local/drains.h"

#include "base/error.h"
#include "base/log.h"
#include "engine/local/state.h"
#include "store/space.h"

#define BACK_OFF (30 * SECOND)
#define FULL_DISK_RETRY (10 * SECOND)

static bool set_in_memory(LocalEngine *local, const Drain *drain, GError **error)
{
    Engine *engine = &local->engine;
    const Policy *policy = engine->setup.policy;
    bool is_node = drain->kind == DRAIN_NODE;
    if (!sched_drain(engine->sched, drain, drain->reason)) {
        g_autofree char *advice =
            name_table_suggest(is_node ? &policy->nodes : &policy->partitions, drain->name);
        return fail(error, is_node ? ERROR_NODE_NAME : ERROR_PARTITION, "there is no %s '%s'; %s",
                    is_node ? "node" : "partition", drain->name, advice);
    }
    g_ptr_array_remove(engine->drains, (void *)engine_find_drain(engine, drain->name, drain->kind));
    if (drain->reason) {
        Drain *copy = g_memdup2(drain, sizeof *drain);
        record_dup_strings(drain_fields, copy);
        g_ptr_array_add(engine->drains, copy);
    }
    if (is_node)
        local->resume_at = 0;
    local->needs_pass = true;
    return true;
}

bool local_drain(LocalEngine *local, const Drain *drain, GError **error)
{
    if (!set_in_memory(local, drain, error))
        return false;
    store_set_drain(local->store, drain);
    return true;
}

void drains_back_off(LocalEngine *local, const char *fault, Instant now)
{
    char *node = local_node(local)->name;
    if (engine_find_drain(&local->engine, node, DRAIN_NODE))
        return;
    g_autofree char *reason =
        g_strdup_printf("%s; it tries again every %d s", fault, (int)(BACK_OFF / SECOND));
    log_line("warning: no job can start: %s", reason);
    set_in_memory(local, &(Drain){DRAIN_NODE, node, reason, "fatiad", now}, NULL);
    local->resume_at = now + BACK_OFF;
}

/* No job starts on a full disk, so that the store's reserve lasts for ends and cancellations. */
void drains_review_back_off(LocalEngine *local, Instant now)
{
    bool is_full = !store_has_space(local->store, 0);
    if (local->is_disk_full && local->resume_at)
        local->resume_at = is_full ? now + FULL_DISK_RETRY : now;
    local->is_disk_full = is_full;
    if (local->resume_at && local->resume_at <= now)
        set_in_memory(local, &(Drain){DRAIN_NODE, local_node(local)->name}, NULL);
    if (is_full)
        drains_back_off(local, "the state disk is full", now);
}
