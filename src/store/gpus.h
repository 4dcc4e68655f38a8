/* gpus.h - the GPUs that the machine is known to have, and those that are withheld. */
#pragma once

#include "model/gpus.h"
#include "store/store.h"

/* The first adds them to `known`, with their UUID, model, type and index only. */
void store_read_known_gpus(Store *store, Machine *known);
void store_set_known_gpus(Store *store, const Machine *machine);

/* It is a Drain too, and CAUSE_NONE lifts it. */
void store_set_withholding(Store *store, const Withholding *withholding);

/* Returns an array that owns its Withholdings, or NULL. */
GPtrArray *store_withholdings(Store *store, GError **error);
