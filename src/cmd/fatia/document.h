/* document.h - a long report, told once for both a terminal and a page of HTML. */
#pragma once

#include "client/output.h"
#include "cmd/fatia/table.h"

typedef struct {
    Output out;
    GString *html; /* NULL: it is printed */
    Table *table;
    const char *const *headings;
} Document;

typedef void DocumentPrinter(Document *document);

/* Prints the report, as JSON or through `tell`, and writes the page if `html_path` is not NULL. */
bool document_publish(const json_t *report, const char *title, DocumentPrinter *tell, bool as_json,
                      const char *html_path, GError **error);

void document_heading(Document *document, const char *text);
void document_print(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* As in table.h. The headings must last until the table ends. */
void document_table(Document *document, const char *const *headings);
void document_row(Document *document, const char *const *cells);
void document_end_table(Document *document);

/* Words for an object's member; "-" for null. */
const char *document_count(Document *document, const json_t *object, const char *key);
const char *document_seconds(Document *document, const json_t *object, const char *key);
const char *document_percent(Document *document, const json_t *object, const char *key);

/* A date of the log, or for one on no calendar its day. */
const char *document_date(Document *document, Instant time, bool with_clock);

/* What the report says of the rows that were read and skipped. */
void document_print_input_summary(Document *document);
