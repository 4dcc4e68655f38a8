/* wait_text.h - why a job waits and when it will start, for the commands and the dashboard alike.
 *
 * The sentences are made from a finished report, and from nothing else. So they cannot reveal more
 * than the report does, if it was redacted first. Paragraphs are those of text/sentence.h. */
#pragma once

#include "text/sentence.h"

/* Returns the paragraphs for a report of `why` on a waiting job, in the lists "causes", "ahead",
 * "start", "plan" and "advice". They address the user named `reader` as "you". */
json_t *wait_text_explain(const Locale *locale, const json_t *report, const char *reader);

/* Returns the list "start" alone, for any object that has a "forecast", such as a dry run. */
json_t *wait_text_start(const Locale *locale, const json_t *report);

/* Sets "reason_text" and "start_text" in a job of a list. They are the same for every reader. */
void wait_text_summarize(const Locale *locale, json_t *job);
