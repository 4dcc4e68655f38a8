/* conf_files.h - reading slurm.conf, and the files that it includes, from this machine's disk. */
#pragma once

#include "slurmctl/config.h"

#define INCLUDE_HEADING "# Written by 'fatia policy apply'"

typedef struct {
    char *path;
    guint number;
    json_t *pairs; /* in their order, and as they are spelt; empty for a comment */
    char *text;
} ConfLine;

typedef struct {
    bool is_controller; /* these are the files that slurmctld reads, and not copies */
    char *path;         /* of slurm.conf */
    char *included;     /* the path of Fatia's file; NULL unless slurm.conf includes one */
    GPtrArray *lines;   /* of all the files, in the order that Slurm reads them */
} ConfFiles;

/* Fails if there is no slurm.conf here, or only a copy that differs from the controller's. */
ConfFiles *conf_files_read(const json_t *live, GError **error);

void conf_files_destroy(ConfFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConfFiles, conf_files_destroy)

/* The ConfLines of one file's text, without following its includes. */
GPtrArray *conf_parse(const char *text, const char *path);

/* Returns the pairs of each partition, by its name, with those of PartitionName=DEFAULT. */
json_t *conf_partitions(const GPtrArray *lines);

/* Slurm reads keys in any case. Returns the spelling that `pairs` has, or NULL. */
const char *conf_find_key(const json_t *pairs, const char *key);

/* The key's value without quotes; empty if there is none. */
char *conf_value(const json_t *pairs, const char *key);
