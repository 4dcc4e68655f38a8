/* scontrol_change.h - scontrol's changes. Each takes the words after its verb, and returns the exit
 * status.
 */
#pragma once

#include "model/change.h"

/* Ids come as words or lists, bare or after "job=" or "jobid=". NULL if there are none. */
char **control_read_ids(char **words);

/* hold, release and requeue. */
int control_jobs(Change change, char **words);

int control_update(char **words, bool force);
