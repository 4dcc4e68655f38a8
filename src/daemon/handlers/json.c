#include "daemon/handlers/json.h"

#include "model/array.h"
#include "os/clock.h"
#include "telemetry/time_series.h"

#include <math.h>
#include <string.h>

const char *const measure_keys[MEASURE_COUNT] = {
    "cpus",
    "memory_bytes",
    "read_bytes_per_second",
    "written_bytes_per_second",
    "utilisation",
    "memory_bytes",
    "watts",
};

json_t *json_reply_create(const Daemon *daemon)
{
    const Policy *policy = daemon->policy;
    const Staleness *staleness = mirror_staleness(daemon->mirror);
    json_t *report =
        JSON_OF({"cluster", json_of_text(policy->cluster)}, {"now", json_of_instant(clock_now())},
                {"timezone", json_of_text(policy->timezone)});
    if (staleness->cause)
        JSON_SET(report, {"stale", JSON_OF({"as_of", json_of_instant(staleness->as_of)},
                                           {"cause", json_of_text(staleness->cause)})});
    return report;
}

Message *json_reply(json_t *report)
{
    g_autofree char *text = json_dumps(report, JSON_COMPACT);
    json_decref(report);
    return g_byte_array_append(message_create(MESSAGE_DONE), (const uint8_t *)text, strlen(text));
}

json_t *json_set_resources(json_t *object, Resources resources)
{
    return JSON_SET(object, {"cpus", json_integer(resources.cpus)},
                    {"memory_bytes", json_integer(resources.memory)},
                    {"gpus", json_integer(resources.gpus)});
}

json_t *resources_to_json(Resources resources)
{
    return json_set_resources(json_object(), resources);
}

json_t *bytes_to_json(double bytes)
{
    return isnan(bytes) ? json_null() : json_integer(llround(bytes));
}

json_t *job_to_json(const Job *job, const QueueStatus *status)
{
    g_autofree char *label = job_label(job);
    g_autofree char *note = job_note(job);
    json_t *report = JSON_OF(
        {"id", json_integer(job->id)}, {"label", json_string(label)},
        {"array_tasks", job->array.tasks ? json_integer(array_size(job)) : json_null()},
        {"name", json_of_text(job->spec.name)}, {"user", json_of_text(job->user)},
        {"account", json_of_text(job->spec.account)},
        {"partition", json_of_text(job->spec.partition)}, {"qos", json_of_text(job->spec.qos)},
        {"reservation", json_of_text(job_reservation(job))}, {"notice", json_of_text(note)},
        {"state", json_string(job_state_name(job->state))},
        {"reason", json_string(queue_status_reason(status, job))});
    json_set_resources(report, job_total(job));
    return JSON_SET(report, {"exclusive", json_boolean(job->shape.exclusive)},
                    {"time_limit_seconds", json_of_duration(job->shape.time_limit)},
                    {"submit_time", json_of_instant(job->submit_time)},
                    {"start_time", json_of_instant(job->start_time)},
                    {"end_time", json_of_instant(job->end_time)},
                    {"deadline", json_of_instant(job->spec.deadline)},
                    {"planned_start", json_of_instant(status->planned_start)},
                    {"priority", json_real(status->priority)},
                    {"fairshare", json_real(status->factors.fairshare)});
}

json_t *private_job_to_json(void)
{
    return JSON_OF({"private", json_true()});
}

json_t *billing_to_json(const Billing *billing)
{
    const char *rule = billing->rule == BILL_MAX ? "MAX_TRES" : "MAX_TRES_GRES";
    return JSON_OF({"cpu", json_real(billing->cpu)}, {"gpu", json_real(billing->gpu)},
                   {"memory_gb", json_real(billing->memory_gb)},
                   {"rule", billing->rule == BILL_ALL ? NULL : json_string(rule)});
}

json_t *factors_to_json(const Factors *factors)
{
    return JSON_OF({"fairshare", json_real(factors->fairshare)}, {"age", json_real(factors->age)},
                   {"qos", json_real(factors->qos)}, {"size", json_real(factors->size)});
}

json_t *weights_to_json(const Policy *policy)
{
    Factors weights = policy_weights(policy);
    return factors_to_json(&weights);
}

json_t *drain_to_json(const Drain *drain)
{
    if (!drain)
        return json_null();
    return JSON_OF({"reason", json_of_text(drain->reason)}, {"user", json_of_text(drain->user)},
                   {"since", json_of_instant(drain->since)});
}

json_t *qos_to_json(const Policy *policy, const Qos *qos)
{
    json_t *caps = json_object();
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            json_object_set_new(caps, resource_key(resource),
                                json_integer(qos->per_user[resource]));
    return JSON_OF(
        {"name", json_of_text(qos->name)}, {"default", json_boolean(qos == policy->default_qos)},
        {"needs_grant", json_boolean(qos->needs_grant)}, {"priority", json_integer(qos->priority)},
        {"usage_factor", json_real(qos->usage_factor)},
        {"max_time_seconds", json_of_duration(qos->max_time)}, {"per_user", caps});
}

json_t *date_to_json(Date date)
{
    g_autofree char *text = date ? date_format(date) : NULL;
    return json_of_text(text);
}

json_t *start_range_to_json(StartRange range, bool is_first_guess)
{
    if (!range.likely)
        return json_null();
    return JSON_OF({"p10", json_of_instant(range.early)}, {"p50", json_of_instant(range.likely)},
                   {"p90", json_of_instant(range.late)},
                   {"first_guess", json_boolean(is_first_guess)});
}
