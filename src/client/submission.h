/* submission.h - what sbatch, srun and salloc do alike to ask for a job. */
#pragma once

#include "client/job_options.h"
#include "model/job.h"

/* Prints --help or --version; false if neither was asked for. */
bool submission_answer_about(const JobOptions *options, const char *usage);

/* Fills in what the three have in common, and the payload's `submit_dir`. */
bool submission_describe(JobSpec *spec, Payload *payload, const JobOptions *options, char **argv,
                         GError **error);

bool submission_read_open_mode(const JobOptions *options, OpenMode *mode, GError **error);

/* Unlike g_canonicalize_filename, this leaves ".." for the kernel, which knows about links. */
char *submission_absolute_path(const char *folder, const char *path);

/* --test-only. Returns the exit status. */
int submission_test(const JobSpec *spec);
