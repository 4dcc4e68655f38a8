#include "client/job_list.h"

#include "base/calendar.h"
#include "base/foreach.h"
#include "base/idset.h"
#include "base/record_delta.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { BLOCK_SIZE = 2 << 20, BLOCK_LENGTH = BLOCK_SIZE / sizeof(JobRow), LONG_REPLY = 64 << 10 };

static void listed_clear(void *item)
{
    g_clear_pointer(&((JobRow *)item)->steps, g_ptr_array_unref);
}

/* A long list gets huge pages, since faulting in small ones would be a fifth of squeue's time. */
static JobRow *add_copy(JobList *list, const JobRow *last, size_t unread)
{
    guint place = list->jobs->len % BLOCK_LENGTH;
    if (list->jobs->len == list->blocks->len * BLOCK_LENGTH) {
        void *block = aligned_alloc(BLOCK_SIZE, BLOCK_SIZE);
        if (!block)
            g_error("out of memory");
        if (list->jobs->len > 0 || unread > LONG_REPLY)
            madvise(block, BLOCK_SIZE, MADV_HUGEPAGE);
        g_ptr_array_add(list->blocks, block);
    }
    JobRow *job_row = (JobRow *)list->blocks->pdata[list->blocks->len - 1] + place;
    *job_row = *last;
    job_row->steps = NULL;
    g_ptr_array_add(list->jobs, job_row);
    return job_row;
}

static int by_submission(const void *first, const void *second)
{
    const Job *a = &(*(JobRow *const *)first)->job;
    const Job *b = &(*(JobRow *const *)second)->job;
    int order = COMPARE(a->array.id ? a->array.id : a->id, b->array.id ? b->array.id : b->id);
    order = order ? order : COMPARE(idset_first(a->array.tasks), idset_first(b->array.tasks));
    return order ? order : COMPARE(a->attempt, b->attempt);
}

/* `job_row` and `steps` begin as the last job's. */
static bool read_listed(Cursor *body, JobRow *job_row, StepCount *steps, GError **error)
{
    const JobList *list = job_row->list;
    if (!record_read_delta(body, job_fields, &job_row->job, list->strings, error) ||
        !record_read_delta(body, queue_status_fields, &job_row->status, list->strings, error) ||
        !record_read_delta(body, step_count_fields, steps, list->strings, error))
        return false;
    job_row->steps = steps->count > 0 ? g_ptr_array_new_with_free_func((GDestroyNotify)step_destroy)
                                      : g_ptr_array_ref(list->no_steps);
    while (job_row->steps->len < steps->count) {
        Step *step = g_new0(Step, 1);
        g_ptr_array_add(job_row->steps, step);
        if (!record_read(body, step_fields, step, error))
            return false;
    }
    job_row->use = USE_UNKNOWN;
    return !steps->has_use || record_read(body, use_fields, &job_row->use, error);
}

static void put_in_order(GPtrArray *jobs)
{
    guint sorted = 1;
    while (sorted < jobs->len && by_submission(&jobs->pdata[sorted - 1], &jobs->pdata[sorted]) <= 0)
        sorted++;
    if (sorted < jobs->len)
        g_ptr_array_sort(jobs, by_submission);
}

static void note_first_page(JobList *list)
{
    list->first_new_key = list->site.next_key;
    list->active = g_hash_table_new(g_int64_hash, g_int64_equal);
    FOR_EACH(JobRow, job_row, list->jobs)
        if (!job_row->job.end_time)
            g_hash_table_add(list->active, &job_row->job.key);
}

/* The list is as of its first page, which had the jobs in the queue and arrays' waiting tasks. */
static bool has_ended_meanwhile(const JobList *list, const Job *job)
{
    return list->active &&
           (job->key >= list->first_new_key || g_hash_table_contains(list->active, &job->key));
}

bool job_list_add_page(JobList *list, Message *answer, GError **error)
{
    g_autoptr(Message) reply = answer;
    if (!reply)
        return false;
    Cursor body = message_body(reply);
    record_clear(list_header_fields, &list->site);
    if (!record_read(&body, list_header_fields, &list->site, error))
        return false;
    StepCount steps = {0};
    for (JobRow *job_row = &(JobRow){.list = list}; body.left > 0;) {
        job_row = add_copy(list, job_row, body.left);
        if (!read_listed(&body, job_row, &steps, error))
            return false;
        if (has_ended_meanwhile(list, &job_row->job)) /* the next takes its place, and its fields */
            g_ptr_array_set_size(list->jobs, (int)list->jobs->len - 1);
    }
    if (list->site.next_page && !list->active)
        note_first_page(list);
    if (!list->site.next_page) {
        list->zone = calendar_zone(list->site.timezone);
        put_in_order(list->jobs);
    }
    return true;
}

JobList *job_list_read(Message *answer, GError **error)
{
    g_autoptr(JobList) list = g_new(JobList, 1);
    *list = (JobList){.jobs = g_ptr_array_new_with_free_func(listed_clear),
                      .blocks = g_ptr_array_new_with_free_func(free),
                      .strings = g_ptr_array_new_with_free_func(g_free),
                      .no_steps = g_ptr_array_new()};
    return job_list_add_page(list, answer, error) ? g_steal_pointer(&list) : NULL;
}

void job_list_destroy(JobList *list)
{
    record_clear(list_header_fields, &list->site);
    g_clear_pointer(&list->zone, g_time_zone_unref);
    g_ptr_array_unref(list->jobs);
    g_clear_pointer(&list->active, g_hash_table_unref);
    g_ptr_array_unref(list->blocks);
    g_ptr_array_unref(list->strings);
    g_ptr_array_unref(list->no_steps);
    g_free(list);
}
