/* rules.h - what deserves an alert, and who can act on it. text/alert_text.c has the words, and
 * docs/alerts.md lists the kinds. No rule changes a job. */
#pragma once

#include "alerts/alert.h"
#include "model/change.h"
#include "model/gpus.h"
#include "model/health_check.h"
#include "telemetry/run_stats.h"

/* So many alerts about jobs, or about tasks, are sent singly before a digest takes over. */
enum { SINGLE_JOBS = 20, SINGLE_TASKS = 5 };

/* job_events.c */

void alert_job_began(const AlertContext *alerts, const Job *job);
void alert_dependency_failed(const AlertContext *alerts, const Job *job);
void alert_job_ended(const AlertContext *alerts, const Job *job, const ResourceUse *use);

/* Reports a waiting job whose owner_state is not valid, once a week for each owner. */
void alert_invalid_owner(const AlertContext *alerts, const Job *job);

/* Alerts a user to an admin's change to their `jobs`, such as "4, 5". `settings` may be NULL. */
void alert_jobs_changed(const AlertContext *alerts, const char *user, const char *admin,
                        ChangeKind kind, const char *jobs, const char *settings);

/* `last` is the task that ended last. */
void alert_array_ended(const AlertContext *alerts, const Job *last);

/* `totals` may be NULL. */
void alert_on_shm_files(const AlertContext *alerts, const Job *job, const Sample *totals);

/* Alerts both owners and the admins, at most once a week for the same two owners. */
void alert_wait_without_date(const AlertContext *alerts, const Job *waiting, const Job *running);

/* An admin has given a running job more time. */
typedef struct {
    const char *admin;
    const Job *job;
} TimeExtension;

/* `start` is the new one, or NEVER. `extension` is NULL if the delay has another cause. */
void alert_promise_moved(const AlertContext *alerts, const Job *job, Instant start,
                         const TimeExtension *extension);

/* running_job.c */

void alert_on_running_job(const AlertContext *alerts, const Job *job, const RunStats *stats);

/* decisions.c */

void alert_on_grant(const AlertContext *alerts, const Grant *grant);
void alert_reservation_asked(const AlertContext *alerts, const Reservation *reservation);

/* `verdict` is a variant of the wording "reservation_decided", such as "approved". */
void alert_reservation_decided(const AlertContext *alerts, const Reservation *reservation,
                               const char *verdict, const char *actor, const char *reason);

/* Alerts its holders, once for each approval, that Slurm did not take it. */
void alert_reservation_refused(const AlertContext *alerts, const Reservation *reservation);

/* Returns the names of its requester, and then of everyone who may use it. */
GPtrArray *reservation_audience(const Policy *policy, const Reservation *reservation);

/* expiry.c */

void alert_on_dates(const AlertContext *alerts, const Decisions *decisions);
void alert_on_quota(const AlertContext *alerts, const char *user, double used, double limit);

/* `allocated` is the part of the reservation that jobs had, and `busy` the most that they can have
 * kept busy. Both are over the policy's last `underuse.over`. */
void alert_on_underuse(const AlertContext *alerts, const Reservation *reservation, double allocated,
                       double busy);

/* gpus.c */

/* Alerts the admins. `reason` is a sentence about the GPU, without its full stop. */
void alert_gpu_withheld(const AlertContext *alerts, const Gpu *gpu, GpuCause cause,
                        const char *reason);
void alert_gpu_fails_jobs(const AlertContext *alerts, const Gpu *gpu, unsigned count,
                          int64_t last_job);
void alert_gpu_returned(const AlertContext *alerts, const Gpu *gpu);

/* Alerts the admins, and again each week that the fault lasts. */
void alert_hardware_fault(const AlertContext *alerts, const char *fault);

/* Alerts the owner of the job that has the GPU, if the cause can harm that job. */
void alert_job_gpu_withheld(const AlertContext *alerts, const Job *job, GpuCause cause,
                            const char *reason);

/* Alerts the job's owner, once for each run and Xid. */
void alert_job_xid(const AlertContext *alerts, const Job *job, const Gpu *gpu, unsigned xid,
                   bool is_hardware_fault);

/* machine.c */

typedef struct {
    pid_t pid;
    char *user, *name;
} ForeignProcess;

void alert_foreign_process(const AlertContext *alerts, const Gpu *gpu,
                           const ForeignProcess *process);

void alert_on_disk(const AlertContext *alerts, const char *path, double free, double size);

/* Checks the disk of the context's store, which is at `path`. */
void alert_on_full_disk(const AlertContext *alerts, const char *path);

/* `fault` is NULL while the store at `path` can be written. The context has another store. */
void alert_on_write_fault(const AlertContext *alerts, const char *path, const char *fault);

/* Alerts the admins to a fault of the cluster, and again each week that it lasts. */
void alert_on_health_check(const AlertContext *alerts, const HealthCheck *check);
