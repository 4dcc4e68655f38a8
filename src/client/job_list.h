/* job_list.h - the jobs that the daemon has listed. */
#pragma once

#include "model/step.h"
#include "protocol/message.h"
#include "protocol/requests.h"

typedef struct {
    ListHeader site;
    GTimeZone *zone;
    GPtrArray *jobs;    /* Listed */
    GPtrArray *blocks;  /* in which those lie */
    GPtrArray *strings; /* which the jobs share */
    GPtrArray *no_steps;
    GHashTable *active;    /* with several pages: the keys of the first one's jobs in the queue */
    int64_t first_new_key; /* and its next_key */
} JobList;

typedef struct {
    Job job;
    QueueStatus status;
    GPtrArray *steps; /* empty unless the filter asked for them */
    ResourceUse use;  /* unknown likewise */
    const JobList *list;
} JobRow;

/* Each takes over the reply, which may be NULL. The list is whole once it has no next page. */
JobList *job_list_read(Message *answer, GError **error);
bool job_list_add_page(JobList *list, Message *answer, GError **error);

void job_list_destroy(JobList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobList, job_list_destroy)
