/* when_slurm.h - answering about a job that a client has tested with Slurm. Slurm decides whether
 * it is accepted and what it costs, and a forecast stands only if Slurm's answer allows it. */
#pragma once

#include "daemon/daemon.h"
#include "slurmctl/job_limits.h"

/* Reads what follows the job in a request; NULL if nothing well formed does, or on one server. The
 * client's figures concern only its own answer. */
TestedJob *tested_read(const Daemon *daemon, Cursor *body);

/* Puts the job into the terms of the scheduler's policy, with Slurm's price. */
void tested_translate(const TestedJob *tested, Engine *engine, Job *job);

/* Fills in a job and its trial where the scheduler refuses what Slurm accepts. */
void tested_fill_in(const TestedJob *tested, Job *job, DryRun *dry_run);

/* Corrects the report's forecast, and adds "obstacle" and "can_never_start". `is_simulated` says
 * whether the scheduler accepted the job. */
void tested_correct(json_t *report, Engine *engine, const ForecastRequest *forecast_request,
                    const Job *job, bool is_simulated);
