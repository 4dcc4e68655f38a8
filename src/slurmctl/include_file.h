/* include_file.h - what must be in slurm.conf, as a file for it to include.
 *
 * Each partition's line is the one that slurm.conf has, with only the desired keys changed. The
 * file has every partition or none, since a PartitionName=DEFAULT line cannot serve two files. */
#pragma once

#include "slurmctl/conf_files.h"

typedef struct {
    const ConfFiles *files;
    const char *earlier; /* the text that the file has now; may be NULL */
    const json_t *live;
    const json_t *desired;
    const json_t *changes; /* the desired values that differ from `live`, with their effects */
    bool moves_partitions; /* into the file, even if none changes */
} ConfRequest;

typedef struct {
    char *text;
    char *undo_text; /* for the same keys and partitions, as they are now */
    char **removals; /* what must go from the other files, such as "KillWait from FILE (line 9)" */
    char **notes;    /* on what scontrol has changed, and a restart would lose */
} IncludeFile;

IncludeFile include_file_make(const ConfRequest *request);

/* Has Slurm read the partitions' lines, since one that it cannot read stops all of its commands. */
bool include_file_check(const IncludeFile *file, GError **error);

void include_file_clear(IncludeFile *file);
