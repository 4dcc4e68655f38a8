/* requests.h - the records of requests and replies that are not jobs. */
#pragma once

#include "model/queue_status.h"

/* What a client needs to show a list of jobs. */
typedef struct {
    Instant now;
    char *cluster;
    char *timezone;  /* NULL: the machine's */
    Factors weights; /* all 0 under FIFO */
    Billing billing;
    Instant next_page; /* for JobFilter, if the listing goes on */
    int64_t next_key;  /* runs from this key on are newer than the page */
} ListHeader;

/* What became of a request about one job. */
typedef struct {
    int64_t id;
    unsigned code; /* an ErrorCode */
    char *error;   /* NULL on success */
} JobResult;

/* In a listing, a job is followed by `count` Steps, and then by its ResourceUse if `has_use`. */
typedef struct {
    int64_t count;
    bool has_use;
} StepCount;

/* A command of commands.def, with the arguments and options that it was given. */
typedef struct {
    char *name; /* "grant add" */
    char **args;
    char **options; /* "qos=long" */
} CommandRequest;

/* A run of a log, to be imported. What the log does not say is NULL or 0. */
typedef struct {
    char *label, *name, *user, *account, *partition, *qos, *gpu_type;
    Resources size;
    Duration time_limit;
    Instant submit_time, start_time, end_time;
    JobState state;
    int64_t
        occurrence; /* without a true id: which it is of the runs with its user and times, from 1 */
    int64_t first_key; /* of this import, since a log's own runs may look alike */
} ImportedRun;

/* Where the next page of the history begins. */
typedef struct {
    int64_t after_key;
} HistoryCursor;

extern const Field list_header_fields[], job_result_fields[], step_count_fields[],
    command_request_fields[], imported_run_fields[], history_cursor_fields[];

/* `value` is NULL for an option that has none. */
void command_request_add_option(CommandRequest *request, const char *name, const char *value);

/* Returns the last value of an option, or NULL if it is absent. */
const char *command_request_option(const CommandRequest *request, const char *name);

/* Returns the last value of an option, or NULL if it is absent or blank. */
const char *command_request_text(const CommandRequest *request, const char *name);

/* Returns NULL if the argument is absent or blank. */
const char *command_request_argument(const CommandRequest *request, guint index);

/* Returns every value of an option; NULL if there is none. */
char **command_request_values(const CommandRequest *request, const char *name);

/* Returns every value of an option, split at commas and without repeats; NULL if there is none. */
char **command_request_list(const CommandRequest *request, const char *name);

RECORD_DEFINE_CLEAR(CommandRequest, command_request_clear, command_request_fields)

RECORD_DEFINE_CLEAR(JobResult, job_result_clear, job_result_fields)
