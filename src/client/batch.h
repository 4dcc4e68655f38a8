/* batch.h - a batch job, from sbatch's command line, variables and script. */
#pragma once

#include "client/job_options.h"
#include "client/script.h"
#include "model/job.h"

typedef struct {
    JobOptions options;
    Script script;
    JobSpec spec;
    Payload payload;
} Batch;

/* Reads the variables and the script, and describes the job. The caller has already read the
 * options of the command line, which end at `argv[first]`. */
bool batch_read(Batch *batch, char **argv, int first, GError **error);

/* Refuses a job that could not open its logs or enter its directory. */
bool batch_check_files(const Batch *batch, GError **error);

void batch_clear(Batch *batch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batch, batch_clear)
