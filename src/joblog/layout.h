/* layout.h - how a table is laid out: where its header is, its columns, and what parts them. */
#pragma once

#include "joblog/columns.h"
#include "joblog/lines.h"

typedef struct {
    GArray *columns;        /* Column */
    GPtrArray *names;       /* of those */
    char *delimiter;        /* NULL: runs of blanks, or `ends` */
    GArray *ends;           /* guint: where each column of sacct's fixed widths ends; or NULL */
    bool ends_in_delimiter; /* as under sacct -p */
} TableLayout;

/* Takes the lines up to the first row. `columns` and `delimiter` are the user's, or NULL. */
bool table_layout_find(TableLayout *layout, Lines *lines, char *const *columns,
                       const char *delimiter, GError **error);

/* Splits a line, which it changes, without regard to quotes. */
void table_layout_split(const TableLayout *layout, char *line, GPtrArray *cells);

/* Splits text by the rules of CSV, into cells that the array must free. False if its quotes do not
 * follow them. */
bool table_layout_unquote(const TableLayout *layout, const char *text, GPtrArray *cells);

/* Splits a line in the second way if it can, and else in the first. */
GPtrArray *table_layout_cells(const TableLayout *layout, const char *line);

/* Whether a line is a row of dashes, has only empty cells, or is a comment. */
bool table_layout_is_filler(const TableLayout *layout, const char *line);

void table_layout_clear(TableLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableLayout, table_layout_clear)
