#include "store/mirror.h"

#include "base/error.h"
#include "store/sql.h"

#include <inttypes.h>

bool store_switch_engine(Store *store, bool to_mirror, GError **error)
{
    QUERY count_active = {"SELECT count(*) FROM runs WHERE end_time = 0"};
    QUERY retire[] = {
        {"DELETE FROM runs WHERE end_time = 0"},
        {"UPDATE runs SET source = 'former ' || (SELECT max(key) FROM runs) WHERE source = "
         "'local'"},
        {"DELETE FROM forecasts"},
        {"DELETE FROM pauses"},
        {"DELETE FROM notes"},
    };
    g_autofree char *is_mirror = store_note(store, NOTE_IS_MIRROR);
    if (to_mirror == (is_mirror != NULL))
        return true;
    int64_t active = to_mirror ? sql_read_number(BIND(store, &count_active)) : 0;
    if (active > 0)
        return fail(error, ERROR_FAILED,
                    "%" PRId64 " of this server's own jobs still wait or run; go back to 'engine: "
                    "local' until they have ended, or cancel them there",
                    active);
    for (size_t i = 0; i < G_N_ELEMENTS(retire); i++)
        sql_write(BIND(store, &retire[i]));
    if (to_mirror)
        store_set_note(store, NOTE_IS_MIRROR, "yes");
    store->next_id = 1;
    return store_commit_without_engine(store, error);
}

Instant store_last_end(Store *store)
{
    QUERY last = {"SELECT max(end_time) FROM runs"};
    return sql_read_number(BIND(store, &last));
}

Job *store_find_run(Store *store, int64_t id, Instant submit_time)
{
    QUERY find = {"SELECT COLUMNS FROM runs WHERE source = 'local' AND id = ? AND submit_time = ?",
                  job_fields};
    return sql_read_first(BIND(store, &find, NUMBER(id), NUMBER(submit_time)), sizeof(Job));
}

void store_supersede(Store *store, int64_t id)
{
    QUERY mark = {
        "UPDATE runs SET superseded = 1 WHERE source = 'local' AND id = ?1 AND submit_time"
        " < (SELECT max(submit_time) FROM runs WHERE source = 'local' AND id = ?1)"};
    sql_write(BIND(store, &mark, NUMBER(id)));
}
