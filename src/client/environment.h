/* environment.h - which of the submitter's variables a job gets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the job's variables. `choice` is the value of --export: NULL or ALL, NONE, or a list of
 * NAME and NAME=VALUE that may include ALL. Without ALL the job still gets the basic variables of a
 * login, and SLURM_*. */
char **export_environment(const char *choice);

/* Whether `choice` passes on all the submitter's variables. */
bool export_includes_all(const char *choice);

/* Returns what export_environment does, without the basic variables, which a shell will supply. */
char **export_over_user_env(const char *choice);

/* Returns the basic variables and those of --export-file. `name` is a path or the number of a
 * descriptor, and each NAME=VALUE in it ends with NUL. */
char **export_read_file(const char *name, GError **error);
