/* fuzz.h - the targets, and what they share. scripts/fuzz gives each its input from libFuzzer, and
 * tests/unit/test_fuzz.c from the files in inputs/TARGET. A broken property aborts. */
#pragma once

#include "policy/policy.h"

typedef void Target(const GString *input);
Target fuzz_admission, fuzz_daemon, fuzz_directives, fuzz_formats, fuzz_logs, fuzz_monitor,
    fuzz_policy, fuzz_records, fuzz_sets, fuzz_slurm, fuzz_spellings;

#define NOW INT64_C(1940148000000000) /* 2031-06-25T10:00:00Z */

/* Makes GLib's complaints fatal too. */
void fuzz_run(Target *target, const void *bytes, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
G_NORETURN void fuzz_fail(const char *file, int line, const char *condition);

/* The result of a call that takes `&error`. It must fail with a message, or succeed without. */
#define succeeds(call)                                                                             \
    ({                                                                                             \
        g_autoptr(GError) error = NULL;                                                            \
        bool is_done = (call);                                                                     \
        require(is_done ? !error : error && *error->message);                                      \
        is_done;                                                                                   \
    })

/* For files, which go when the process ends. */
const char *fuzz_folder(void);

/* A path that reads as `input` until the next call. */
const char *fuzz_file(const GString *input);

/* Sets the fields that items like "asked.gpus=2" name, and passes over the other items. Unlike
 * bytes on the wire, such an input can be read, and keeps its meaning when a record changes. */
void fuzz_fill(const Field *fields, void *record, char *const *items);

/* These last for ever. The site has one node or three, and a little of every rule. */
Policy *fuzz_site(EngineKind engine);
const Machine *fuzz_machine(void);

/* What must hold for a job that has been accepted. */
void fuzz_check_admitted(const Policy *policy, const Job *job);

/* Reads every column that squeue and sacct have for it. */
void fuzz_show(const Job *job, const QueueStatus *status);
