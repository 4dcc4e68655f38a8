/* sentence.h - whole sentences with named values, in the reader's language.
 *
 * The English template is also the key of its translations. Its placeholders name members of a JSON
 * object, and a dot reaches into an inner one:
 *
 *     {user}  {job.label}   text as it is, a number, or a list of texts with commas
 *     {start:time}          seconds since 1970, as short as is clear: "Tue 14:20"
 *     {limit:duration}      seconds: "1d12h"
 *     {wait:seconds}        like duration, but rounded to the nearest second first
 *     {limit:clock}         seconds, as --time takes them: "1-12:00:00"
 *     {jobs:count}          a whole number, with commas: "1,234"
 *     {hours:number}        a number with at most two decimals
 *     {fairshare:factor}    a number with three decimals
 *     {rate:%.1f}           a number in that format of printf
 *     {label:job}           a job's id, which a page links to the job
 *     {id:reservation}      a reservation's id, which a page links to the reservation
 *     {memory:size}         bytes: "16G"
 *     {peak:rounded_size}   bytes that were measured: "3.1G"
 *     {end:datetime}        seconds since 1970, for text that is read later: "2031-06-30 14:20"
 *     {end:date}            seconds since 1970: "2031-06-30"
 *     {end:timestamp}       seconds since 1970: "2031-06-30T14:20:00-03:00"
 *     {used:percent}        a fraction: "7%"
 *     {used:percent1}       a fraction, with one decimal: "7.2%"
 *     {count|job|jobs}      the number and the word that fits it: "1 job", "2 jobs" */
#pragma once

#include "base/json.h"
#include "model/machine.h"

typedef enum { ENGLISH, PORTUGUESE, ITALIAN, LANGUAGE_COUNT } Language;

typedef const char *Translation[LANGUAGE_COUNT];

/* Each table ends with an empty row. A translation has the placeholders of the English. */
extern const Translation translations[], wait_translations[];

/* Parses a name such as "pt", "pt-BR" or "pt_BR.UTF-8". NULL means English. */
bool language_parse(const char *name, Language *language, GError **error);

/* Returns the translation, or `english` itself if there is none. */
const char *translate(Language language, const char *english);

typedef struct {
    Language language;
    Instant now;
    GTimeZone *zone;
} Locale;

/* Returns the text of one placeholder, which is given without its braces. Returns NULL if the value
 * is missing or null. */
char *sentence_value(const Locale *locale, const char *placeholder, const json_t *values);

/* Returns the texts of a JSON array, with `separator` between them. */
char *sentence_join(const json_t *texts, const char *separator);

/* Returns the translated sentence. A value that is missing or null shows as "?". Values are never
 * read as templates. */
char *sentence_format(const Locale *locale, const char *english, const json_t *values);

/* Returns what sentence_format does as a JSON string, or null if `english` is NULL. */
json_t *json_of_sentence(const Locale *locale, const char *english, const json_t *values);

/* Returns a JSON string such as "2 GPUs" or "16G of memory". */
json_t *json_of_amount(const Locale *locale, Resource resource, int64_t amount);

/* Appends a sentence to `paragraph`, an object that may begin empty. It gets the "text" and a list
 * of "links", each with the "kind" of an id and its "start" and "end" in Unicode characters. */
void sentence_add(json_t *paragraph, const Locale *locale, const char *english,
                  const json_t *values);
