#include "store/notes.h"

#include "store/sql.h"

QUERY find = {"SELECT text FROM notes WHERE subject = ?"};
QUERY set = {"REPLACE INTO notes (subject, text) VALUES (?, ?)"};

char *store_note(Store *store, const char *name)
{
    return sql_read_text(BIND(store, &find, TEXT(name)));
}

int64_t store_note_number(Store *store, const char *name)
{
    return sql_read_number(BIND(store, &find, TEXT(name)));
}

json_t *store_note_json(Store *store, const char *name)
{
    g_autofree char *text = store_note(store, name);
    return text ? json_loads(text, 0, NULL) : NULL;
}

void store_set_note(Store *store, const char *name, const char *text)
{
    sql_write(BIND(store, &set, TEXT(name), TEXT(text)));
}

void store_set_note_number(Store *store, const char *name, int64_t number)
{
    sql_write(BIND(store, &set, TEXT(name), NUMBER(number))); /* the column turns it into text */
}

void store_set_note_json(Store *store, const char *name, const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    store_set_note(store, name, text);
}
