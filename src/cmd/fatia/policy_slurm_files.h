/* policy_slurm_files.h - the files that `fatia policy apply` writes: the include file, and the
 * folder with the script that undoes the changes. */
#pragma once

#include "slurmctl/change_plan.h"
#include "slurmctl/include_file.h"

typedef struct {
    IncludeFile include; /* without text if the plan needs none */
    char *earlier;       /* the text that it replaces */
    char *destination;   /* where slurmctld reads it, or will */
    char *path;          /* where it is written here */
    bool is_in_place;    /* `path` is the same file as `destination` */
    char *undo_script;   /* its path, once it is saved */
} ApplyFiles;

/* Fills `files`, but writes nothing. `named` is the value of --include, or NULL. */
bool apply_files_prepare(ApplyFiles *files, const ChangePlan *plan, const char *named,
                         GError **error);

/* Writes the undo script, if the plan changes anything. Call this before any change. */
bool apply_files_save_undo(ApplyFiles *files, const ChangePlan *plan, GError **error);

/* Writes the include file, if the plan needs one. */
bool apply_files_save_include(const ApplyFiles *files, GError **error);

/* Prints what the admin must still do to put the include file in force. */
void apply_files_instruct(const ApplyFiles *files, const ChangePlan *plan);

void apply_files_clear(ApplyFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApplyFiles, apply_files_clear)
