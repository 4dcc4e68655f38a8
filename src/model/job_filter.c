#include "model/job_filter.h"

#define F(member) FIELD(JobFilter, member)
const Field job_filter_fields[] = {
    F(ids), F(users),  F(names), F(accounts), F(partitions),
    F(qos), F(states), F(since), F(until),    {0},
};

static bool allows(char **list, const char *value)
{
    return !list || g_strv_contains((const char *const *)list, value);
}

bool job_filter_passes(const JobFilter *filter, const Job *job)
{
    return (filter->states & STATE_BIT(job->state)) &&
           (!job->end_time || job->end_time >= filter->since) &&
           (!filter->until || job->submit_time <= filter->until) &&
           allows(filter->users, job->user) && allows(filter->names, job->name) &&
           allows(filter->accounts, job->account) && allows(filter->partitions, job->partition) &&
           allows(filter->qos, job->qos);
}

int64_t job_id_parse(const char *text)
{
    guint64 id = 0;
    return g_ascii_string_to_unsigned(text, 10, 1, INT64_MAX, &id, NULL) ? (int64_t)id : 0;
}

void job_filter_clear(JobFilter *filter)
{
    record_clear(job_filter_fields, filter);
}
