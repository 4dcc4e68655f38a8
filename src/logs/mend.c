#include "logs/mend.h"

#include <string.h>

enum { MOST_READINGS = 500 };

typedef struct {
    const RowReader *reader;
    const GPtrArray *cells;
    GPtrArray *texts;
    char **joined; /* one for each column */
    Row *best;
    int tried, sensible;
    bool is_ambiguous;
} Mending;

/* More is asked of a guess than of a row that was whole. */
static bool makes_sense(const Row *row)
{
    const char *folder = row->text[COLUMN_FOLDER];
    const char *state = row->text[COLUMN_STATE];
    const char *id = row->text[COLUMN_ID];
    for (ColumnKind kind = COLUMN_UID; kind <= COLUMN_CLUSTER; kind++)
        if (row->text[kind] && strpbrk(row->text[kind], "/ ="))
            return false;
    return row->kind != ROW_BAD && (!id || g_ascii_isdigit(*id)) &&
           (row->kind != ROW_RUN ||
            ((!folder || !*folder || *folder == '/') && (!state || g_ascii_isupper(*state))));
}

static void judge(Mending *mending)
{
    Row row;
    row_read_cells(mending->reader, mending->joined, mending->reader->layout->columns->len, &row);
    mending->is_ambiguous |= ++mending->tried > MOST_READINGS;
    if (!makes_sense(&row))
        return;
    if (mending->sensible++ == 0)
        *mending->best = row;
    else
        mending->is_ambiguous |= !row_agrees(mending->best, &row);
}

/* Gives the columns from `column` on the cells from `first` on. */
static void share_out(Mending *mending, guint column, guint first)
{
    const TableLayout *layout = mending->reader->layout;
    guint spare = mending->cells->len - first - (layout->columns->len - column);
    if (column == layout->columns->len) {
        if (spare == 0)
            judge(mending);
        else
            mending->is_ambiguous |= ++mending->tried > MOST_READINGS;
        return;
    }
    const char *delimiter = layout->delimiter ? layout->delimiter : " ";
    bool is_elastic =
        column_is_elastic(g_array_index(layout->columns, Column, column).kind, delimiter);
    char *text = mending->cells->pdata[first];
    for (guint more = 0; more <= (is_elastic ? spare : 0) && !mending->is_ambiguous; more++) {
        if (more > 0)
            g_ptr_array_add(
                mending->texts,
                text = g_strconcat(text, delimiter, mending->cells->pdata[first + more], NULL));
        mending->joined[column] = text;
        share_out(mending, column + 1, first + more + 1);
    }
}

bool mend_row(const RowReader *reader, const GPtrArray *cells, GPtrArray *texts, Row *row)
{
    enum { MOST_SPARE_CELLS = 64, LONGEST_ROW = 64 << 10 }; /* each reading may copy all of it */
    size_t length = 0;
    for (guint i = 0; i < cells->len; i++)
        length += strlen(cells->pdata[i]);
    g_autofree char **joined = g_new(char *, reader->layout->columns->len);
    Mending mending = {reader, cells, texts, joined, row};
    if (cells->len - reader->layout->columns->len <= MOST_SPARE_CELLS && length <= LONGEST_ROW)
        share_out(&mending, 0, 0);
    return mending.sensible > 0 && !mending.is_ambiguous;
}
