/* queue_status.c - what a job waits for, as the one reason that squeue shows. */
#include "admission/reservation_access.h"
#include "admission/shape.h"
#include "base/error.h"
#include "base/foreach.h"
#include "fairshare/fairshare.h"
#include "sched/plan.h"
#include "sched/reserved.h"

static bool has_nodes_in_service(const Sched *sched, const Bucket *bucket)
{
    const Shape *shape = &bucket->prototype.shape;
    int64_t usable = 0;
    FOR_EACH(const Node, node, bucket->partition->nodes)
        usable +=
            !sched->nodes[node->index].is_drained &&
            shape_fits_node(shape, bucket->partition, node) &&
            gpu_set_count(node_working_gpus(sched, node, shape->gpu_type)) >= shape->each.gpus;
    return usable >= shape->nodes;
}

static bool lacks_reservation(const Sched *sched, const Bucket *bucket)
{
    const Job *kind = &bucket->prototype;
    const Reservation *named = decisions_reservation(sched->decisions, kind->spec.reservation);
    Period run_period = {sched->now, sched->now + sched_occupancy(sched, kind)};
    return (named && sched->now < reservation_active_period(named).from) ||
           (bucket->is_over_limits &&
            !reservations_lift_caps(sched->policy, sched->decisions, kind, run_period));
}

WaitReason sched_bucket_blocked(const Sched *sched, const Bucket *bucket)
{
    const ArrayPart *array = &bucket->prototype.array;
    if (array->throttle && sched_running_tasks(sched, array->id) >= array->throttle)
        return WAIT_THROTTLE;
    if (!quota_can_afford(&bucket->owner->quota, bucket->quota_cost))
        return WAIT_QUOTA;
    if (lacks_reservation(sched, bucket))
        return WAIT_OWN_RESERVATION;
    if (g_hash_table_size(sched->down_partitions) > 0 &&
        g_hash_table_contains(sched->down_partitions, bucket->partition))
        return WAIT_PARTITION_DOWN;
    if ((sched->drained_count || sched->withheld_count) && !has_nodes_in_service(sched, bucket))
        return WAIT_NODE_DRAINED;
    return WAIT_NONE;
}

static WaitReason wait_after_refusal(const GError *refusal, LimitScope *scope)
{
    Resource resource = 0;
    if (limit_find_refusal(refusal->code, scope, &resource))
        return wait_for_cap(resource);
    switch (refusal->code) {
    case ERROR_ACCOUNT:
        return WAIT_INVALID_ACCOUNT;
    case ERROR_QOS:
        return WAIT_INVALID_QOS;
    case ERROR_QOS_TIME:
        return WAIT_QOS_TIME;
    case ERROR_PARTITION_TIME:
        return WAIT_PARTITION_TIME;
    case ERROR_RESERVATION:
    case ERROR_RESERVATION_ACCESS:
        return WAIT_OWN_RESERVATION;
    default:
        return WAIT_PARTITION_CONFIG;
    }
}

/* Returns what the job lacks under a limit because of the running jobs, or WAIT_NONE. */
static WaitReason wait_under_limit(const Sched *sched, const LimitState *limit, const Job *job)
{
    ResourceVector load = load_on_limits(job);
    ResourceVector reserved = reserved_unused(sched, job);
    ResourceVector free = *timeline_free(&limit->base, ALWAYS);
    resource_vector_add(&free, &limit->exempt, 1);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (load.of[resource] > MAX(free.of[resource], 0) + reserved.of[resource])
            return wait_for_cap(resource);
    return WAIT_NONE;
}

/* Returns why the job waits, and sets `*scope` if it waits for a limit. */
static WaitReason wait_in_bucket(const Sched *sched, const Bucket *bucket, const Job *job,
                                 LimitScope *scope)
{
    if (bucket->refusal)
        return wait_after_refusal(bucket->refusal, scope);
    WaitReason wait = sched_bucket_blocked(sched, bucket);
    if (wait)
        return wait;
    FOR_EACH(const LimitState, limit, bucket->limits)
        if ((wait = wait_under_limit(sched, limit, job))) {
            *scope = limit->limit.scope;
            return wait;
        }
    if (bucket->reservation_reason)
        return bucket->reservation_reason;
    return bucket->first_for_hardware == job || job->spec.reservation ? WAIT_RESOURCES
                                                                      : WAIT_PRIORITY;
}

bool sched_wants_hardware(const Sched *sched, const Bucket *bucket)
{
    WaitReason wait = wait_in_bucket(sched, bucket, &bucket->prototype, &(LimitScope){0});
    return (wait == WAIT_PRIORITY || wait == WAIT_RESOURCES) && !bucket->prototype.spec.reservation;
}

static bool fits_now(const NodeState *node, const Resources *each)
{
    const ResourceVector *free = timeline_free(&node->base, ALWAYS);
    int64_t gpus = 0;
    for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++)
        gpus += MAX(free->of[i], 0);
    return each->cpus <= free->of[RESOURCE_CPUS] && each->memory <= free->of[RESOURCE_MEMORY] &&
           each->gpus <= gpus;
}

bool sched_might_start(const Sched *sched, const Job *job)
{
    if (!job_is_eligible(job))
        return false;
    const Bucket *bucket = queue_bucket(sched->queue, job);
    WaitReason wait = wait_in_bucket(sched, bucket, job, &(LimitScope){0});
    if (wait != WAIT_PRIORITY && wait != WAIT_RESOURCES)
        return false;
    int64_t nodes = 0;
    FOR_EACH(const Node, node, bucket->partition->nodes)
        nodes += fits_now(&sched->nodes[node->index], &job->shape.each);
    return nodes >= job->shape.nodes;
}

double sched_factor(Sched *sched, const Job *job)
{
    return fairshare_factor(sched->shares, sched_association(sched, job));
}

static const WaitReason eligibility_waits[] = {
    [ELIGIBLE_AT_BEGIN] = WAIT_BEGIN,
    [ELIGIBLE_AFTER_DEPENDENCY] = WAIT_DEPENDENCY,
    [ELIGIBLE_NEVER] = WAIT_NEVER,
    [ELIGIBLE_AFTER_OTHER_RULE] = WAIT_OTHER_RULE,
};

QueueStatus sched_queue_status(Sched *sched, const Job *job)
{
    Instant time = job->start_time ? job->start_time : sched->now;
    QueueStatus status = {0};
    status.priority = priority_of(sched, job, sched_factor(sched, job), time, &status.factors);
    if (job->state != JOB_PENDING)
        return status;
    if (job->hold)
        status.wait = job->hold == HOLD_USER ? WAIT_HELD_BY_USER : WAIT_HELD_BY_ADMIN;
    else if (job->eligibility)
        status.wait = eligibility_waits[job->eligibility];
    if (status.wait)
        return status;

    const Bucket *bucket = queue_bucket(sched->queue, job);
    status.wait = wait_in_bucket(sched, bucket, job, &status.scope);
    status.is_promised = bucket_promise(bucket, job);
    if (status.is_promised)
        status.planned_start = bucket->owner->promise->start;
    else if (!bucket->refusal && bucket->qos_queue->planned_job == job->id)
        status.planned_start = bucket->qos_queue->planned_start;
    return status;
}
