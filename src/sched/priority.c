/* priority.c - the order in which waiting jobs are considered. */
#include "fairshare/fairshare.h"
#include "sched/internal.h"

double priority_of(const Sched *sched, const Job *job, double fairshare, Instant now,
                   Factors *factors)
{
    const Policy *policy = sched->policy;
    const Qos *qos = sched->highest_qos > 0 ? name_table_find(&policy->qos, job->spec.qos) : NULL;
    Duration age =
        job->eligible_time ? CLAMP(now - job->eligible_time, 0, policy->priority.max_age) : 0;
    double part_of_nodes = (double)job->shape.nodes / policy->nodes.all->len;
    *factors = (Factors){
        .fairshare = fairshare,
        .age = (double)age / (double)policy->priority.max_age,
        .qos = qos && qos->priority > 0 ? (double)qos->priority / sched->highest_qos : 0,
        .size = (part_of_nodes + (double)job_total(job).cpus / (double)sched->site_size.cpus) / 2,
    };
    if (policy->priority.order == ORDER_FIFO)
        return 0;
    const Factors *weights = &sched->weights;
    return weights->fairshare * factors->fairshare + weights->age * factors->age +
           weights->qos * factors->qos + weights->size * factors->size - (double)job->spec.nice;
}

double sched_priority(const Sched *sched, const Bucket *bucket, const Job *job)
{
    if (sched->policy->priority.order == ORDER_FIFO)
        return 0;
    double fairshare = fairshare_factor(sched->shares, bucket->association);
    return priority_of(sched, job, fairshare, sched->now, &(Factors){0});
}
