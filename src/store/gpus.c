#include "store/gpus.h"

#include "store/sql.h"

static const Field known_gpu_fields[] = {
    NAMED_FIELD(Gpu, uuid, "uuid"),
    NAMED_FIELD(Gpu, model, "model"),
    NAMED_FIELD(Gpu, type, "type"),
    NAMED_FIELD(Gpu, index, "index"),
    {0},
};

void store_read_known_gpus(Store *store, Machine *known)
{
    QUERY list = {"SELECT COLUMNS FROM known_gpus", known_gpu_fields};
    Statement rows = BIND(store, &list);
    while (known->size.gpus < MAX_GPUS && sql_next(rows))
        sql_read_row(rows, &known->gpus[known->size.gpus++]);
    sql_finish(rows, sql_commit_error(store));
}

void store_set_known_gpus(Store *store, const Machine *machine)
{
    QUERY drop = {"DELETE FROM known_gpus"};
    QUERY add = {"INSERT INTO known_gpus" VALUES, known_gpu_fields};
    sql_write(BIND(store, &drop));
    for (int i = 0; i < machine->size.gpus; i++)
        sql_write(BIND(store, &add, RECORD(&machine->gpus[i])));
}

void store_set_withholding(Store *store, const Withholding *withholding)
{
    QUERY set = {"REPLACE INTO pauses (is_partition, COLUMNS) VALUES (0, PLACEHOLDERS)",
                 withholding_fields};
    if (withholding->cause == CAUSE_NONE)
        store_set_drain(store, &(Drain){DRAIN_GPU, withholding->name});
    else
        sql_write(BIND(store, &set, RECORD(withholding)));
}

GPtrArray *store_withholdings(Store *store, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM pauses WHERE cause > 0", withholding_fields};
    return sql_read_all(BIND(store, &list), sizeof(Withholding),
                        (GDestroyNotify)withholding_destroy, error);
}
