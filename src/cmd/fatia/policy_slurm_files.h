/* policy_slurm_files.h - the files that `fatia policy apply` writes: the include file, and the
 * folder with what it takes to go back. */
#pragma once

#include "slurmctl/change_plan.h"
#include "slurmctl/include_file.h"

typedef struct {
    IncludeFile include; /* without text if the plan needs none */
    char *earlier;       /* the text that it replaces */
    char *destination;   /* where slurmctld reads it, or will */
    char *path;          /* where it is written here */
    bool is_in_place;    /* the two are one file */
    char *undo_script;   /* its path, once it is saved */
} ApplyFiles;

/* Writes nothing. `named` is the value of --include, or NULL. */
bool apply_files_prepare(ApplyFiles *files, const ChangePlan *plan, const char *named,
                         GError **error);

/* Each does nothing if the plan needs no such file. The undo script comes first. */
bool apply_files_save_undo(ApplyFiles *files, const ChangePlan *plan, GError **error);
bool apply_files_save_include(const ApplyFiles *files, GError **error);

/* Prints what the admin must still do to put the include file in force. */
void apply_files_instruct(const ApplyFiles *files, const ChangePlan *plan);

void apply_files_clear(ApplyFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApplyFiles, apply_files_clear)
