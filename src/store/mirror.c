#include "store/mirror.h"

#include "base/error.h"
#include "store/sql.h"

#include <inttypes.h>

char *store_note(Store *store, const char *name)
{
    sqlite3_bind_text(store->prepared[NOTE], 1, name, -1, SQLITE_STATIC);
    g_autofree KeyValue *note = sql_read_first(store, NOTE, sizeof(KeyValue));
    g_free(note ? note->subject : NULL);
    return note ? note->text : NULL;
}

void store_set_note(Store *store, const char *name, const char *text)
{
    sql_write_record(store, SET_NOTE, 1, &(KeyValue){(char *)name, (char *)text});
}

bool store_switch_engine(Store *store, bool to_mirror, GError **error)
{
    g_autofree char *mark = store_note(store, NOTE_IS_MIRROR);
    if (to_mirror == (mark != NULL))
        return true;
    int64_t active = to_mirror ? sql_read_number(store, COUNT_ACTIVE) : 0;
    if (active > 0)
        return fail(error, ERROR_FAILED,
                    "%" PRId64 " of this server's own jobs still wait or run; go back to 'engine: "
                    "local' until they have ended, or cancel them there",
                    active);
    for (Statement statement = DROP_ACTIVE; statement <= DROP_NOTES; statement++)
        sql_write(store, store->prepared[statement]);
    if (to_mirror)
        store_set_note(store, NOTE_IS_MIRROR, "yes");
    store->next_id = 1;
    return store_commit_without_engine(store, error);
}

Instant store_last_end(Store *store)
{
    return sql_read_number(store, LAST_END);
}

Job *store_find_run(Store *store, int64_t id, Instant submit_time)
{
    sql_with_numbers(store, FIND_RUN, id, submit_time);
    return sql_read_first(store, FIND_RUN, sizeof(Job));
}

void store_supersede(Store *store, int64_t id)
{
    sql_write(store, sql_with_number(store, SUPERSEDE, id));
}

void store_drop_usage(Store *store)
{
    sql_write(store, store->prepared[DROP_USAGE]);
    sql_write(store, store->prepared[DROP_BALANCES]);
}

Decisions *store_decisions_for_slurm(Store *store, GError **error)
{
    g_autoptr(Decisions) decisions = store_decisions(store, error);
    return decisions && sql_read_into(store, FORMER_QUOTA_USE, sizeof(UserHours),
                                      decisions->top_ups, error)
               ? g_steal_pointer(&decisions)
               : NULL;
}
