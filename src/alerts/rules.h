/* rules.h - what deserves an alert, who can act on it, and what they are told. docs/alerts.md lists
 * the kinds. No rule changes a job. */
#pragma once

#include "alerts/alert.h"
#include "model/health_check.h"
#include "telemetry/run_stats.h"

/* Jobs' alerts that come one by one before a digest takes over. */
enum { SINGLE_JOBS = 20, SINGLE_TASKS = 5 };

/* job_events.c */

void alert_job_began(const AlertContext *alerts, const Job *job);
void alert_dependency_failed(const AlertContext *alerts, const Job *job);
void alert_job_ended(const AlertContext *alerts, const Job *job, const ResourceUse *use);

/* For a waiting job whose owner_state is not valid; once a week for each owner. */
void alert_invalid_owner(const AlertContext *alerts, const Job *job);

/* Tells a user that an admin has, for example, "held" their "job 4, 5". */
void alert_jobs_changed(const AlertContext *alerts, const char *user, const char *admin,
                        const char *verb, const char *detail);

/* With the last of its tasks to end. */
void alert_array_ended(const AlertContext *alerts, const Job *last);

/* running_job.c */

void alert_on_running_job(const AlertContext *alerts, const Job *job, const RunStats *stats);

/* waits.c */

/* Tells both owners and the admins, at most once a week for the same two owners. */
void alert_wait_without_date(const AlertContext *alerts, const Job *waiting, const Job *running);

/* `start` is the new one, or NEVER. `cause` completes "..., but", and is NULL if nobody chose it.
 */
void alert_promise_moved(const AlertContext *alerts, const Job *job, Instant start,
                         const char *cause);

/* decisions.c */

void alert_on_grant(const AlertContext *alerts, const Grant *grant);
void alert_reservation_asked(const AlertContext *alerts, const Reservation *reservation);

/* `verdict` completes "Reservation 3 ...", as "was approved" does. */
void alert_reservation_decided(const AlertContext *alerts, const Reservation *reservation,
                               const char *verdict, const char *actor, const char *reason);

/* Tells its holders, once for each approval, that Slurm did not take it. */
void alert_reservation_refused(const AlertContext *alerts, const Reservation *reservation);

/* Its requester, and its holders or for a group their members. */
GPtrArray *reservation_audience(const Policy *policy, const Reservation *reservation);

/* expiry.c */

void alert_on_dates(const AlertContext *alerts, const Decisions *decisions);
void alert_on_quota(const AlertContext *alerts, const char *user, double used, double limit);

/* Over the policy's last `underuse.over`: the part of it that jobs had, and the most that they can
 * have kept busy. */
void alert_on_underuse(const AlertContext *alerts, const Reservation *reservation, double allocated,
                       double busy);

/* machine.c */

typedef struct {
    pid_t pid;
    char *user, *name;
} ForeignProcess;

void alert_foreign_process(const AlertContext *alerts, const Gpu *gpu,
                           const ForeignProcess *process);

void alert_on_disk(const AlertContext *alerts, const char *path, double free, double size);

/* A fault of the cluster; again each week that it lasts. */
void alert_on_health_check(const AlertContext *alerts, const HealthCheck *check);
