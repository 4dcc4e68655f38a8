/* visit.h - srun's and salloc's side of protocol/steps.h: a connection to a job's monitor. */
#pragma once

#include "protocol/steps.h"

typedef struct {
    int64_t id;
    int fd;
    Greeting greeting;
    bool is_stopped; /* by a cancel, its time limit or its memory */
} Visit;

/* `job` is an id, or a task such as "7_2". */
Visit *visit_open(const char *job, GError **error);
void visit_close(Visit *visit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Visit, visit_close)

/* One of the job's variables; NULL or 0 if it has none. */
const char *visit_text(const Visit *visit, const char *name);
int64_t visit_number(const Visit *visit, const char *name);

/* Makes the job end when this process does. */
void visit_attend(const Visit *visit);

/* Ends an attended job with that wait status, or else as cancelled, and sees it out. */
void visit_release(const Visit *visit, int status, bool is_cancelled);
