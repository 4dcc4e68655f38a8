/* store.h - what has happened, in SQLite.
 *
 * Writes gather in one transaction, and report nothing until it is committed. So a job's end and
 * its charge are on disk together or not at all, and many submissions share one flush. Reads see
 * the writes that are not committed yet.
 *
 * The engine owns the transaction, since it must rebuild its memory when a commit fails. Other code
 * only writes, and uses store_after_commit if it needs to know the result. */
#pragma once

#include "fairshare/usage.h"
#include "model/change.h"
#include "model/decisions.h"
#include "model/forecast.h"

typedef struct Store Store;

/* What a user's ended jobs have used of an account. */
typedef struct {
    char *account, *user;
    Usage usage;
    PromiseCost promise;
} StoredUsage;

/* See fairshare/balance.h. */
typedef struct {
    char *account;
    char *user; /* empty for the account itself */
    Usage amount;
} Balance;

/* Creates the file if it is missing. A damaged, foreign or newer one is refused. */
Store *store_open(const char *path, GError **error);

/* A second connection, for another thread. It sees what the first has committed. */
Store *store_open_to_read(const char *path, GError **error);

void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* One that no committed job has had. */
int64_t store_next_id(Store *store);

/* Keys rise, so every run that is stored has a lower one. */
int64_t store_next_key(Store *store);

/* Gives the job its key; and its id and `payload`, unless it has them from an earlier record. */
void store_add_job(Store *store, Job *job, const Payload *payload);
void store_update_job(Store *store, const Job *job);
void store_add_step(Store *store, const Job *job, const Step *step);

/* Adds a run that keeps its own id, unless there is one with that id, source and submit time.
 * Lookups by id find only the daemon's own runs. */
bool store_import_job(Store *store, Job *job, const char *source);

/* A payload may hold secrets, so it is kept only while some job could use it. 0 is "for now". */
void store_expire_payload(Store *store, const Job *job, Instant expires);

/* Deletes the expired ones, and returns when the next expires, or NEVER. */
Instant store_purge_payloads(Store *store, Instant now);

/* One without a reason is deleted. */
void store_set_drain(Store *store, const Drain *drain);
void store_set_usage(Store *store, const StoredUsage *charge);
void store_set_balance(Store *store, const Balance *balance);

/* For a connection that only reads. Until store_end_read, it sees the store as of one moment. */
void store_begin_read(Store *store);
void store_end_read(Store *store);

/* It differs after any write that the scheduler would care about. */
int64_t store_revision(const Store *store);

/* Fails if the next commit will. */
bool store_check(const Store *store, GError **error);

/* Whether a transaction is open. */
bool store_has_writes(const Store *store);

/* `failure` is NULL if the writes are on disk, and otherwise says why they were all undone. A hook
 * may read the store, but must neither write to it nor call the engine. */
typedef void CommitHook(void *context, const GError *failure);

/* Has `hook` called once, by the next commit. That comes before the daemon's turn ends. */
void store_after_commit(Store *store, CommitHook *hook, void *context);

/* Only for the engine. Returns once the writes are on disk; if any failed, all are undone. It
 * flushes nothing if nothing was written. */
bool store_commit(Store *store, GError **error);

/* Commits a store that has no engine: the daemon's while it starts, or one that is in memory. */
bool store_commit_without_engine(Store *store, GError **error);

/* Each returns an array that owns its records, or NULL. */
GPtrArray *store_active_jobs(Store *store, GError **error);
GPtrArray *store_usage(Store *store, GError **error);
GPtrArray *store_balances(Store *store, GError **error);
GPtrArray *store_drains(Store *store, GError **error);
GPtrArray *store_steps(Store *store, const Job *job, GError **error);

/* The last `most` runs that ended after a time, in that order. */
GPtrArray *store_latest_ended(Store *store, Instant after, int64_t most, GError **error);

/* The jobs of one user, and those of some accounts, which are given as ",a,b,". */
typedef struct {
    const char *user;
    uid_t uid;
    const char *accounts;
} JobScope;

/* Likewise of the daemon's own jobs, or of a user's, the newest first. `scope` may be NULL. */
GPtrArray *store_recent_jobs(Store *store, const char *user, const JobScope *scope, Instant after,
                             int64_t most, GError **error);

/* When a run ended, skipping so many of those that ended `after`; 0 if there are no more. */
Instant store_nth_end(Store *store, Instant after, int64_t skipped);

/* Each lends `visit` ended runs, one at a time: those that ended in a period, or those of
 * a job or of a whole array. */
typedef void RunVisitor(void *context, const Job *job);
bool store_visit_ended_in(Store *store, Period period, RunVisitor *visit, void *context,
                          GError **error);
bool store_visit_ended_with_id(Store *store, int64_t id, RunVisitor *visit, void *context,
                               GError **error);

/* Likewise for every run, ended or not, in the order of their keys. */
bool store_visit_page(Store *store, int64_t after_key, int64_t most, RunVisitor *visit,
                      void *context, GError **error);

/* Likewise for the daemon's own runs with a job's id, and for those imported from the sources
 * between two. A failure to read makes the next commit fail. */
void store_visit_same_id(Store *store, const Job *job, const char *first_source,
                         const char *last_source, RunVisitor *visit, void *context);

/* The latest attempt of a job, or of one task of an array, or of any task of it that did not
 * complete. NULL if there is none; a failure to read makes the next commit fail. */
Job *store_find_job(Store *store, int64_t id);
Job *store_find_task(Store *store, int64_t array, int64_t task);
Job *store_find_failed_task(Store *store, int64_t array);

/* Adds to `counts`, which has one for each JobState. */
void store_count_tasks(Store *store, int64_t array, int64_t *counts);

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error);

/* What ended jobs have used of each user's quota, as UserHours. */
GPtrArray *store_quota_use(Store *store, GError **error);

/* The undecayed billing-hours of each account within a period that is past, as doubles by name. */
GHashTable *store_use_in_period(Store *store, Period period, GError **error);

Decisions *store_decisions(Store *store, GError **error);

/* It differs after any write to what store_decisions reads. */
int64_t store_decisions_revision(const Store *store);
/* Makes store_decisions answer from memory until a decision is written. It is only for the
 * connection that does the writing. */
void store_cache_decisions(Store *store);

/* A record that is set replaces the one with its id. Allotments replace their year's proposal. */
void store_set_grant(Store *store, const Grant *grant);
void store_add_top_up(Store *store, const UserHours *top_up);
void store_set_yearly_shares(Store *store, int64_t year, const GPtrArray *lines);
void store_set_reservation(Store *store, Reservation *reservation);

void store_add_audit(Store *store, const AuditEntry *entry);

/* Lends `visit` the entries of a period, the newest first, for as long as it returns true. */
typedef bool AuditVisitor(void *context, const AuditEntry *entry);
bool store_visit_audit(Store *store, Period period, AuditVisitor *visit, void *context,
                       GError **error);

/* What the policy last said of a user, an account or the like, so that a change can be audited. */
typedef struct {
    char *subject, *text;
} KeyValue;

GPtrArray *store_policy_summary(Store *store, GError **error);

/* Those without a text are deleted. */
void store_set_policy_summary(Store *store, const KeyValue *terms);

/* The first of each subject and sighting stands. */
void store_add_forecast(Store *store, const Forecast *forecast);

/* Of the jobs from an id on: the Forecasts made at submission, or the later ones too, in the order
 * that they were made; and how many needed none, as they started within a second. */
GPtrArray *store_forecasts(Store *store, int64_t first_id, bool with_later, GError **error);
int64_t store_count_instant_starts(Store *store, int64_t first_id);
