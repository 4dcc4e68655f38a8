/* table.h - rows and columns, written as aligned text, CSV, HTML or Markdown.
 *
 * A user's text stays text in every format: it cannot move a terminal's cursor, become a formula in
 * a spreadsheet, or become an element of a page. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct Table Table;
typedef struct TableFormat TableFormat;

/* These formats write each cell at once, so a table of any length needs no more memory. */
extern const TableFormat table_csv, table_html;

/* These formats align the columns, so they write nothing until the table is finished. */
extern const TableFormat table_text, table_markdown;

/* `headings` ends with NULL. A heading that begins with ">" aligns its column to the right. */
Table *table_create(const TableFormat *format, FILE *file, const char *const *headings);

/* Creates a table of aligned text for standard output; the arguments are its headings. */
#define TEXT_TABLE(...) table_create(&table_text, stdout, (const char *[]){__VA_ARGS__, NULL})

/* Adds a row that has one text for each column. NULL is an empty cell. */
void table_add(Table *table, const char *const *cells);
#define TABLE_ADD(table, ...) table_add(table, (const char *[]){__VA_ARGS__})

/* Adds the next cell. The row ends after its last column. NULL is an empty cell. */
void table_put(Table *table, const char *text);

/* Adds the next cell as a number, with at most `digits` significant digits. The cell is empty if
 * the number is not finite. */
void table_put_number(Table *table, double number, int digits);
void table_put_integer(Table *table, gint64 number);

/* Writes the rest of the table and frees it. The file stays open. */
void table_finish(Table *table);

/* Finishes a table of aligned text, which is replaced by `if_empty` if it has no rows. */
void table_finish_or(Table *table, const char *if_empty);
