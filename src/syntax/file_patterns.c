#include "syntax/file_patterns.h"

#include "base/idset.h"
#include "model/array.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define NO_ARRAY_TASK INT64_C(4294967294) /* what Slurm writes for %a outside an array */
#define WIDEST_NUMBER 10

typedef struct {
    const Job *job;
    int64_t step, task;
} PathContext;

static bool append_field(GString *path, const PathContext *writer, char letter, int width)
{
    const Job *job = writer->job;
    g_autofree char *step = step_label(writer->step);
    int64_t number = 0;
    const char *text = NULL;
    switch (letter) {
    case 'A':
        number = job->array.id ? job->array.id : job->id;
        break;
    case 'J':
    case 'j':
        number = job->id;
        break;
    case 'a':
        number = job->array.tasks && array_size(job) == 1 ? idset_first(job->array.tasks)
                                                          : NO_ARRAY_TASK;
        break;
    case 'n':
        break;
    case 't':
        number = writer->task;
        break;
    case 'N':
        text = job->node_list ? job->node_list : "%N";
        break;
    case 's':
        number = writer->step;
        text = number < 0 ? step : NULL;
        break;
    case 'u':
        text = job->user;
        break;
    case 'x':
        text = job->spec.name;
        break;
    case '%':
        text = "%";
        break;
    default:
        return false;
    }
    if (text)
        g_string_append(path, text);
    else
        g_string_append_printf(path, "%0*" PRId64, width, number);
    if (letter == 'J' && writer->step >= 0)
        g_string_append_printf(path, ".%s", step);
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
            append_field(path, &(PathContext){job, step, task}, c[1 + digits],
                         (int)MIN(width, WIDEST_NUMBER)))
            c += 1 + digits;
        else if (*c != '\\')
            g_string_append_c(path, *c);
    }
    return g_string_free(path, FALSE);
}

char *job_stream_path(const Job *job, int stream)
{
    const char *usual = job->array.tasks ? "slurm-%A_%a.out" : "slurm-%j.out";
    const char *pattern = stream == STDIN_FILENO ? (job->spec.input ? job->spec.input : "/dev/null")
                          : stream == STDERR_FILENO && job->spec.errors ? job->spec.errors
                          : job->spec.output                            ? job->spec.output
                                                                        : usual;
    return job_expand_path(job, STEP_BATCH, 0, pattern);
}
