/* client.h - asking the daemon, for every command. */
#pragma once

#include "base/json.h"
#include "model/job_filter.h"
#include "protocol/message.h"
#include "protocol/requests.h"

typedef struct {
    Site site;
    GTimeZone *zone;
    GPtrArray *jobs; /* Listed */
} JobList;

typedef struct {
    Job job;
    Standing standing;
    const JobList *list;
} Listed;

/* Sends one request to FATIA_SOCKET, else to the system's daemon, else to the user's own.
 * ERROR_UNREACHABLE means that no answer came. */
Message *client_ask(Message *request, GError **error);

/* `kind` is MESSAGE_LIST or MESSAGE_AWAIT. The jobs come in order of id. */
JobList *client_list(MessageKind kind, const JobFilter *filter, GError **error);

/* No jobs, but the daemon's time and zone. */
JobList *client_site(GError **error);

/* Returns a JobResult for each job that was not changed. */
GArray *client_change(MessageKind kind, const JobFilter *filter, GError **error);

/* `filter` may be NULL. */
json_t *client_report(MessageKind kind, const JobFilter *filter, GError **error);

void job_list_destroy(JobList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobList, job_list_destroy)
