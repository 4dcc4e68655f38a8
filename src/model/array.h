/* array.h - job arrays.
 *
 * One record stands for all the tasks that wait alike, however many. A task gets a record and an
 * id of its own when it starts, or is treated apart. The record that is left keeps the array's id,
 * so as in Slurm the last task has it. */
#pragma once

#include "model/job.h"

/* Reads "0-9", "1,4,7", "1-99:2%4" or "[1-3]" into a zeroed part, all but its id. */
bool array_parse(const char *text, ArrayPart *array, GError **error);

/* The tasks alone of such a text, or NULL. `cuts` is as for idset_normalize. */
char *array_read_tasks(const char *text, int64_t *cuts, int64_t *throttle);

/* How many jobs the record stands for: 1 outside an array. */
int64_t array_size(const Job *job);

/* Moves `tasks`, some but not all of the job's, to a new record that has no key or id yet. */
Job *array_split(Job *job, const char *tasks);

/* "2-9%2", or "5" for a single task. */
char *array_describe_tasks(const Job *job);

/* "7", "7_5" or "7_[2-9%2]". */
char *job_label(const Job *job);
