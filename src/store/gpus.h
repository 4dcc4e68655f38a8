/* gpus.h - the GPUs that the machine is known to have, and those that are withheld. */
#pragma once

#include "model/gpus.h"
#include "store/store.h"

/* Adds the stored GPUs to `known`, with their UUID, model, type and index only. */
void store_read_known_gpus(Store *store, Machine *known);
void store_set_known_gpus(Store *store, const Machine *machine);

/* Withholds a GPU, which store_drains then lists too. CAUSE_NONE returns it to use. */
void store_set_withholding(Store *store, const Withholding *withholding);

/* Returns an array that owns its Withholdings, or NULL. */
GPtrArray *store_withholdings(Store *store, GError **error);
