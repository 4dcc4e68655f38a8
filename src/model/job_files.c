#include "model/job_files.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define NO_ARRAY_TASK INT64_C(4294967294) /* what Slurm writes for %a outside an array */
#define WIDEST_NUMBER 10

static bool append_field(GString *path, const Job *job, char letter, int width)
{
    int64_t number = 0;
    const char *text = NULL;
    switch (letter) {
    case 'A':
    case 'J':
    case 'j':
        number = job->id;
        break;
    case 'a':
        number = NO_ARRAY_TASK;
        break;
    case 'n':
    case 't':
        break;
    case 'N':
        text = job->node_list ? job->node_list : "%N";
        break;
    case 's':
        text = "batch";
        break;
    case 'u':
        text = job->user;
        break;
    case 'x':
        text = job->name;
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
    return true;
}

static char *expand(const Job *job, const char *pattern)
{
    GString *path = g_string_new(NULL);
    if (*pattern != '/')
        g_string_printf(path, "%s%s", job->work_dir,
                        g_str_has_suffix(job->work_dir, "/") ? "" : "/");
    for (const char *c = pattern; *c; c++) {
        size_t digits = *c == '%' ? strspn(c + 1, G_CSET_DIGITS) : 0;
        guint64 width = digits ? g_ascii_strtoull(c + 1, NULL, 10) : 0;
        if (*c == '%' && append_field(path, job, c[1 + digits], (int)MIN(width, WIDEST_NUMBER)))
            c += 1 + digits;
        else
            g_string_append_c(path, *c);
    }
    return g_string_free(path, FALSE);
}

char *job_stream_path(const Job *job, int stream)
{
    if (stream == STDIN_FILENO)
        return expand(job, job->input ? job->input : "/dev/null");
    if (stream == STDERR_FILENO && job->errors)
        return expand(job, job->errors);
    return expand(job, job->output ? job->output : "slurm-%j.out");
}
