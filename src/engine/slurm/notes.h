/* notes.h - what the mirror keeps in the store beside the jobs. */
#pragma once

#include "store/mirror.h"

#include <jansson.h>

#define NOTE_CONFIG "setup"
#define NOTE_BASELINE "baseline"
#define NOTE_PRIVACY "privacy"
#define NOTE_CURSOR "cursor"   /* every run that ended before it has been taken in */
#define NOTE_FLOOR "floor"     /* none that ended before it is wanted */
#define NOTE_BEGAN "began"     /* of none that ended before it is anybody told */
#define NOTE_READ_AT "read_at" /* by Fatia's clock; the three above are by Slurm's */

/* Returns 0 if the note has not been set. */
Instant note_instant(Store *store, const char *note);
void note_set_instant(Store *store, const char *note, Instant instant);

/* Returns NULL if the note has not been set. */
json_t *note_json(Store *store, const char *note);
void note_set_json(Store *store, const char *note, const json_t *json);
