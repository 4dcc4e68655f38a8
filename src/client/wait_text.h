/* wait_text.h - the daemon's account of what is in a job's way, in sentences. */
#pragma once

#include "client/output.h"

/* The page, and the words for the job's owner: "you", or their name. */
typedef struct {
    Output out;
    const json_t *job;
    const char *label;
    const char *owner_is, *owners;
} WaitText;

/* Whether the word names a job: as in syntax/job_ref.h, or like "5+1" a part of a heterogeneous
 * one.
 */
bool wait_text_is_job_id(const char *word);

/* Asks "why" of such a word. */
json_t *wait_text_ask(const char *id, GError **error);

/* For a reply to "why". */
WaitText wait_text_open(const json_t *report);
void wait_text_close(WaitText *wait_text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WaitText, wait_text_close)

/* "your" or "ana's", of an object with a user. */
const char *wait_text_whose(WaitText *wait_text, const json_t *object);

/* A plan behind a job without a time limit has no time worth telling. */
bool wait_text_foresees(const WaitText *wait_text, Instant time);

const char *wait_text_blocker(WaitText *wait_text, const json_t *blocker);

/* "for 2h", or "with no time limit". */
const char *wait_text_limit(Output *out, const json_t *job);

/* "probably about 14:20; 8 times in 10 between 13:50 and 16:10", or "at once". */
const char *wait_text_start(Output *out, const json_t *forecast);

/* A sentence; NULL if the job has no promise. */
const char *wait_text_promise(WaitText *wait_text);

/* If the job waits, calls `before` (or NULL), and says why on standard error. */
bool wait_text_log_wait(int64_t id, const char *lead, void (*before)(int64_t id));

/* Completes "A factor ...", for an object that has an `algorithm`. */
const char *wait_text_factors(const json_t *object);
