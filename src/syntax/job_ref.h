/* job_ref.h - how people name jobs: "7", "7_2", "7_[1-3,9]", and with ".0" or ".batch" a step. */
#pragma once

#include "model/step.h"

typedef struct {
    int64_t id;   /* of a job, or of a whole array */
    char *tasks;  /* of that array, as in base/idset.h; NULL: all */
    int64_t step; /* or NO_STEP */
} JobRef;

/* Returns false if the text is malformed. Clear the result even after a failure. */
bool job_ref_parse(const char *text, JobRef *ref);

/* Returns whether `ref` names the job, or any of the tasks that its record stands for. */
bool job_ref_matches(const JobRef *ref, const Job *job);

/* Returns an array of JobRef, and skips malformed texts. All the texts share MAX_CUTS. */
GArray *job_refs_parse(char *const *texts);

/* Parses as job_refs_parse does, drops the steps, and merges the references to each id into one. */
GArray *job_refs_merge(char *const *texts);

void job_ref_clear(JobRef *ref);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobRef, job_ref_clear)
