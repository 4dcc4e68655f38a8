/* log.h - the runs of a job log, whatever its format, and what could not be read of it. */
#pragma once

#include "base/calendar.h"
#include "base/foreach.h"
#include "model/job.h"

typedef int64_t Seconds;
#define NOT_KNOWN INT64_MIN

/* A value over one of these limits is an error. Under them, no sum over a log overflows. */
#define LATEST_TIME INT64_C(8000000000)
#define MAX_LOG_CPUS INT64_C(100000000)
#define MAX_LOG_MEMORY 1e16

/* An index into the log's `names`; 0 is "not known". */
typedef uint32_t Name;

typedef struct {
    const char *id; /* as the log has it, such as "123_4" */
    const char *title;
    Seconds submit, start; /* after the log's `origin` */
    Seconds length;        /* so far, if it still runs */
    Seconds end, limit;
    int64_t cpus, gpus, memory; /* in all; 0 where they are not known */
    int64_t count;              /* more than 1 for an array's tasks that wait together */
    Name user, account, partition, qos, gpu_type;
    JobState state;
} Run;

/* The rows that were left out for one reason. */
typedef struct {
    char *reason;
    char *example; /* what was wrong with the first; may be NULL */
    int64_t count;
    GArray *lines; /* int64_t: the first of them */
} Skips;

typedef struct {
    char *path;
    const char *format;
    GArray *runs;   /* by submit time, then in the file's order */
    Seconds origin; /* since 1970; NOT_KNOWN if the times are on no calendar */
    GTimeZone *zone;
    Resources machine; /* as far as the log says */
    bool has_ids;      /* Without them, the runs are numbered in order. */

    int64_t rows, steps, recovered;
    GPtrArray *skips;
    GPtrArray *notes; /* sentences on what was assumed */

    GPtrArray *names;
    GHashTable *name_indices;
    GStringChunk *texts;
} Log;

#define FOR_EACH_RUN(run, log) FOR_EACH_ELEMENT(Run, run, (log)->runs)

/* Reports the progress of a long task now and then. `total` is 0 if it is not known. */
typedef void Progress(const char *task, int64_t done, int64_t total);

Log *log_create(const char *path, GTimeZone *zone);
void log_destroy(Log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Log, log_destroy)

/* Returns the Name for a text, which is 0 for NULL or "". */
Name log_intern(Log *log, const char *text);
const char *log_name(const Log *log, Name name);

/* Records that a line was left out. `example` may be NULL. */
void log_skip(Log *log, int64_t line, const char *reason, const char *example);

/* Adds a note, unless the log already has it. */
void log_note(Log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sorts the runs. Call it after adding the last. */
void log_finish(Log *log);

/* Counts the jobs, and each task of an array. */
int64_t log_job_count(const Log *log);

/* Returns the most that the runs held at once. */
Resources log_peak_use(const Log *log);

/* Returns the task numbers in an id like "7_2" or "7_[2-9%4]" as an id set, or NULL. */
char *run_task_set(const char *id);
GArray *run_tasks(const char *id);

static inline bool run_has_wait(const Run *run)
{
    return run->submit != NOT_KNOWN && run->start != NOT_KNOWN;
}

/* Whether the id is from the log, and was not cut short by a narrow column. */
static inline bool run_has_true_id(const Log *log, const Run *run)
{
    return log->has_ids && !g_str_has_suffix(run->id, "+");
}

/* Returns a time of the log as an instant. A log without dates is taken to begin in 2000. */
static inline Instant log_instant(const Log *log, Seconds time)
{
    return (time + (log->origin == NOT_KNOWN ? 946684800 : log->origin)) * SECOND;
}
