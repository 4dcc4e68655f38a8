/* storage.h - how much of an account's storage is in use. The filesystem enforces its size. */
#pragma once

#include "client/output.h"

/* Adds "used_bytes", "is_complete" and "error" to an object with a "path", looking at no more than
 * `most_files`. */
void storage_measure(json_t *storage, int64_t most_files);

/* "1.2T of 20T used (6%)". */
const char *storage_describe(Output *out, const json_t *storage);
