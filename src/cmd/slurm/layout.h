/* layout.h - Slurm's three ways of choosing columns, and printing rows by them. */
#pragma once

#include "client/slurm_commands.h"

typedef struct {
    const char *heading; /* NULL ends the table */
    int field;           /* for the command's CellReader */
    char letter;         /* in a "%.8j" format */
    const char *name;    /* in a list of fields; NULL: the heading */
    int width;           /* in sacct's style; negative is flush left */
    const char *key;     /* of its Cell; NULL: the heading */
    const char *text;    /* what is shown in a row that has no value */
    bool is_job_only;    /* sacct leaves it blank for a step */
} Column;

/* In a layout without a CellReader, a row is an array of cells that ends with a NULL key. A column
 * has no value if it has no cell. */
typedef struct {
    const char *key, *value;
} Cell;

/* Returns a row's value for a column, or NULL if it has none. */
typedef char *CellReader(const void *row, const Column *column);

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

/* Chooses columns by a format such as "%.18i %j". Prints an error for an unknown one. */
bool layout_parse_percent(Layout *layout, const char *format);

/* Chooses columns by a format such as "jobid:.10|,name". Prints an error for an unknown one. */
bool layout_parse_long(Layout *layout, const char *format);

/* Chooses columns by a format such as "JobID,JobName%30". Prints an error for an unknown one. */
bool layout_parse_fields(Layout *layout, const char *format);

/* Returns the column with that letter, or NULL. */
const Column *layout_column(const Layout *layout, char letter);

/* Returns the column that a name or an abbreviation means. Prints an error if there is none. */
const Column *layout_column_named(const Layout *layout, const char *name);

bool layout_shows(const Layout *layout, int field);

OptionReader option_list_fields;  /* of a Layout, for --helpformat; it exits */
OptionReader option_set_parsable; /* in a Layout */

/* Returns what a row shows in a column, or NULL for a blank. */
char *layout_read_cell(const Layout *layout, const Column *column, const void *row);

void layout_print_heading(const Layout *layout);
void layout_print_row(const Layout *layout, const void *row);

/* Returns the line that layout_print_row prints, or the headings if `row` is NULL. */
GString *layout_format_row(const Layout *layout, const void *row);

void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)
