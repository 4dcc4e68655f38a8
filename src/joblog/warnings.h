/* warnings.h - what a narrow column or a spreadsheet may have done to a row that could be read. */
#pragma once

#include "joblog/row.h"

void row_add_warnings(Log *log, const TableLayout *layout, const Row *row);
