/* report_csv.h - a report's rows for a spreadsheet. */
#pragma once

#include "base/table.h"
#include "model/report_row.h"

/* Writes the headings. `by` names the first column, such as "job" or "user". */
Table *report_csv_create(FILE *file, const char *by);

/* The row of a report by job must have a start time. */
void report_csv_add(Table *table, const ReportRow *row, GTimeZone *zone);
