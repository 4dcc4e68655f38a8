#include "joblog/read.h"

#include "base/error.h"
#include "joblog/formats.h"

#include <inttypes.h>

static bool check_has_runs(const Log *log, const LogSource *source, GError **error)
{
    const Skips *first = log->skips->len ? log->skips->pdata[0] : NULL;
    if (log->runs->len > 0)
        return true;
    if (!first)
        return fail(error, ERROR_FAILED, "it has no jobs%s",
                    log->steps ? ", only steps, whose ids have a point, like 12.0" : "");
    return fail(error, ERROR_FAILED, "no row could be read%s; at line %" PRId64 ", %s%s%s",
                source->columns ? ", so check --columns" : "",
                g_array_index(first->lines, int64_t, 0), first->reason, first->example ? ": " : "",
                first->example ? first->example : "");
}

static bool read_file(const LogSource *source, Log *log, GError **error)
{
    g_auto(Lines) lines = lines_open(source->path, source->progress);
    g_autoptr(GError) refusal = NULL;
    if (!lines_peek(&lines, 0))
        fail(&refusal, ERROR_FAILED, "it is empty");
    else if (!source->columns && swf_recognise(&lines))
        swf_read(&lines, log);
    else
        table_read(&lines, source, log, &refusal);
    if (lines.failure || refusal)
        return fail(error, ERROR_FAILED, "%s", (lines.failure ? lines.failure : refusal)->message);
    return check_has_runs(log, source, error);
}

Log *log_read(const LogSource *source, GError **error)
{
    g_autoptr(Log) log =
        log_create(g_str_equal(source->path, "-") ? "standard input" : source->path, source->zone);
    if (!read_file(source, log, error)) {
        g_prefix_error(error, "%s: ", log->path);
        return NULL;
    }
    log_finish(log);
    return g_steal_pointer(&log);
}
