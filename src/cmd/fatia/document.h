/* document.h - a long report, written once for both a terminal and an HTML page. */
#pragma once

#include "cmd/fatia/commands.h"

typedef struct {
    Output out;
    FILE *html; /* NULL when the report is printed as text */
} Document;

typedef void DocumentPrinter(Document *doc);

/* Prints the report, as JSON or through `print`. With --html, it also writes it as a page. */
bool document_publish(const json_t *report, const Invocation *invocation, const char *title,
                      DocumentPrinter *print, GError **error);

void document_heading(Document *doc, const char *text);
void document_print(Document *doc, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes a template of text/sentence.h as a paragraph. */
#define document_fill(doc, values, template)                                                       \
    document_print(doc, "%s", output_fill(&(doc)->out, values, template))

/* Writes a table of the first `max_rows` objects of `rows`. */
void document_table(Document *doc, const JsonColumn *columns, const json_t *rows, size_t max_rows);

/* Starts a table that the caller fills and finishes. */
Table *document_create_table(Document *doc, const char *const *headings);

/* Returns a user's text in a form that is safe inside HTML. */
const char *document_escape(Document *doc, const char *text);

/* Returns the date of a time in the log, or the number of its day if the log has no dates. */
const char *document_date(Output *out, Instant time, bool with_clock);

/* Writes how many rows of the log were read and skipped, and why. */
void document_print_input_summary(Document *doc);

typedef enum { UNIT_COUNT, UNIT_SECONDS, UNIT_FRACTION } Unit;

/* A list has at most three series, and ends with one that has no name. */
typedef struct {
    const char *name;
    const json_t *data; /* for bars, a list of objects; for a line, a curve */
    const char *key;    /* for bars */
} Series;

/* Draws, in HTML only, a group of bars for each of the first `max_groups` objects, labelled with
 * its "name". */
void chart_bars(Document *doc, const char *title, Unit unit, size_t max_groups,
                const Series *series);

/* Draws, in HTML only, each curve as a line over time. */
void chart_lines(Document *doc, const char *title, const Series *series);
