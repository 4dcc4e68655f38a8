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

/* How far an account or a user has been over or under their share; see fairshare/balance.h. */
typedef struct {
    char *account;
    char *user; /* empty for the account itself */
    Usage amount;
} Balance;

/* Creates the file if it is missing. A damaged, foreign or newer one is refused. */
Store *store_open(const char *path, GError **error);

/* Opens a connection for another thread. It sees only what has been committed. */
Store *store_open_to_read(const char *path, GError **error);

void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Returns an id that no committed job has had. */
int64_t store_next_id(Store *store);

/* Returns a key that is higher than that of every stored run. */
int64_t store_next_key(Store *store);

/* Stores a job, and gives it a key and, if it has none, an id. `payload` is NULL if the job shares
 * that of an earlier record. */
void store_add_job(Store *store, Job *job, const Payload *payload);
void store_update_job(Store *store, const Job *job);
void store_add_step(Store *store, const Job *job, const Step *step);

/* Adds a run that keeps its own id, unless there is one with that id, source and submit time.
 * Lookups by id find only the daemon's own runs. */
bool store_import_job(Store *store, Job *job, const char *source);

/* Sets when a payload is deleted, since it may hold secrets. A time of 0 keeps it. */
void store_expire_payload(Store *store, const Job *job, Instant expires);

/* Deletes the expired payloads, and returns when the next expires, or NEVER. */
Instant store_purge_payloads(Store *store, Instant now);

/* Stores a drain, or deletes it if it has no reason. */
void store_set_drain(Store *store, const Drain *drain);
void store_set_usage(Store *store, const StoredUsage *usage);
void store_set_balance(Store *store, const Balance *balance);

/* Makes a connection that only reads see the store as of one moment, until store_end_read. */
void store_begin_read(Store *store);
void store_end_read(Store *store);

/* Returns a number that changes with each write that affects the scheduler. */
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

/* Returns once the writes are on disk; if any failed, all are undone. It flushes nothing if nothing
 * was written. Only the engine may call it. */
bool store_commit(Store *store, GError **error);

/* Commits a store that has no engine: the daemon's while it starts, or one that is in memory. */
bool store_commit_without_engine(Store *store, GError **error);

/* Each returns an array that owns its records, or NULL. */
GPtrArray *store_active_jobs(Store *store, GError **error);
GPtrArray *store_usage(Store *store, GError **error);
GPtrArray *store_balances(Store *store, GError **error);
GPtrArray *store_drains(Store *store, GError **error);
GPtrArray *store_steps(Store *store, const Job *job, GError **error);

/* Returns the last `limit` runs that ended after a time, in the order of their ends. */
GPtrArray *store_latest_ended(Store *store, Instant after, int64_t limit, GError **error);

/* The jobs of one user, and those of some accounts, which are given as ",a,b,". */
typedef struct {
    const char *user;
    uid_t uid;
    const char *accounts;
} JobScope;

/* Returns the daemon's own jobs that ended after a time, the newest first. `user` and `scope`
 * narrow the list, unless they are NULL. */
GPtrArray *store_recent_jobs(Store *store, const char *user, const JobScope *scope, Instant after,
                             int64_t limit, GError **error);

/* Returns the first end time later than `after`, once `skipped` are left out; 0 if none is left. */
Instant store_nth_end(Store *store, Instant after, int64_t skipped);

/* It is called for one run at a time, and only borrows `job`. */
typedef void RunVisitor(void *context, const Job *job);

bool store_visit_ended_in(Store *store, Period period, RunVisitor *visit, void *context,
                          GError **error);

/* Visits the ended runs of a job, or of a whole array. */
bool store_visit_ended_with_id(Store *store, int64_t id, RunVisitor *visit, void *context,
                               GError **error);

/* Visits up to `limit` runs, ended or not, in the order of their keys. */
bool store_visit_page(Store *store, int64_t after_key, int64_t limit, RunVisitor *visit,
                      void *context, GError **error);

/* Visits the daemon's own runs with a job's id, and all runs from the sources in a range of names.
 * A failure to read makes the next commit fail. */
void store_visit_same_id(Store *store, const Job *job, const char *first_source,
                         const char *last_source, RunVisitor *visit, void *context);

/* Each returns the latest attempt, or NULL if there is none. A failed task is any that ended and
 * did not complete. A failure to read makes the next commit fail. */
Job *store_find_job(Store *store, int64_t id);
Job *store_find_task(Store *store, int64_t array, int64_t task);
Job *store_find_failed_task(Store *store, int64_t array);

/* Adds to `counts`, which has one for each JobState. */
void store_count_tasks(Store *store, int64_t array, int64_t *counts);

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error);

/* Returns what ended jobs have used of each user's quota, as UserHours. */
GPtrArray *store_quota_use(Store *store, GError **error);

/* Returns the undecayed billing-hours of each account in a past period, as doubles by name. */
GHashTable *store_use_in_period(Store *store, Period period, GError **error);

/* Returns a copy that the caller owns. The connection that writes reads the tables again only after
 * a decision is written or a commit fails. */
Decisions *store_decisions(Store *store, GError **error);

/* A record replaces the one with its id. Yearly shares replace their year's proposal. */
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

/* Stores an entry, or deletes it if it has no text. */
void store_set_policy_summary(Store *store, const KeyValue *entry);

/* Stores a forecast, unless there is one with the same key and revision. */
void store_add_forecast(Store *store, const Forecast *forecast);

/* Returns the Forecasts made at submission for the jobs from an id on, the oldest first.
 * `with_later` adds the revised ones. */
GPtrArray *store_forecasts(Store *store, int64_t first_id, bool with_later, GError **error);

/* Counts the jobs from an id on that needed no forecast, as they started within a second. */
int64_t store_count_instant_starts(Store *store, int64_t first_id);
