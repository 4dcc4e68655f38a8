/* streams.h - choosing each task's standard streams.
 *
 * A task gets a file or pipe itself where it is the only one to use it. Otherwise, and for a
 * terminal or labels, it gets a pipe that srun relays. */
#pragma once

#include "cmd/slurm/step/relay.h"
#include "cmd/slurm/step/terminal.h"
#include "model/job.h"

typedef struct {
    const char *patterns[3]; /* --input, --output and --error; NULL: srun's own */
    bool has_labels, is_unbuffered, truncates;
} StreamChoice;

typedef struct {
    StreamChoice choice;
    const Job *job; /* for the patterns */
    int64_t step, tasks;
    const Terminal *terminal; /* for the first task, or NULL */
    Relay *relay;
    GHashTable *files; /* descriptors by path; see streams_create_files */
} Streams;

GHashTable *streams_create_files(void);

/* Opens the three streams of a task. The caller closes `fds`, even after a failure. */
bool streams_open(const Streams *streams, int64_t task, int fds[3], GError **error);
