/* report_csv.h - a report's rows for a spreadsheet. */
#pragma once

#include "model/report_row.h"

#include <stdio.h>

/* `by` is "job", "user" and so on. */
void report_csv_write_headings(FILE *out, const char *by);
void report_csv_write_row(FILE *out, const ReportRow *row, GTimeZone *zone);
