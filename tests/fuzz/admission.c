/* The fields of a submitted job, a line each, and then settings for scontrol update. Whatever is
 * admitted must fit the site, and give the job all that it asked for. */
#include "admission/admit.h"
#include "base/foreach.h"
#include "fuzz.h"
#include "model/change.h"
#include "syntax/job_edit.h"

void fuzz_check_admitted(const Policy *policy, const Job *job)
{
    const Partition *partition = name_table_find(&policy->partitions, job->spec.partition);
    const Qos *qos = name_table_find(&policy->qos, job->spec.qos);
    const Shape *shape = &job->shape;
    require(partition && qos && name_table_find(&policy->accounts, job->spec.account));
    require(shape->nodes > 0 && shape->each.cpus > 0 && shape->each.memory > 0);
    require(shape->time_limit > 0 && shape->time_limit <= MIN(partition->max_time, qos->max_time));
    int64_t large_enough = 0;
    FOR_EACH(const Node, node, partition->nodes)
        large_enough += shape->each.cpus <= node->machine.size.cpus &&
                        shape->each.memory <= node->machine.size.memory &&
                        shape->each.gpus <= node->machine.size.gpus;
    require(large_enough >= shape->nodes && shape->nodes >= job->spec.request.nodes);
    require(shape->each.gpus >= job->spec.request.gpus_per_node && shape->each.gpus >= 0);
    require(shape->each.cpus >= job->spec.request.min_cpus &&
            shape->each.memory >= job->spec.request.memory);
    require(job_total(job).gpus >= job->spec.request.gpus);
    require(job->spec.request.overcommit || job_total(job).cpus >= job_task_count(job));
}

void fuzz_admission(const GString *input)
{
    const Policy *policy = fuzz_site(ENGINE_SLURM);
    g_autoptr(Decisions) decisions = decisions_create();
    g_auto(GStrv) lines = g_strsplit_set(input->str, "|\n", -1);
    g_autoptr(Job) job = g_new0(Job, 1);
    g_auto(Change) change = {0};
    fuzz_fill(job_fields, job, lines);
    fuzz_fill(change_fields, &change, lines);
    record_set_text(&job->user, "ana");
    job->state = JOB_PENDING;
    if (!succeeds(admit(policy, decisions, job, NULL, NOW, &error)))
        return;
    fuzz_check_admitted(policy, job);
    require(admit_again(policy, decisions, job, NOW, NULL));

    g_autoptr(Job) draft = job_copy(job);
    if (succeeds(job_edit(draft, change.settings, NOW, policy->zone, &error)) &&
        succeeds(admit(policy, decisions, draft, job, NOW, &error)))
        fuzz_check_admitted(policy, draft);
}
