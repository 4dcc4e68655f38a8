/* alert_text.h - the words of every alert. An alert is stored as the key of a wording and its named
 * values, and is put into words each time that it is read or sent. */
#pragma once

#include "model/alert.h"
#include "text/sentence.h"

/* These say what a full or unwritable disk does to the jobs, in alerts and in `fatia doctor`. */
#define DISK_FAULT_ON_CLUSTER "Slurm's jobs go on, but Fatia may stop following them."
#define DISK_FAULT_ON_SERVER                                                                       \
    "No job is accepted or started. Running jobs go on, and scancel still stops them."

enum { MAX_ALERT_SENTENCES = 12 };

typedef struct {
    const char *text; /* a template of sentence.h */
    /* The sentence is shown if "name" is given, if "!name" is not, or if "name=value" holds. With
     * NULL it is always shown. */
    const char *when;
} AlertSentence;

typedef struct {
    const char *key; /* "KIND" or "KIND.variant", with a kind of docs/alerts.md */
    const char *title;
    const char *digest;       /* the title of {count} such alerts; NULL if they make no digest */
    const char *array_digest; /* the digest's title for the tasks of one array, or NULL */
    AlertSentence message[MAX_ALERT_SENTENCES];
} AlertWording;

/* The last row has no key. */
extern const AlertWording alert_wordings[];

/* Returns the row with that key, or the last row if the key is unknown. */
const AlertWording *alert_wording_find(const char *key);

/* Returns one printable line. */
char *alert_title(const Locale *locale, const Alert *alert);

/* Returns printable paragraphs, a line each. */
char *alert_message(const Locale *locale, const Alert *alert);

json_t *alert_to_json(const Locale *locale, const Alert *alert);
