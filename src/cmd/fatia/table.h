/* table.h - columns for people, each as wide as it needs to be. */
#pragma once

#include <libsmartcols/libsmartcols.h>

/* A heading that begins with ">" is for a column flush right. The list ends with NULL. */
typedef struct libscols_table Table;
Table *table_create(const char *const *headings);
void table_add(Table *table, const char *const *cells);

/* Prints the table and frees it. */
void table_finish(Table *table);

/* Likewise, but says `if_empty` instead of a table without rows. */
void table_finish_or(Table *table, const char *if_empty);
