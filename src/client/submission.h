/* submission.h - how sbatch, srun and salloc ask for a job, and report a refusal. */
#pragma once

#include "client/job_options.h"
#include "model/job.h"

/* Prints --help or --version. Returns false if neither was asked for. */
bool submission_print_help(const JobOptions *options, const char *usage);

/* Fills in what every kind of job has, and the payload's `submit_dir`. */
bool submission_describe(JobSpec *spec, Payload *payload, const JobOptions *options, char **argv,
                         GError **error);

bool submission_read_open_mode(const JobOptions *options, OpenMode *mode, GError **error);

/* Returns `path` made absolute. It keeps "..", which only the kernel can resolve over links. */
char *submission_absolute_path(const char *folder, const char *path);

/* Prints when the job would start, for --test-only. Returns the exit status. */
int submission_test(const JobSpec *spec);

/* Prints why the daemon refused a job, and returns the exit status. Programs match Slurm's words,
 * so those come first, after `lead`. Fatia's own words then say what would work. */
int report_refusal(const char *lead, const GError *error);

/* Prints a mistake in the options, and returns the exit status. */
int report_mistake(const GError *error);
