#include "model/array.h"

#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <string.h>

bool array_parse(const char *text, ArrayPart *array, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "%", 2);
    g_autoptr(GArray) tasks = parts[0] ? numbers_parse(g_strdelimit(parts[0], "[]", ' ')) : NULL;
    const char *throttle = tasks && parts[1] ? g_strstrip(g_strdelimit(parts[1], "]", ' ')) : "";
    if (!tasks || tasks->len == 0 ||
        (*throttle &&
         !g_ascii_string_to_signed(throttle, 10, 0, INT32_MAX, &array->throttle, NULL)))
        return fail(error, ERROR_ARRAY,
                    "write --array like 0-9, 1,4,7, 1-99:2 or 0-99%%4, with numbers up to %u",
                    HIGHEST_NUMBER);

    const unsigned *all = (const unsigned *)tasks->data;
    array->tasks = numbers_format(tasks);
    array->count = tasks->len;
    array->min = all[0];
    array->max = all[tasks->len - 1];
    array->step = tasks->len > 1 ? all[1] - all[0] : 1;
    for (guint i = 2; i < tasks->len; i++)
        if (all[i] - all[i - 1] != array->step)
            array->step = 1;
    return true;
}

int64_t array_size(const Job *job)
{
    return job->array.tasks ? numbers_count(job->array.tasks) : 1;
}

Job *array_split(Job *job, const char *tasks)
{
    g_autofree char *all = g_steal_pointer(&job->array.tasks);
    Job *part = job_copy(job);
    part->key = part->id = 0;
    part->oldest_since = part->promised_start = 0;
    part->array.tasks = g_strdup(tasks);
    job->array.tasks = numbers_subtract(all, tasks);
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
