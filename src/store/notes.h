/* notes.h - single values that the daemon must remember, each under a name. */
#pragma once

#include "store/store.h"

#include <jansson.h>

/* A note that has not been set reads as NULL, or as 0. */
char *store_note(Store *store, const char *name);
int64_t store_note_number(Store *store, const char *name);
json_t *store_note_json(Store *store, const char *name);

void store_set_note(Store *store, const char *name, const char *text);
void store_set_note_number(Store *store, const char *name, int64_t number);
void store_set_note_json(Store *store, const char *name, const json_t *json);
