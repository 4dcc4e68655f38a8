#include "sched/priority.h"

#include "base/foreach.h"

PriorityScale priority_scale(const Policy *policy)
{
    PriorityScale scale = {.policy = policy, .weights = policy_weights(policy)};
    FOR_EACH(const Qos, qos, policy->qos.all)
        scale.highest_qos = MAX(scale.highest_qos, (double)qos->priority);
    FOR_EACH(const Node, node, policy->nodes.all)
        scale.size = resources_add(scale.size, node->machine.size);
    return scale;
}

Factors priority_factors(const PriorityScale *scale, const Job *job, double fairshare, Instant now)
{
    const Policy *policy = scale->policy;
    const Qos *qos = scale->highest_qos > 0 ? name_table_find(&policy->qos, job->spec.qos) : NULL;
    Duration age =
        job->eligible_time ? CLAMP(now - job->eligible_time, 0, policy->priority.max_age) : 0;
    return (Factors){
        .fairshare = fairshare,
        .age = (double)age / (double)policy->priority.max_age,
        .qos = qos && qos->priority > 0 ? (double)qos->priority / scale->highest_qos : 0,
        .size = ((double)job->shape.nodes / policy->nodes.all->len +
                 (double)job_total(job).cpus / (double)scale->size.cpus) /
                2,
    };
}

double priority_of(const PriorityScale *scale, const Job *job, const Factors *factors)
{
    if (scale->policy->priority.order == ORDER_FIFO)
        return 0;
    const Factors *weights = &scale->weights;
    return weights->fairshare * factors->fairshare + weights->age * factors->age +
           weights->qos * factors->qos + weights->size * factors->size - (double)job->spec.nice;
}
