/* why.h - asking the daemon why a job waits, and printing its answer. */
#pragma once

#include "client/output.h"

/* Returns whether `word` is a job id of syntax/job_ref.h, or a heterogeneous part ("5+1"). */
bool why_is_job_id(const char *word);

/* Asks the daemon why the job with that id waits. */
json_t *why_ask(const char *id, GError **error);

/* Returns the id of the report's job as Slurm shows it, which is "5+1" for a heterogeneous part. */
const char *why_label(const json_t *report);

/* Prints each paragraph of a list of text/wait_text.h, after `lead`. */
void why_print(const char *lead, const json_t *paragraphs);

/* Prints when the job of a dry run would start. */
void why_print_start(const Output *out);

/* Prints what the report's job asks for. */
void why_print_request(Output *out);

/* Returns whether the job waits. If so, it calls `before` unless that is NULL, and logs why. */
bool why_log_wait(int64_t id, const char *lead, void (*before)(int64_t id));

/* Returns a sentence on how to read a fair-share factor, for an object that has an "algorithm". */
const char *why_explain_factor(const json_t *object);
