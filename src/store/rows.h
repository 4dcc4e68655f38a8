/* rows.h - records (base/record.h) as rows: one column a field, in table order. */
#pragma once

#include "base/record.h"

#include <sqlite3.h>

/* "[a], [b_c]" and "?, ?". */
char *row_columns(const Field *fields);
char *row_placeholders(const Field *fields);

/* Binds the fields from parameter `first` on. The record must outlast the statement's next step. */
void row_bind(sqlite3_stmt *statement, int first, const Field *fields, const void *record);

/* Fills a zeroed `record` from the current row. */
void row_read(sqlite3_stmt *statement, const Field *fields, void *record);
