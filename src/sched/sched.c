/* sched.c - the scheduler's state, and how jobs, drains and use enter and leave it. */
#include "base/foreach.h"
#include "fairshare/fairshare.h"
#include "sched/promise_cost.h"
#include "sched/reserved_view.h"

static void reset_node(NodeState *state, const Node *node)
{
    ResourceVector size = {{node->machine.size.cpus, node->machine.size.memory}};
    for (int group = 0; group < node->gpu_group_count; group++)
        size.of[RESOURCE_GPUS + group] = gpu_set_count(node->gpu_groups[group] & ~state->withheld);
    for (int i = 0; i < node->machine.size.gpus; i++)
        state->gpu_free[i] = WHOLE_GPU;
    timeline_reset(&state->base, ALWAYS, &size);
    state->timeline.keep = node->keep_per_gpu;
}

Sched *sched_create(const Policy *policy, const Decisions *decisions, Duration grace)
{
    Sched *sched = NEW(Sched, .policy = policy, .decisions = decisions, .grace = grace,
                       .weights = policy_weights(policy), .site_size = policy_site_size(policy),
                       .shares = shares_create(policy), .running = g_ptr_array_new(),
                       .nodes = g_new0(NodeState, policy->nodes.all->len),
                       .candidates = g_new(NodeCandidate, policy->nodes.all->len),
                       .down_partitions = g_hash_table_new(NULL, NULL),
                       .running_tasks = g_hash_table_new(NULL, NULL),
                       .actions = g_array_new(FALSE, FALSE, sizeof(SchedAction)),
                       .reservations = g_ptr_array_new_with_free_func(node_reservation_destroy),
                       .reserved_uses = g_array_new(FALSE, FALSE, sizeof(ReservedUse)),
                       .bookings = g_ptr_array_new_with_free_func(g_rc_box_release));
    FOR_EACH(const Qos, qos, policy->qos.all)
        sched->highest_qos = MAX(sched->highest_qos, (double)qos->priority);
    sched->queue = queue_create(policy, decisions, sched->shares);
    FOR_EACH(const Node, node, policy->nodes.all) {
        sched->nodes[node->index].reservations = g_ptr_array_new();
        reset_node(&sched->nodes[node->index], node);
    }
    return sched;
}

void sched_withhold(Sched *sched, const char *uuid)
{
    FOR_EACH(const Node, node, sched->policy->nodes.all)
        for (int i = 0; i < node->machine.size.gpus; i++)
            if (g_str_equal(node->machine.gpus[i].uuid, uuid)) {
                sched->nodes[node->index].withheld |= gpu_set_of(i);
                sched->withheld_count++;
                reset_node(&sched->nodes[node->index], node);
            }
}

void sched_set_gpu_penalties(Sched *sched, const Node *node, const double *penalties)
{
    sched->nodes[node->index].penalties = penalties;
}

void sched_skip_explanations(Sched *sched)
{
    /* With reservations or keep_per_gpu, one start can make another possible. */
    sched->skips_explanations = sched->decisions->reservations->len == 0;
    FOR_EACH(const Node, node, sched->policy->nodes.all)
        sched->skips_explanations &= !node->keep_per_gpu.cpus && !node->keep_per_gpu.memory;
}

void sched_destroy(Sched *sched)
{
    for (guint i = 0; i < sched->policy->nodes.all->len; i++) {
        timeline_clear(&sched->nodes[i].base);
        timeline_clear(&sched->nodes[i].timeline);
        g_ptr_array_unref(sched->nodes[i].reservations);
    }
    g_ptr_array_unref(sched->reservations);
    g_array_unref(sched->reserved_uses);
    g_free(sched->candidates);
    g_free(sched->nodes);
    g_hash_table_unref(sched->down_partitions);
    g_hash_table_unref(sched->running_tasks);
    g_array_unref(sched->actions);
    g_ptr_array_unref(sched->bookings);
    g_ptr_array_unref(sched->running);
    queue_destroy(sched->queue);
    shares_destroy(sched->shares);
    g_free(sched);
}

int sched_running_tasks(const Sched *sched, int64_t array)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(sched->running_tasks, GSIZE_TO_POINTER(array)));
}

