/* when_slurm.h - answering about a job that a client has tested with Slurm. Slurm decides whether
 * it is accepted and what it costs, and a forecast stands only if Slurm's answer allows it. */
#pragma once

#include "daemon/daemon.h"
#include "slurmctl/job_limits.h"

/* When the job of a dry run would start. */
typedef struct {
    Instant now;
    bool is_simulated; /* the scheduler has accepted the job */
    Instant planned;   /* 0 if there is no plan */
    StartRange range;
    bool is_first_guess;
    bool is_from_slurm; /* Slurm's answer has replaced the plan and the range */
    char *obstacle;     /* owned; what it would wait for that a forecast does not follow, or NULL */
} Outlook;

/* Reads what follows the job in a request; NULL if nothing well formed does, or on one server. The
 * client's figures concern only its own answer. */
TestedJob *tested_read(const Daemon *daemon, Cursor *body);

/* Puts the job into the terms of the scheduler's policy, with Slurm's price. */
void tested_translate(const TestedJob *tested, Engine *engine, Job *job);

/* Fills in a job and its trial where the scheduler refuses what Slurm accepts. */
void tested_fill_in(const TestedJob *tested, Job *job, DryRun *dry_run);

/* Corrects the scheduler's `outlook` for `job` by what Slurm has said. */
void tested_correct(Outlook *outlook, Engine *engine, const ForecastRequest *forecast_request,
                    const Job *job, const QueueStatus *status);
