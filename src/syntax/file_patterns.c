#include "syntax/file_patterns.h"

#include "base/idset.h"
#include "model/array.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define NO_ARRAY_TASK INT64_C(4294967294) /* what Slurm writes for %a outside an array */
#define MAX_WIDTH 10

/* Appends what "%" and `letter` stand for. Returns false if they stand for nothing. */
static bool append_field(GString *path, const Job *job, int64_t step, int64_t task, char letter,
                         int width)
{
    g_autofree char *label = step_label(step);
    int64_t number = 0;
    const char *text = NULL;
    if (letter == 'A')
        number = job->array.id ? job->array.id : job->id;
    else if (letter == 'a')
        number = job->array.tasks && array_size(job) == 1 ? idset_first(job->array.tasks)
                                                          : NO_ARRAY_TASK;
    else if (letter == 'j' || letter == 'J')
        number = job->id;
    else if (letter == 't')
        number = task;
    else if (letter == 's' && step >= 0)
        number = step;
    else if (letter == 's')
        text = label;
    else if (letter == 'N')
        text = job->node_list ? job->node_list : "%N";
    else if (letter == 'u')
        text = job->user;
    else if (letter == 'x')
        text = job->spec.name;
    else if (letter == '%')
        text = "%";
    else if (letter != 'n') /* %n is the node's index in the job, which is always 0 */
        return false;

    if (text)
        g_string_append(path, text);
    else
        g_string_append_printf(path, "%0*" PRId64, width, number);
    if (letter == 'J' && step >= 0)
        g_string_append_printf(path, ".%s", label);
    return true;
}

char *job_expand_path(const Job *job, int64_t step, int64_t task, const char *pattern)
{
    bool is_literal = strchr(pattern, '\\');
    GString *path = g_string_new(NULL);
    if (*pattern != '/')
        g_string_printf(path, "%s%s", job->spec.work_dir,
                        g_str_has_suffix(job->spec.work_dir, "/") ? "" : "/");
    for (const char *c = pattern; *c; c++) {
        size_t digits = *c == '%' ? strspn(c + 1, G_CSET_DIGITS) : 0;
        guint64 width = digits ? g_ascii_strtoull(c + 1, NULL, 10) : 0;
        if (*c == '%' && !is_literal &&
            append_field(path, job, step, task, c[1 + digits], (int)MIN(width, MAX_WIDTH)))
            c += 1 + digits;
        else if (*c != '\\')
            g_string_append_c(path, *c);
    }
    return g_string_free(path, FALSE);
}

char *job_stream_path(const Job *job, int stream)
{
    const char *pattern = job->array.tasks ? "slurm-%A_%a.out" : "slurm-%j.out";
    if (stream == STDIN_FILENO)
        pattern = job->spec.input ? job->spec.input : "/dev/null";
    else if (stream == STDERR_FILENO && job->spec.errors)
        pattern = job->spec.errors;
    else if (job->spec.output)
        pattern = job->spec.output;
    return job_expand_path(job, STEP_BATCH, 0, pattern);
}
