#include "store/gpus.h"

#include "store/rows.h"
#include "store/sql.h"

const Field known_gpu_fields[] = {
    NAMED_FIELD(Gpu, uuid, "uuid"),
    NAMED_FIELD(Gpu, model, "model"),
    NAMED_FIELD(Gpu, type, "type"),
    NAMED_FIELD(Gpu, index, "index"),
    {0},
};

void store_read_known_gpus(Store *store, Machine *known)
{
    sqlite3_stmt *query = store->prepared[KNOWN_GPUS];
    while (known->size.gpus < MAX_GPUS && sqlite3_step(query) == SQLITE_ROW)
        row_read(query, known_gpu_fields, &known->gpus[known->size.gpus++]);
    sql_finish_for_commit(store, query);
}

void store_set_known_gpus(Store *store, const Machine *machine)
{
    sql_write(store, store->prepared[DROP_KNOWN_GPUS]);
    for (int i = 0; i < machine->size.gpus; i++)
        sql_write_record(store, ADD_KNOWN_GPU, 1, &machine->gpus[i]);
}

void store_set_withholding(Store *store, const Withholding *withholding)
{
    if (withholding->cause == CAUSE_NONE)
        store_set_drain(store, &(Drain){DRAIN_GPU, withholding->name});
    else
        sql_write_record(store, SET_WITHHOLDING, 1, withholding);
}

GPtrArray *store_withholdings(Store *store, GError **error)
{
    return sql_read_all(store, WITHHOLDINGS, sizeof(Withholding),
                        (GDestroyNotify)withholding_destroy, error);
}
