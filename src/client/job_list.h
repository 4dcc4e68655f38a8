/* job_list.h - the jobs that the daemon has listed. */
#pragma once

#include "model/step.h"
#include "protocol/message.h"
#include "protocol/requests.h"

typedef struct {
    ListHeader site;
    GTimeZone *zone;
    GPtrArray *jobs;    /* JobRow */
    GPtrArray *blocks;  /* the memory of the rows */
    GPtrArray *strings; /* the texts that the rows share */
    GPtrArray *no_steps;
    GHashTable *active;    /* the keys of the first page's active jobs, if more pages follow */
    int64_t first_new_key; /* the first page's next_key */
} JobList;

typedef struct {
    Job job;
    QueueStatus status;
    GPtrArray *steps; /* empty unless the filter asked for them */
    ResourceUse use;  /* unknown unless the filter asked for it */
    const JobList *list;
} JobRow;

/* Takes ownership of the reply, and returns its jobs. Returns NULL if the reply is NULL. */
JobList *job_list_read(Message *answer, GError **error);

/* Takes ownership of the reply, which may be NULL. The list is complete when no page follows. */
bool job_list_add_page(JobList *list, Message *answer, GError **error);

void job_list_destroy(JobList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobList, job_list_destroy)
