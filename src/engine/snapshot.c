#include "engine/snapshot.h"

#include "base/foreach.h"
#include "model/gpus.h"
#include "os/clock.h"
#include "slurmctl/reservations.h"
#include "store/notes.h"
#include "syntax/hostlist.h"

/* This is added to kill_wait, for the launch, the kill itself, and the report of the end. */
#define GRACE_MARGIN (5 * SECOND)

Decisions *engine_read_decisions(Store *store, const Policy *policy, GError **error)
{
    Decisions *decisions = store_decisions(store, error);
    if (!decisions || policy->engine != ENGINE_SLURM)
        return decisions;
    g_autoptr(json_t) listed = store_note_json(store, NOTE_RESERVATIONS);
    slurm_merge_reservations(decisions, listed, policy);
    return decisions;
}

/* Indices may have changed since the job started, and UUIDs have not. A node that has been renamed
 * is taken for the first. */
static NodeAllocation *find_allocations(const Policy *policy, const Job *job)
{
    g_autoptr(GPtrArray) names = job->node_list ? hostlist_expand(job->node_list, NULL) : NULL;
    NodeAllocation *allocations = g_new0(NodeAllocation, job->shape.nodes);
    for (guint rank = 0; rank < job->shape.nodes; rank++) {
        const Node *node =
            names && rank < names->len ? name_table_find(&policy->nodes, names->pdata[rank]) : NULL;
        if (!node)
            node = policy->nodes.all->pdata[0];
        allocations[rank].node = node->index;
        for (int i = 0; i < node->machine.size.gpus; i++)
            if (strv_contains(job->gpu_uuids, node->machine.gpus[i].uuid))
                allocation_add(&allocations[rank], i, WHOLE_GPU);
    }
    return allocations;
}

/* A new policy may bring in a missing GPU before a drain is stored for it. */
static void withhold_missing_gpus(Sched *sched, const Policy *policy)
{
    FOR_EACH(const Node, node, policy->nodes.all)
        for (int i = 0; policy->engine == ENGINE_LOCAL && i < node->machine.size.gpus; i++)
            if (gpu_is_missing(&node->machine.gpus[i]))
                sched_withhold(sched, node->machine.gpus[i].uuid);
}

/* Cuts the decisions to what Slurm has in force. The result must not be stored. */
static void adapt_to_slurm(Decisions *decisions, Instant now)
{
    FOR_EACH(Reservation, reservation, decisions->reservations)
        if (reservation_active_period(reservation).until > now) /* Slurm may confirm less of it */
            reservation->period.until = MIN(reservation->period.until, reservation->slurm.until);
    g_ptr_array_set_size(decisions->yearly_shares, 0); /* Slurm's shares have them already */
}

bool engine_read_snapshot(Store *store, const Policy *policy, Snapshot *snapshot, GError **error)
{
    Decisions *decisions = engine_read_decisions(store, policy, error);
    snapshot->decisions = decisions ? decisions : decisions_create();
    if (policy->engine == ENGINE_SLURM)
        adapt_to_slurm(snapshot->decisions, clock_now());
    Sched *sched = snapshot->sched =
        sched_create(policy, snapshot->decisions, policy->kill_wait + GRACE_MARGIN);
    g_autoptr(GPtrArray) quota_use = decisions ? store_quota_use(store, error) : NULL;
    g_autoptr(GPtrArray) charges = quota_use ? store_usage(store, error) : NULL;
    g_autoptr(GPtrArray) balances = charges ? store_balances(store, error) : NULL;
    snapshot->drains = balances ? store_drains(store, error) : NULL;
    snapshot->jobs = snapshot->drains ? store_active_jobs(store, error) : NULL;
    if (!snapshot->jobs)
        return false;
    FOR_EACH(const StoredUsage, charge, charges) {
        sched_add_usage(sched, charge->account, charge->user, charge->usage);
        sched_set_promise_cost(sched, charge->account, charge->user, charge->promise);
    }
    FOR_EACH(const Balance, balance, balances)
        sched_set_balance(sched, balance->account, *balance->user ? balance->user : NULL,
                          balance->amount);
    FOR_EACH(const UserHours, use, quota_use)
        sched_quota(sched, use->user)->used = use->gpu_hours;
    FOR_EACH(const Drain, drain, snapshot->drains)
        if (drain->kind == DRAIN_GPU)
            sched_withhold(sched, drain->name);
        else
            sched_drain(sched, drain, true);
    withhold_missing_gpus(sched, policy);
    FOR_EACH(Job, job, snapshot->jobs)
        job->allocations = job_is_running(job) ? find_allocations(policy, job) : NULL;
    return true;
}

void snapshot_clear(Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->sched, sched_destroy);
    g_clear_pointer(&snapshot->decisions, decisions_destroy);
    g_clear_pointer(&snapshot->drains, g_ptr_array_unref);
    g_clear_pointer(&snapshot->jobs, g_ptr_array_unref);
}
