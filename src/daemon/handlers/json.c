#include "daemon/handlers/json.h"

#include "model/array.h"
#include "os/clock.h"

#include <string.h>

json_t *json_reply_create(const Daemon *daemon)
{
    const Policy *policy = daemon->policy;
    const Staleness *staleness = engine_staleness(daemon->engine);
    json_t *report =
        json_pack("{so so so}", "cluster", json_of_text(policy->cluster), "now",
                  json_of_instant(clock_now()), "timezone", json_of_text(policy->timezone));
    if (staleness->cause)
        json_object_set_new(report, "stale",
                            json_pack("{so so}", "as_of", json_of_instant(staleness->as_of),
                                      "cause", json_of_text(staleness->cause)));
    return report;
}

Message *json_reply(json_t *report)
{
    g_autofree char *text = json_dumps(report, JSON_COMPACT);
    json_decref(report);
    return g_byte_array_append(message_create(MESSAGE_DONE), (const uint8_t *)text, strlen(text));
}

json_t *resources_to_json(const Resources *resources)
{
    return json_pack("{sI sI sI}", "cpus", (json_int_t)resources->cpus, "memory_bytes",
                     (json_int_t)resources->memory, "gpus", (json_int_t)resources->gpus);
}

json_t *job_to_json(const Job *job, const QueueStatus *status)
{
    Resources total = job_total(job);
    json_t *report = json_object();
    json_object_set_new(report, "id", json_integer(job->id));
    g_autofree char *label = job_label(job);
    json_object_set_new(report, "label", json_string(label));
    json_object_set_new(report, "array_tasks",
                        job->array.tasks ? json_integer(array_size(job)) : json_null());
    json_object_set_new(report, "name", json_of_text(job->spec.name));
    json_object_set_new(report, "user", json_of_text(job->user));
    json_object_set_new(report, "account", json_of_text(job->spec.account));
    json_object_set_new(report, "partition", json_of_text(job->spec.partition));
    json_object_set_new(report, "qos", json_of_text(job->spec.qos));
    json_object_set_new(report, "reservation", json_of_text(job_reservation(job)));
    g_autofree char *note = job_note(job);
    json_object_set_new(report, "notice", json_of_text(note));
    json_object_set_new(report, "state", json_string(job_state_name(job->state)));
    json_object_set_new(report, "reason", json_string(queue_status_reason(status, job)));
    json_object_update_new(report, resources_to_json(&total));
    json_object_set_new(report, "exclusive", json_boolean(job->shape.exclusive));
    json_object_set_new(report, "time_limit_seconds", json_of_duration(job->shape.time_limit));
    json_object_set_new(report, "submit_time", json_of_instant(job->submit_time));
    json_object_set_new(report, "start_time", json_of_instant(job->start_time));
    json_object_set_new(report, "end_time", json_of_instant(job->end_time));
    json_object_set_new(report, "deadline", json_of_instant(job->spec.deadline));
    json_object_set_new(report, "planned_start", json_of_instant(status->planned_start));
    json_object_set_new(report, "priority", json_real(status->priority));
    json_object_set_new(report, "fairshare", json_real(status->factors.fairshare));
    return report;
}

json_t *private_job_to_json(void)
{
    return json_pack("{sb}", "private", true);
}

json_t *billing_to_json(const Billing *billing)
{
    json_t *report = json_pack("{sf sf sf}", "cpu", billing->cpu, "gpu", billing->gpu, "memory_gb",
                               billing->memory_gb);
    if (billing->rule != BILL_ALL)
        json_object_set_new(
            report, "rule",
            json_string(billing->rule == BILL_DEAREST ? "MAX_TRES" : "MAX_TRES_GRES"));
    return report;
}

json_t *factors_to_json(const Factors *factors)
{
    return json_pack("{sf sf sf sf}", "fairshare", factors->fairshare, "age", factors->age, "qos",
                     factors->qos, "size", factors->size);
}

json_t *weights_to_json(const Policy *policy)
{
    Factors weights = policy_weights(policy);
    return factors_to_json(&weights);
}

json_t *drain_to_json(const Drain *drain)
{
    return drain ? json_pack("{so so so}", "reason", json_of_text(drain->reason), "user",
                             json_of_text(drain->user), "since", json_of_instant(drain->since))
                 : json_null();
}

json_t *qos_to_json(const Policy *policy, const Qos *qos)
{
    json_t *caps = json_object();
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            json_object_set_new(caps, resource_key(resource),
                                json_integer(qos->per_user[resource]));
    return json_pack("{so sb sb sI sf so so}", "name", json_of_text(qos->name), "default",
                     qos == policy->default_qos, "needs_grant", qos->needs_grant, "priority",
                     (json_int_t)qos->priority, "usage_factor", qos->usage_factor,
                     "max_time_seconds", json_of_duration(qos->max_time), "per_user", caps);
}

json_t *date_to_json(Date date)
{
    g_autofree char *text = date ? date_format(date) : NULL;
    return json_of_text(text);
}

json_t *names_to_json(const GPtrArray *names)
{
    json_t *list = json_array();
    for (guint i = 0; names && i < names->len; i++)
        json_array_append_new(list, json_of_text(names->pdata[i]));
    return list;
}

json_t *strv_to_json(char *const *texts)
{
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, json_of_text(*texts));
    return list;
}
