#include "engine/slurm/notes.h"

#include <inttypes.h>

Instant note_instant(Store *store, const char *note)
{
    g_autofree char *text = store_note(store, note);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

void note_set_instant(Store *store, const char *note, Instant instant)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, instant);
    store_set_note(store, note, text);
}

json_t *note_json(Store *store, const char *note)
{
    g_autofree char *text = store_note(store, note);
    return text ? json_loads(text, 0, NULL) : NULL;
}

void note_set_json(Store *store, const char *note, const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    store_set_note(store, note, text);
}
