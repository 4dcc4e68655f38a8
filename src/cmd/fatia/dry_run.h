/* dry_run.h - asking about a job that has not been submitted, for `fatia when` and `fatia cost`. */
#pragma once

#include "base/json.h"
#include "client/batch.h"
#include "protocol/message.h"

/* Reads the options in `argv`, as job_options_read does. */
int draft_read_options(Batch *batch, char **argv, GError **error);

/* Returns the daemon's reply to MESSAGE_DRY_RUN or MESSAGE_WHEN. On a cluster it asks Slurm first,
 * and fails if Slurm would refuse the job or never start it. */
json_t *draft_ask(Batch *batch, char **argv, int first, MessageKind kind, GError **error);
