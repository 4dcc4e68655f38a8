/* document.h - a long report, written once for both a terminal and a page of HTML. */
#pragma once

#include "client/output.h"
#include "cmd/fatia/json_table.h"

typedef struct {
    Output out;
    FILE *html; /* NULL when the report is printed as text */
} Document;

typedef void DocumentPrinter(Document *document);

/* Prints the report, as JSON or through `print`, and writes the page if `html_path` is not NULL. */
bool document_publish(const json_t *report, const char *title, DocumentPrinter *print, bool as_json,
                      const char *html_path, GError **error);

void document_heading(Document *document, const char *text);
void document_print(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes a table of the first `max_rows` objects of `rows`. */
void document_table(Document *document, const JsonColumn *columns, const json_t *rows,
                    size_t max_rows);

/* Starts a table that the caller fills and finishes. */
Table *document_create_table(Document *document, const char *const *headings);

/* Returns a user's text in a form that is safe inside HTML. */
const char *document_escape(Document *document, const char *text);

/* These apply as_count, as_duration and as_percent to a member of an object. */
const char *document_count(Document *document, const json_t *object, const char *key);
const char *document_seconds(Document *document, const json_t *object, const char *key);
const char *document_percent(Document *document, const json_t *object, const char *key);

/* Returns the date of a time in the log, or the number of its day if the log has no dates. */
const char *document_date(Output *out, Instant time, bool with_clock);

/* What the report says of the rows that were read and skipped. */
void document_print_input_summary(Document *document);
