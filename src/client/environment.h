/* environment.h - which of the submitter's variables a job gets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `choice` is the value of --export: NULL or ALL, NONE, or a list of NAME and NAME=VALUE that may
 * include ALL. Without ALL the job still gets a login's basic variables, and SLURM_*. */
char **export_environment(const char *choice);

/* Whether `choice` passes on all the submitter's variables. */
bool export_includes_all(const char *choice);

/* The same as export_environment but without the basic variables, which a shell will supply. */
char **export_over_user_env(const char *choice);

/* For --export-file: the basic variables, and the NAME=VALUEs, each ended by NUL, of a file or of a
 * descriptor by its number. */
char **export_read_file(const char *name, GError **error);
