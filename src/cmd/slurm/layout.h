/* layout.h - Slurm's three ways of choosing columns, and printing rows by them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *heading; /* NULL ends the table */
    int field;           /* for the command's CellReader */
    char letter;         /* in a "%.8j" format */
    const char *name;    /* in a list of fields; NULL: the heading */
    int width;           /* in sacct's style; negative is flush left */
} Column;

/* Returns a row's value for a column, or NULL for a blank. */
typedef char *CellReader(const void *row, int field);

typedef struct {
    const Column *column;
    int width; /* 0: as wide as the value */
    bool flush_right;
    char *suffix;
} Slot;

typedef struct {
    const Column *columns;
    CellReader *read;
    bool no_heading;
    const char *delimiter; /* sacct's style only: parsable output */
    bool trailing_delimiter;

    char *prefix;
    GArray *slots;
    bool is_ruled; /* sacct's style: a rule under the headings, and "+" where a value is cut */
} Layout;

/* Each fills in a layout that has its `columns`, and reports a column that does not exist. */
bool layout_parse_percent(Layout *layout, const char *format); /* "%.18i %j" */
bool layout_parse_long(Layout *layout, const char *format);    /* "jobid:.10|,name" */
bool layout_parse_fields(Layout *layout, const char *format);  /* "JobID,JobName%30" */

/* NULL if no column has that letter. */
const Column *layout_column(const Layout *layout, char letter);

bool layout_shows(const Layout *layout, int field);

/* For --helpformat. */
void layout_list_fields(const Column *columns);

void layout_print_heading(const Layout *layout);
void layout_print_row(const Layout *layout, const void *row);

/* The line that layout_print_row prints; for a NULL row, the headings. */
GString *layout_format_row(const Layout *layout, const void *row);

void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)
