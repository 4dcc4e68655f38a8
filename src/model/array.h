/* array.h - job arrays.
 *
 * One record stands for all the waiting tasks that are alike. A task gets its own record and id
 * when it starts or is changed on its own. The record that is left keeps the array's id, so the
 * last task has that id, as in Slurm. */
#pragma once

#include "model/job.h"

/* Reads "0-9", "1,4,7", "1-99:2%4" or "[1-3]" into a zeroed `array`. It does not set the id. */
bool array_parse(const char *text, ArrayPart *array, GError **error);

/* Returns the set of tasks in a text for --array, or NULL. idset_normalize explains `cuts`. */
char *array_read_tasks(const char *text, int64_t *cuts, int64_t *throttle);

/* Returns how many jobs the record stands for, which is 1 outside an array. */
int64_t array_size(const Job *job);

/* Moves `tasks`, some but not all of the job's, to a new record that has no key or id yet. */
Job *array_split(Job *job, const char *tasks);

/* Returns a text such as "2-9%2", or "5" for a single task. */
char *array_describe_tasks(const Job *job);

/* Returns the job's id as people see it: "7", "7_5" or "7_[2-9%2]". */
char *job_label(const Job *job);
