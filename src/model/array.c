#include "model/array.h"

#include "base/error.h"
#include "base/idset.h"

#include <inttypes.h>

/* Returns the distance between the tasks if they are evenly spaced, and otherwise 1. */
static int64_t step_of(const ArrayPart *array)
{
    int64_t step = array->count > 1 ? (array->max - array->min) / (array->count - 1) : 1;
    g_autofree char *even =
        g_strdup_printf("%" PRId64 "-%" PRId64 ":%" PRId64, array->min, array->max, step);
    g_autofree char *shared = idset_intersect(array->tasks, even);
    return idset_count(shared) == array->count && idset_count(even) == array->count ? step : 1;
}

char *array_read_tasks(const char *text, int64_t *cuts, int64_t *throttle)
{
    g_auto(GStrv) parts = g_strsplit(text, "%", 2);
    const char *limit = parts[0] && parts[1] ? g_strstrip(g_strdelimit(parts[1], "]", ' ')) : "";
    char *tasks = NULL;
    if (parts[0] && (!*limit || g_ascii_string_to_signed(limit, 10, 0, INT32_MAX, throttle, NULL)))
        idset_normalize(g_strdelimit(parts[0], "[]", ' '), cuts, &tasks);
    return tasks;
}

bool array_parse(const char *text, ArrayPart *array, GError **error)
{
    array->tasks = array_read_tasks(text, &(int64_t){MAX_CUTS}, &array->throttle);
    if (!array->tasks)
        return fail(error, ERROR_ARRAY,
                    "write --array like 0-9, 1,4,7, 1-99:2 or 0-99%%4, with numbers up to %u",
                    MAX_ID);
    array->count = idset_count(array->tasks);
    array->min = idset_first(array->tasks);
    array->max = idset_last(array->tasks);
    array->step = step_of(array);
    return true;
}

int64_t array_size(const Job *job)
{
    return job->array.tasks ? idset_count(job->array.tasks) : 1;
}

Job *array_split(Job *job, const char *tasks)
{
    g_autofree char *all = g_steal_pointer(&job->array.tasks);
    Job *part = job_copy(job);
    part->key = part->id = 0;
    part->oldest_since = part->promised_start = 0;
    part->array.tasks = g_strdup(tasks);
    job->array.tasks = idset_subtract(all, tasks);
    return part;
}

char *array_describe_tasks(const Job *job)
{
    return job->array.throttle && array_size(job) > 1
               ? g_strdup_printf("%s%%%" PRId64, job->array.tasks, job->array.throttle)
               : g_strdup(job->array.tasks);
}

char *job_label(const Job *job)
{
    if (!job->array.tasks)
        return g_strdup_printf("%" PRId64, job->id);
    g_autofree char *tasks = array_describe_tasks(job);
    return array_size(job) > 1 ? g_strdup_printf("%" PRId64 "_[%s]", job->array.id, tasks)
                               : g_strdup_printf("%" PRId64 "_%s", job->array.id, tasks);
}
