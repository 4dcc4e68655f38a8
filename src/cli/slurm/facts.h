/* facts.h - a job's fields, spelt as Slurm spells them. squeue, scontrol and sacct choose from
 * these, and add their own from FACT_OWN on. */
#pragma once

#include "cli/client.h"

typedef enum {
    FACT_BLANK,
    FACT_NULL,          /* "(null)" */
    FACT_NOT_AVAILABLE, /* "N/A" */
    FACT_ZERO,
    FACT_ID,
    FACT_LABEL, /* "7_[2-9]" */
    FACT_ARRAY_ID,
    FACT_ARRAY_TASKS,
    FACT_DEPENDENCY,
    FACT_REQUEUE,
    FACT_RESTARTS,
    FACT_IS_BATCH,
    FACT_TASKS_PER_NODE,
    FACT_CPUS_PER_GPU,
    FACT_MEMORY_PER_GPU,
    FACT_SYSTEM_COMMENT,
    FACT_DERIVED_EXIT_CODE, /* needs the steps */

    FACT_NAME,
    FACT_USER,
    FACT_UID,
    FACT_GROUP,
    FACT_GID,
    FACT_ACCOUNT,
    FACT_PARTITION,
    FACT_QOS,
    FACT_RESERVATION,
    FACT_CLUSTER,
    FACT_COMMENT,
    FACT_COMMAND,
    FACT_WORK_DIR,
    FACT_STDIN,
    FACT_STDOUT,
    FACT_STDERR,
    FACT_STATE,
    FACT_STATE_CODE,
    FACT_REASON,
    FACT_EXIT_CODE,
    FACT_PRIORITY,
    FACT_PRIORITY_FRACTION,
    FACT_NICE,
    FACT_NODES,
    FACT_NODE_LIST,
    FACT_ASKED_NODE,
    FACT_CPUS,
    FACT_CPUS_PER_NODE,
    FACT_CPUS_PER_TASK,
    FACT_TASKS,
    FACT_MIN_MEMORY,
    FACT_TRES,
    FACT_GPUS_PER_NODE,
    FACT_GPUS_PER_JOB,
    FACT_GPUS_PER_TASK,
    FACT_OVERSUBSCRIBE,
    FACT_OWN,
} Fact;

/* A CellReader over Listed jobs. */
char *fact_read(const void *listed, int fact);

char *fact_number(int64_t number);

/* In SLURM_TIME_FORMAT, if that is set. `absent` stands for 0. */
char *fact_time(const JobList *list, Instant instant, const char *absent);

/* Past, or else as planned; 0 if there is no telling. */
Instant fact_start(const Listed *listed);
Instant fact_end(const Listed *listed);

/* "7_2.batch", after `job`, which it takes over. */
char *fact_step_id(char *job, const Step *step);

Duration fact_step_elapsed(const Listed *listed, const Step *step);

/* Whether ids, as job_refs_parse gives them, choose one of the job's steps, or for NULL the job
 * itself. NULL chooses all. */
bool fact_is_chosen(const GArray *refs, const Job *job, const Step *step);

/* What the job costs an hour. */
double fact_billing(const Listed *listed);

/* The line that -l puts above a table. */
void print_date_line(Instant now, GTimeZone *zone);
