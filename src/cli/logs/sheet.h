/* sheet.h - a long report, told once for both a terminal and a page of HTML. */
#pragma once

#include "cli/page.h"
#include "cli/table.h"

typedef struct {
    Page page;
    GString *html; /* NULL: it is printed */
    Table *table;
    const char *const *headings;
} Sheet;

typedef void SheetTeller(Sheet *sheet);

/* Prints the report, as JSON or through `tell`, and writes the page if `html_path` is not NULL. */
bool sheet_publish(const json_t *report, const char *title, SheetTeller *tell, bool as_json,
                   const char *html_path, GError **error);

void sheet_heading(Sheet *sheet, const char *text);
void sheet_say(Sheet *sheet, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* As in table.h. The headings must last until the table ends. */
void sheet_table(Sheet *sheet, const char *const *headings);
void sheet_row(Sheet *sheet, const char *const *cells);
void sheet_end_table(Sheet *sheet);

/* Words for an object's member; "-" for null. */
const char *sheet_count(Sheet *sheet, const json_t *object, const char *key);
const char *sheet_seconds(Sheet *sheet, const json_t *object, const char *key);
const char *sheet_percent(Sheet *sheet, const json_t *object, const char *key);

/* A date of the log, or for one on no calendar its day. */
const char *sheet_date(Sheet *sheet, Instant time, bool with_clock);

/* What the report says of the rows that were read and skipped. */
void sheet_tell_reading(Sheet *sheet);
