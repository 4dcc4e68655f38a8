#include "cli/job_list.h"

#include "base/calendar.h"
#include "base/each.h"
#include "base/numbers.h"
#include "base/record_series.h"

static void listed_destroy(void *item)
{
    g_clear_pointer(&((Listed *)item)->steps, g_ptr_array_unref);
    g_free(item);
}

static int by_submission(const void *first, const void *second)
{
    const Job *a = &(*(Listed *const *)first)->job;
    const Job *b = &(*(Listed *const *)second)->job;
    int order = COMPARE(a->array.id ? a->array.id : a->id, b->array.id ? b->array.id : b->id);
    order = order ? order : COMPARE(numbers_first(a->array.tasks), numbers_first(b->array.tasks));
    return order ? order : COMPARE(a->attempt, b->attempt);
}

/* `listed` and `steps` begin as the last job's. */
static bool read_listed(Unread *body, Listed *listed, StepCount *steps, GError **error)
{
    const JobList *list = listed->list;
    if (!record_read_changes(body, job_fields, &listed->job, list->strings, error) ||
        !record_read_changes(body, standing_fields, &listed->standing, list->strings, error) ||
        !record_read_changes(body, step_count_fields, steps, list->strings, error))
        return false;
    listed->steps = steps->count > 0 ? g_ptr_array_new_with_free_func((GDestroyNotify)step_destroy)
                                     : g_ptr_array_ref(list->no_steps);
    while (listed->steps->len < steps->count) {
        Step *step = g_new0(Step, 1);
        g_ptr_array_add(listed->steps, step);
        if (!record_read(body, step_fields, step, error))
            return false;
    }
    listed->use = USE_UNKNOWN;
    return !steps->has_use || record_read(body, use_fields, &listed->use, error);
}

JobList *job_list_read(Message *answer, GError **error)
{
    g_autoptr(Message) reply = answer;
    if (!reply)
        return NULL;
    g_autoptr(JobList) list = g_new(JobList, 1);
    *list = (JobList){.jobs = g_ptr_array_new_with_free_func(listed_destroy),
                      .strings = g_ptr_array_new_with_free_func(g_free),
                      .no_steps = g_ptr_array_new()};
    Unread body = message_body(reply);
    if (!record_read(&body, site_fields, &list->site, error))
        return NULL;
    list->zone = calendar_zone(list->site.timezone);
    StepCount steps = {0};
    bool is_sorted = true;
    for (Listed *last = &(Listed){.list = list}, *listed; body.left > 0; last = listed) {
        listed = g_memdup2(last, sizeof *last);
        listed->steps = NULL;
        g_ptr_array_add(list->jobs, listed);
        if (!read_listed(&body, listed, &steps, error))
            return NULL;
        is_sorted &= by_submission(&last, &listed) <= 0;
    }
    if (!is_sorted)
        g_ptr_array_sort(list->jobs, by_submission);
    return g_steal_pointer(&list);
}

void job_list_destroy(JobList *list)
{
    record_clear(site_fields, &list->site);
    g_clear_pointer(&list->zone, g_time_zone_unref);
    g_ptr_array_unref(list->jobs);
    g_ptr_array_unref(list->strings);
    g_ptr_array_unref(list->no_steps);
    g_free(list);
}