static void count_task(Sched *sched, int64_t array, int more)
{
    int count = sched_running_tasks(sched, array) + more;
    if (count)
        g_hash_table_insert(sched->running_tasks, GSIZE_TO_POINTER(array), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(sched->running_tasks, GSIZE_TO_POINTER(array));
}

/* Takes a running job's resources (sign 1), or gives them back (sign -1). */
static void occupy(Sched *sched, const Job *job, int sign, Instant now)
{
    sched->promises_stable = false;
    fairshare_accrue(sched->shares, sched_association(sched, job), job, sign, now);
    promise_cost_note(sched, job, sign > 0, now);
    FOR_EACH_ALLOCATION(allocation, job) {
        NodeState *node = &sched->nodes[allocation->node];
        ResourceVector load = load_on_node(sched, job, allocation);
        timeline_occupy(&node->base, sched_latest_end(sched, job), &load, sign);
        for (int i = 0; i < allocation->gpu_count; i++)
            node->gpu_free[allocation->gpus[i].device] -= sign * allocation->gpus[i].amount;
    }
    const GPtrArray *limits = queue_limits_of(sched->queue, job);
    ResourceVector load = load_on_limits(job);
    FOR_EACH(LimitState, limit, limits)
        timeline_occupy(&limit->base, sched_latest_end(sched, job), &load, sign);
    if (job->array.id && !job->stuck_since)
        count_task(sched, job->array.id, sign);
    if (job->quota_rate > 0)
        sched_quota(sched, job->user)->held += sign * job_quota_held(job);
}

/* Returns the index after every running job that ends no later than `job`. */
static guint index_after(const Sched *sched, const Job *job)
{
    guint low = 0;
    for (guint high = sched->running->len; low < high;) {
        guint middle = (low + high) / 2;
        if (sched_latest_end(sched, sched->running->pdata[middle]) <= sched_latest_end(sched, job))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void sched_add(Sched *sched, Job *job, Instant now)
{
    sched_association(sched, job);
    if (job_is_running(job)) {
        g_ptr_array_insert(sched->running, (int)index_after(sched, job), job);
        occupy(sched, job, 1, now);
    } else if (job_is_eligible(job)) {
        queue_add(sched->queue, job, now);
    }
}

void sched_charge(Sched *sched, const Job *job)
{
    sched_add_usage(sched, job->spec.account, job->user,
                    usage_of_job(job, job->end_time, sched->policy->fairshare.half_life));
    promise_cost_note(sched, job, false, job->end_time);
    if (job->quota_rate > 0)
        sched_quota(sched, job->user)->used += job_quota_used(job, job->end_time);
}

bool sched_apply(Sched *sched, Job *job, const JobEvent *event, GError **error)
{
    if (!job_accepts(job, event->kind, error))
        return false;
    if (event->kind == EVENT_RELEASE && !job->hold)
        return true; /* to queue it again would drop its promise */
    sched->promises_stable = false;
    if (job_is_running(job)) {
        g_ptr_array_remove(sched->running, job);
        occupy(sched, job, -1, event->time);
    } else if (job_is_eligible(job)) {
        queue_remove(sched->queue, job);
    }

    job_apply(job, event, NULL);
    if (!job_has_ended(job))
        sched_add(sched, job, event->time);
    else if (job->start_time)
        sched_charge(sched, job);
    return true;
}

void sched_set_time_limit(Sched *sched, Job *job, Duration limit)
{
    g_ptr_array_remove(sched->running, job);
    occupy(sched, job, -1, sched->now);
    job->shape.time_limit = limit;
    sched_add(sched, job, sched->now);
}

bool sched_drain(Sched *sched, const Drain *drain, bool is_drained)
{
    const Policy *policy = sched->policy;
    sched->promises_stable = false;
    bool is_partition = drain->kind == DRAIN_PARTITION;
    void *found = name_table_find(is_partition ? &policy->partitions : &policy->nodes, drain->name);
    if (found && is_partition && is_drained) {
        g_hash_table_add(sched->down_partitions, found);
    } else if (is_partition) {
        g_hash_table_remove(sched->down_partitions, found);
    } else if (found) {
        NodeState *node = &sched->nodes[((const Node *)found)->index];
        sched->drained_count += is_drained - node->is_drained;
        node->is_drained = is_drained;
    }
    return found;
}

Usage sched_ended_usage(Sched *sched, const char *account, const char *user)
{
    return shares_association(sched->shares, account, user)->ended_usage;
}

void sched_add_usage(Sched *sched, const char *account, const char *user, Usage usage)
{
    fairshare_charge(sched->shares, shares_association(sched->shares, account, user), usage);
}

PromiseCost sched_promise_cost(Sched *sched, const char *account, const char *user)
{
    return shares_association(sched->shares, account, user)->last_promise;
}

void sched_set_promise_cost(Sched *sched, const char *account, const char *user, PromiseCost cost)
{
    promise_cost_restore(shares_association(sched->shares, account, user), cost);
}

void sched_set_balance(Sched *sched, const char *account, const char *user, Usage balance)
{
    Association *at = user ? shares_association(sched->shares, account, user)
                           : (Association *)shares_account(sched->shares, account);
    if (at)
        at->balance = balance;
}

Quota *sched_quota(Sched *sched, const char *user)
{
    return &queue_of_user(sched->queue, user)->quota;
}

double sched_quota_spent(const Sched *sched, const char *user, Instant now)
{
    double spent = 0;
    FOR_EACH(const Job, job, sched->running)
        if (job->quota_rate > 0 && g_str_equal(job->user, user))
            spent += job_quota_used(job, now);
    return spent;
}

const Association *sched_shares(Sched *sched, Instant now)
{
    sched_advance(sched, now);
    fairshare_complete(sched->shares);
    return sched->shares->root;
}

int64_t sched_bucket_count(const Sched *sched)
{
    return sched->queue->buckets->len;
}
