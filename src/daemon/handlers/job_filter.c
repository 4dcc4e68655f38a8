#include "daemon/handlers/job_filter.h"

#include "base/error.h"
#include "base/idset.h"

#include <string.h>

enum {
    MAX_NAMES = 1000,          /* in one list of a filter, since each is compared with each job */
    MAX_NAMED_TASKS = 2000000, /* a dozen bytes can name a million */
    MAX_SINGLE_JOB_FILTER_BYTES = 4096,
};

static int64_t count_named_tasks(char *const *ids)
{
    int64_t count = 0;
    for (; ids && *ids; ids++) {
        g_autofree char *tasks = g_strdup(strchr(*ids, '_'));
        count += tasks ? idset_count(g_strdelimit(tasks, "_[]%.", ' ')) : 0;
    }
    return count;
}

bool read_filter(Cursor *body, JobFilter *filter, GError **error)
{
    if (!record_read(body, job_filter_fields, filter, error))
        return false;
    for (const Field *field = job_filter_fields; field->name; field++) {
        char ***list = field_address(field, filter);
        if (field->type == FIELD_TEXTS && list != &filter->ids && *list &&
            g_strv_length(*list) > MAX_NAMES)
            return fail(error, ERROR_FAILED, "name at most %d %s at once", MAX_NAMES, field->name);
    }
    return count_named_tasks(filter->ids) <= MAX_NAMED_TASKS ||
           fail(error, ERROR_FAILED, "name at most %d tasks at once, or name whole arrays",
                MAX_NAMED_TASKS);
}

int64_t request_job_id(Cursor body)
{
    g_auto(JobFilter) filter = {0};
    bool names_one = body.left <= MAX_SINGLE_JOB_FILTER_BYTES &&
                     record_read(&body, job_filter_fields, &filter, NULL) && filter.ids &&
                     *filter.ids;
    return names_one ? g_ascii_strtoll(*filter.ids, NULL, 10) : 0;
}
