#include "model/job_filter.h"

#include "base/each.h"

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

static int by_id(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

GArray *job_filter_ids(const JobFilter *filter)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (char **text = filter->ids; *text; text++)
        g_array_append_vals(ids, &(int64_t){job_id_parse(*text)}, 1);
    g_array_sort(ids, by_id);

    int64_t *sorted = (int64_t *)ids->data;
    guint kept = 0;
    for (guint i = 0; i < ids->len; i++)
        if (sorted[i] != (kept ? sorted[kept - 1] : 0))
            sorted[kept++] = sorted[i];
    return g_array_set_size(ids, kept);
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
