#include "model/job_filter.h"

#include "base/idset.h"

#define F(member, name) NAMED_FIELD(JobFilter, member, name)
const Field job_filter_fields[] = {
    F(ids, "ids"),
    F(users, "users"),
    F(names, "names"),
    F(accounts, "accounts"),
    F(partitions, "partitions"),
    F(qos, "qos"),
    F(states, "states"),
    F(since, "since"),
    F(until, "until"),
    F(nodes, "nodes"),
    F(states_in_period, "states_in_period"),
    F(earlier_attempts, "earlier_attempts"),
    F(with_steps, "with_steps"),
    F(reservations, "reservations"),
    F(with_forecasts, "with_forecasts"),
    F(page.from, "page_from"),
    F(self, "self"),
    F(self_uid, "self_uid"),
    {0},
};

static bool allows(char **list, const char *value)
{
    return !list || strv_contains(list, value);
}

static bool is_in_reservation(char **list, const Job *job)
{
    for (char **name = list; name && *name; name++)
        if (idset_contains(job->reserved_in, g_ascii_strtoll(*name, NULL, 10)))
            return true;
    return allows(list, job->spec.reservation);
}

/* `to` is 0 for a period that has not ended. */
static bool overlaps(const JobFilter *filter, Instant from, Instant to)
{
    return from && (!to || to >= filter->since) && (!filter->until || from <= filter->until);
}

static bool has_state(const JobFilter *filter, const Job *job)
{
    unsigned states = filter->states;
    if (!filter->states_in_period)
        return (states & STATE_BIT(job->state)) &&
               overlaps(filter, job->submit_time, job->end_time);
    Instant left_queue = job->start_time ? job->start_time : job->end_time;
    return ((states & STATE_BIT(JOB_PENDING)) && overlaps(filter, job->submit_time, left_queue)) ||
           ((states & STATE_BIT(JOB_RUNNING)) &&
            overlaps(filter, job->start_time, job->end_time)) ||
           ((states & STATE_BIT(job->state)) && overlaps(filter, job->end_time, job->end_time));
}

/* An imported job has no uid if its user did not exist at the time of the import. */
static bool has_user(const JobFilter *filter, const Job *job)
{
    if (filter->self && g_str_equal(filter->self, job->user) && job->uid != NOBODY_UID)
        return job->uid == filter->self_uid;
    return allows(filter->users, job->user);
}

bool job_filter_passes(const JobFilter *filter, const Job *job)
{
    return has_state(filter, job) && (!job->superseded || filter->earlier_attempts) &&
           allows(filter->nodes, job->node_list) && has_user(filter, job) &&
           allows(filter->names, job->spec.name) && allows(filter->accounts, job->spec.account) &&
           allows(filter->partitions, job->spec.partition) && allows(filter->qos, job->spec.qos) &&
           is_in_reservation(filter->reservations, job);
}
