#include "model/queue_status.h"

#define F(member) FIELD(QueueStatus, member)
const Field queue_status_fields[] = {
    F(wait),        F(scope),        F(priority),          F(factors.fairshare),
    F(factors.age), F(factors.qos),  F(factors.size),      F(planned_start),
    F(is_promised), F(likely_start), F(likely_last_start), {0},
};

static int class_of(const Job *job, const QueueStatus *status)
{
    enum { IN_TURN, WITHOUT_TURN, HELD };
    if (job->hold)
        return HELD;
    bool has_turn = job_is_eligible(job) && !wait_is_open_ended(status->wait) &&
                    status->wait != WAIT_QUOTA && status->wait != WAIT_OWN_RESERVATION;
    return has_turn ? IN_TURN : WITHOUT_TURN;
}

static Rank rank_of(const Job *job, const QueueStatus *status)
{
    return (Rank){job, status->is_promised ? status->planned_start : NEVER, status->priority};
}

int queue_status_compare(const Job *a, const QueueStatus *of_a, const Job *b,
                         const QueueStatus *of_b)
{
    int order = class_of(a, of_a) - class_of(b, of_b);
    return order ? order : rank_compare(rank_of(a, of_a), rank_of(b, of_b));
}

const char *queue_status_reason(const QueueStatus *status, const Job *job)
{
    static const char *const words[] = {
        [WAIT_NONE] = "None",
        [WAIT_HELD_BY_USER] = "JobHeldUser",
        [WAIT_HELD_BY_ADMIN] = "JobHeldAdmin",
        [WAIT_BEGIN] = "BeginTime",
        [WAIT_DEPENDENCY] = "Dependency",
        [WAIT_NEVER] = "DependencyNeverSatisfied",
        [WAIT_THROTTLE] = "JobArrayTaskLimit",
        [WAIT_PARTITION_DOWN] = "PartitionDown",
        [WAIT_NODE_DRAINED] = "ReqNodeNotAvail",
        [WAIT_QUOTA] = "QOSGrpBillingMinutes",
        [WAIT_OWN_RESERVATION] = "Reservation",
        [WAIT_OTHERS_RESERVATION] = "ReqNodeNotAvail, May be reserved for other job",
        [WAIT_MAINTENANCE] = "ReqNodeNotAvail, Reserved for maintenance",
        [WAIT_RESOURCES] = "Resources",
        [WAIT_PRIORITY] = "Priority",
        [WAIT_OTHER_RULE] = "AccountingPolicy",
        [WAIT_INVALID_ACCOUNT] = "InvalidAccount",
        [WAIT_INVALID_QOS] = "InvalidQOS",
        [WAIT_QOS_TIME] = "QOSMaxWallDurationPerJobLimit",
        [WAIT_PARTITION_TIME] = "PartitionTimeLimit",
        [WAIT_PARTITION_CONFIG] = "PartitionConfig",
    };
    static const char *const of_ended[JOB_STATE_COUNT] = {
        [JOB_TIMEOUT] = "TimeLimit",
        [JOB_NODE_FAIL] = "NodeDown",
        [JOB_OUT_OF_MEMORY] = "OutOfMemory",
        [JOB_DEADLINE] = "DeadLine",
    };
    if (of_ended[job->state])
        return of_ended[job->state];
    if (job->state == JOB_FAILED)
        return job->failure ? "JobLaunchFailure" : "NonZeroExitCode";
    if (job->state == JOB_CANCELLED)
        return words[job->eligibility == ELIGIBLE_NEVER ? WAIT_NEVER : WAIT_NONE];
    if (status->wait == WAIT_OTHER_RULE && job->owner_state != USER_VALID)
        return "InvalidUser";
    if (status->slurm_reason)
        return status->slurm_reason;
    if (status->wait >= WAIT_CAP_CPUS && status->wait <= WAIT_CAP_JOBS)
        return limit_scopes[status->scope].reasons[status->wait - WAIT_CAP_CPUS];
    return words[status->wait];
}

int64_t queue_status_whole_priority(const QueueStatus *status, const Job *job)
{
    return job->hold ? 0 : (int64_t)MAX(status->priority, 1);
}
