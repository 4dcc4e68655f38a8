/* layout.h - how a table is laid out: its header, its columns, and what separates them. */
#pragma once

#include "joblog/columns.h"
#include "joblog/lines.h"

typedef struct {
    GPtrArray *names;             /* of the columns */
    LogColumn *columns;           /* one for each name */
    int index[COLUMN_KIND_COUNT]; /* of the first column of each kind; or -1 */
    char *delimiter;              /* NULL: runs of blanks, or `ends` */
    GArray *ends;           /* guint: where each column of sacct's fixed widths ends; or NULL */
    bool ends_in_delimiter; /* as under sacct -p */
} TableLayout;

/* Consumes the lines before the first row. `columns` and `delimiter` are the user's, or NULL. */
bool table_layout_find(TableLayout *layout, Lines *lines, char *const *columns,
                       const char *delimiter, GError **error);

/* Splits a line in place, and ignores quotes. */
void table_layout_split(const TableLayout *layout, char *line, GPtrArray *cells);

/* Splits text by the rules of CSV, into cells that the array must free. False if its quotes do not
 * follow them. */
bool table_layout_unquote(const TableLayout *layout, const char *text, GPtrArray *cells);

/* Returns the cells of a line: by the rules of CSV if it follows them, or else ignoring quotes. */
GPtrArray *table_layout_cells(const TableLayout *layout, const char *line);

/* Whether a line is a row of dashes, has only empty cells, or is a comment. */
bool table_layout_is_filler(const TableLayout *layout, const char *line);

void table_layout_clear(TableLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableLayout, table_layout_clear)
