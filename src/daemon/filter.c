#include "daemon/filter.h"

#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

enum {
    MOST_NAMES = 1000,          /* in one list of a filter, since each is compared with each job */
    MOST_NAMED_TASKS = 2000000, /* a dozen bytes can name a million */
    LARGEST_ABOUT_ONE_JOB = 4096,
};

static int64_t count_named_tasks(char *const *ids)
{
    int64_t count = 0;
    for (; ids && *ids; ids++) {
        g_autofree char *tasks = g_strdup(strchr(*ids, '_'));
        count += tasks ? numbers_count(g_strdelimit(tasks, "_[]%.", ' ')) : 0;
    }
    return count;
}

bool read_filter(Unread *body, JobFilter *filter, GError **error)
{
    if (!record_read(body, job_filter_fields, filter, error))
        return false;
    for (const Field *field = job_filter_fields; field->name; field++) {
        char ***list = field_address(field, filter);
        if (field->type == FIELD_TEXTS && list != &filter->ids && *list &&
            g_strv_length(*list) > MOST_NAMES)
            return fail(error, ERROR_FAILED, "name at most %d %s at once", MOST_NAMES, field->name);
    }
    return count_named_tasks(filter->ids) <= MOST_NAMED_TASKS ||
           fail(error, ERROR_FAILED, "name at most %d tasks at once, or name whole arrays",
                MOST_NAMED_TASKS);
}

int64_t request_job_id(Unread body)
{
    g_auto(JobFilter) filter = {0};
    bool names_one = body.left <= LARGEST_ABOUT_ONE_JOB &&
                     record_read(&body, job_filter_fields, &filter, NULL) && filter.ids &&
                     *filter.ids;
    return names_one ? g_ascii_strtoll(*filter.ids, NULL, 10) : 0;
}
