/* sentence.h - whole sentences with named values, in the reader's language.
 *
 * The English template is also the key of its translations. Its placeholders name members of a JSON
 * object, and a dot reaches into an inner one:
 *
 *     {user}  {job.label}   text as it is, or a number
 *     {start:time}          seconds since 1970, as short as is clear: "Tue 14:20"
 *     {limit:duration}      seconds: "1d12h"
 *     {limit:clock}         seconds, as --time takes them: "1-12:00:00"
 *     {fairshare:factor}    a number with three decimals
 *     {label:job}           a job's id, which a page links to the job
 *     {id:reservation}      a reservation's id, which a page links to the reservation
 *     {memory:size}         bytes: "16G"
 *     {peak:rounded_size}   bytes that were measured: "3.1G"
 *     {end:datetime}        seconds since 1970, for text that is read later: "2031-06-30 14:20"
 *     {used:percent}        a fraction: "7%"
 *     {count|job|jobs}      the number and the word that fits it: "1 job", "2 jobs" */
#pragma once

#include "base/duration.h"
#include "base/json.h"
#include "text/language.h"

typedef struct {
    Language language;
    Instant now;
    GTimeZone *zone;
} Locale;

/* A value that is missing or null shows as "?". Values are never read as templates. */
char *sentence_format(const Locale *locale, const char *english, const json_t *values);

/* Appends a sentence to `paragraph`, an object that may begin empty. It gets the "text" and a list
 * of "links", each with the "kind" of an id and its "start" and "end" in Unicode characters. */
void sentence_add(json_t *paragraph, const Locale *locale, const char *english,
                  const json_t *values);
