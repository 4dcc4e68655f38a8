/* store.h - what has happened, in SQLite.
 *
 * Writes gather in one transaction, and report nothing until store_commit. So a job's end and its
 * charge are on disk together or not at all, and many submissions share one flush. Reads see the
 * writes that are not committed yet. */
#pragma once

#include "model/job.h"
#include "sched/usage.h"

typedef struct Store Store;

/* What a user's ended jobs have used of an account. */
typedef struct {
    char *account, *user;
    Usage usage;
} Charge;

/* Creates the file if it is missing. A damaged, foreign or newer one is refused. */
Store *store_open(const char *path, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Gives the job its key, and an id that no committed job has had. Fails if the commit will. */
bool store_add_job(Store *store, Job *job, const Payload *payload, GError **error);

/* An ended job loses its payload, which may hold secrets. */
void store_update_job(Store *store, const Job *job);

void store_set_charge(Store *store, const Charge *charge);

/* Returns once the writes are on disk. If any failed, all are undone. */
bool store_commit(Store *store, GError **error);

/* Each returns an array that owns its Jobs or Charges, or NULL. */
GPtrArray *store_active_jobs(Store *store, GError **error);
GPtrArray *store_jobs_with_id(Store *store, int64_t id, GError **error);
GPtrArray *store_charges(Store *store, GError **error);

/* Lends `visit` each job that ended at or after `since`, one at a time. */
bool store_visit_ended_jobs(Store *store, Instant since,
                            void (*visit)(void *context, const Job *job), void *context,
                            GError **error);

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error);
