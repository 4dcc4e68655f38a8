#include "client/job_list.h"

#include "base/calendar.h"
#include "base/foreach.h"
#include "base/idset.h"
#include "base/record_delta.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { BLOCK_SIZE = 2 << 20, BLOCK_LENGTH = BLOCK_SIZE / sizeof(JobRow), LONG_REPLY = 64 << 10 };

static void job_row_clear(void *item)
{
    g_clear_pointer(&((JobRow *)item)->steps, g_ptr_array_unref);
}

/* Adds a copy of `last`. A long list gets huge pages, because page faults would otherwise take a
 * fifth of squeue's time. */
static JobRow *add_copy(JobList *list, const JobRow *last, size_t unread)
{
    guint index = list->jobs->len % BLOCK_LENGTH;
    if (list->jobs->len == list->blocks->len * BLOCK_LENGTH) {
        void *block = aligned_alloc(BLOCK_SIZE, BLOCK_SIZE);
        if (!block)
            g_error("out of memory");
        if (list->jobs->len > 0 || unread > LONG_REPLY)
            madvise(block, BLOCK_SIZE, MADV_HUGEPAGE);
        g_ptr_array_add(list->blocks, block);
    }
    JobRow *row = (JobRow *)list->blocks->pdata[list->blocks->len - 1] + index;
    *row = *last;
    row->steps = NULL;
    g_ptr_array_add(list->jobs, row);
    return row;
}

static int by_submission(const void *first, const void *second)
{
    const Job *a = &(*(JobRow *const *)first)->job;
    const Job *b = &(*(JobRow *const *)second)->job;
    int order = COMPARE(a->array.id ? a->array.id : a->id, b->array.id ? b->array.id : b->id);
    if (order == 0)
        order = COMPARE(idset_first(a->array.tasks), idset_first(b->array.tasks));
    return order ? order : COMPARE(a->attempt, b->attempt);
}

/* Reads the differences from the previous job, whose values `row` and `steps` must hold. */
static bool read_row(Cursor *body, JobRow *row, StepCount *steps, GError **error)
{
    const JobList *list = row->list;
    if (!record_read_delta(body, job_fields, &row->job, list->strings, error) ||
        !record_read_delta(body, queue_status_fields, &row->status, list->strings, error) ||
        !record_read_delta(body, step_count_fields, steps, list->strings, error))
        return false;
    row->steps = steps->count > 0 ? g_ptr_array_new_with_free_func((GDestroyNotify)step_destroy)
                                  : g_ptr_array_ref(list->no_steps);
    while (row->steps->len < steps->count) {
        Step *step = g_new0(Step, 1);
        g_ptr_array_add(row->steps, step);
        if (!record_read(body, step_fields, step, error))
            return false;
    }
    row->use = USE_UNKNOWN;
    return !steps->has_use || record_read(body, use_fields, &row->use, error);
}

static void sort_jobs(GPtrArray *jobs)
{
    guint sorted = 1;
    while (sorted < jobs->len && by_submission(&jobs->pdata[sorted - 1], &jobs->pdata[sorted]) <= 0)
        sorted++;
    if (sorted < jobs->len)
        g_ptr_array_sort(jobs, by_submission);
}

static void remember_first_page(JobList *list)
{
    list->first_new_key = list->site.next_key;
    list->active = g_hash_table_new(g_int64_hash, g_int64_equal);
    FOR_EACH(JobRow, row, list->jobs)
        if (!row->job.end_time)
            g_hash_table_add(list->active, &row->job.key);
}

/* Returns whether a later page repeats a job that ended after the first page was made. The list
 * shows the state at the time of the first page. */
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
    for (JobRow *row = &(JobRow){.list = list}; body.left > 0;) {
        row = add_copy(list, row, body.left);
        if (!read_row(&body, row, &steps, error))
            return false;
        /* The next job reuses a dropped row, and so starts from its fields. */
        if (has_ended_meanwhile(list, &row->job))
            g_ptr_array_set_size(list->jobs, (int)list->jobs->len - 1);
    }
    if (list->site.next_page && !list->active)
        remember_first_page(list);
    if (!list->site.next_page) {
        list->zone = calendar_zone(list->site.timezone);
        sort_jobs(list->jobs);
    }
    return true;
}

JobList *job_list_read(Message *answer, GError **error)
{
    g_autoptr(JobList) list = g_new(JobList, 1);
    *list = (JobList){.jobs = g_ptr_array_new_with_free_func(job_row_clear),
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
