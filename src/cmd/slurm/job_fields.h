/* job_fields.h - a job's fields, spelt as Slurm spells them. squeue, sprio and sacct choose from
 * these, and add their own from JOB_FIELD_OWN on. */
#pragma once

#include "client/client.h"

/* A field that shows a member of Job as it is needs no name or code of its own. Its number is
 * negative, and is made of the member's offset and type. */
enum { MEMBER_TEXT, MEMBER_INT64, MEMBER_UNSIGNED, MEMBER_TYPE_COUNT };
#define MEMBER_TYPE(value)                                                                         \
    _Generic(value, char * : MEMBER_TEXT, int64_t : MEMBER_INT64, unsigned : MEMBER_UNSIGNED)
#define JOB_MEMBER(member)                                                                         \
    ~((int)offsetof(Job, member) * MEMBER_TYPE_COUNT + MEMBER_TYPE(((Job *)0)->member))

/* The fields that are computed. */
typedef enum {
    JOB_FIELD_BLANK,
    JOB_FIELD_LABEL, /* "7_[2-9]" */
    JOB_FIELD_ARRAY_ID,
    JOB_FIELD_ARRAY_TASKS,
    JOB_FIELD_REQUEUE,
    JOB_FIELD_IS_BATCH,
    JOB_FIELD_CPUS_PER_GPU,
    JOB_FIELD_MEMORY_PER_GPU,
    JOB_FIELD_SYSTEM_COMMENT,
    JOB_FIELD_DERIVED_EXIT_CODE, /* needs the steps */
    JOB_FIELD_GROUP,
    JOB_FIELD_RESERVATION,
    JOB_FIELD_CLUSTER,
    JOB_FIELD_STDIN,
    JOB_FIELD_STDOUT,
    JOB_FIELD_STDERR,
    JOB_FIELD_STATE,
    JOB_FIELD_STATE_CODE,
    JOB_FIELD_REASON,
    JOB_FIELD_EXIT_CODE,
    JOB_FIELD_PRIORITY,
    JOB_FIELD_PRIORITY_FRACTION,
    JOB_FIELD_CPUS,
    JOB_FIELD_CPUS_PER_TASK,
    JOB_FIELD_TASKS,
    JOB_FIELD_MIN_MEMORY,
    JOB_FIELD_TRES,
    JOB_FIELD_GPUS_PER_NODE,
    JOB_FIELD_GPUS_PER_JOB,
    JOB_FIELD_GPUS_PER_TASK,
    JOB_FIELD_OVERSUBSCRIBE,
    JOB_FIELD_SUBMIT,
    JOB_FIELD_ELIGIBLE,
    JOB_FIELD_START, /* real or expected */
    JOB_FIELD_END,   /* real or expected */
    JOB_FIELD_DEADLINE,
    JOB_FIELD_OWN,
} JobField;

/* Returns a JobField or a JOB_MEMBER, or NULL if the job has no value for it. */
char *job_field_read(const JobRow *row, int field);

char *format_number(int64_t number);

/* Formats a time, in SLURM_TIME_FORMAT if that is set. Returns `absent` for 0. */
char *format_time(const JobList *list, Instant instant, const char *absent);

/* Returns an id such as "7_2.batch". Takes ownership of `job`, which is the id of the job. */
char *job_field_step_id(char *job, const Step *step);

Duration job_field_step_elapsed(const JobRow *row, const Step *step);

/* Whether `refs`, from job_refs_parse, choose the step, or the job itself if `step` is NULL. If
 * `refs` is NULL, everything is chosen. */
bool job_field_is_chosen(const GArray *refs, const Job *job, const Step *step);

/* Returns what the job costs per hour. */
double job_field_billing(const JobRow *row);

/* Prints the line that -l puts above a table. */
void print_date_line(Instant now, GTimeZone *zone);
