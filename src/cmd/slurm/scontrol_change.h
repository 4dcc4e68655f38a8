/* scontrol_change.h - scontrol's changes. Each function takes the words after the verb. */
#pragma once

#include "model/change.h"

/* Returns the ids in the words, or NULL if there are none. Each word is an id or a list of them,
 * perhaps after "job=" or "jobid=". */
char **control_read_ids(char **words);

/* Holds, releases or requeues jobs. Returns the exit status. */
int control_jobs(Change change, char **words);

/* Updates jobs, the node or a partition. Returns the exit status. */
int control_update(char **words, bool force);
