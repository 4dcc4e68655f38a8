/* repair.h - a row with too many cells, since sacct does not quote a delimiter in a job's name. */
#pragma once

#include "joblog/row.h"

/* Tries each way of giving the spare cells to columns of free text, and succeeds if all that make
 * sense agree. The row then borrows from `texts`, which must free them. */
bool row_repair(const RowReader *reader, const GPtrArray *cells, GPtrArray *texts, Row *row);
