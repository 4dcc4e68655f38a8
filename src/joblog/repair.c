#include "joblog/repair.h"

#include <string.h>

enum { MAX_READINGS = 500 };

typedef struct {
    const RowReader *reader;
    const GPtrArray *cells;
    GPtrArray *texts;
    char **joined; /* one for each column */
    Row *best;
    int tried, sensible;
    bool is_ambiguous;
} Repair;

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

static void judge(Repair *repair)
{
    Row row;
    row_read_cells(repair->reader, repair->joined, repair->reader->layout->columns->len, &row);
    repair->is_ambiguous |= ++repair->tried > MAX_READINGS;
    if (!makes_sense(&row))
        return;
    if (repair->sensible++ == 0)
        *repair->best = row;
    else
        repair->is_ambiguous |= !row_agrees(repair->best, &row);
}

/* Gives the columns from `column` on the cells from `first` on. */
static void share_out(Repair *repair, guint column, guint first)
{
    const TableLayout *layout = repair->reader->layout;
    guint spare = repair->cells->len - first - (layout->columns->len - column);
    if (column == layout->columns->len) {
        if (spare == 0)
            judge(repair);
        else
            repair->is_ambiguous |= ++repair->tried > MAX_READINGS;
        return;
    }
    const char *delimiter = layout->delimiter ? layout->delimiter : " ";
    bool is_elastic =
        column_is_elastic(g_array_index(layout->columns, LogColumn, column).kind, delimiter);
    char *text = repair->cells->pdata[first];
    for (guint more = 0; more <= (is_elastic ? spare : 0) && !repair->is_ambiguous; more++) {
        if (more > 0)
            g_ptr_array_add(
                repair->texts,
                text = g_strconcat(text, delimiter, repair->cells->pdata[first + more], NULL));
        repair->joined[column] = text;
        share_out(repair, column + 1, first + more + 1);
    }
}

bool row_repair(const RowReader *reader, const GPtrArray *cells, GPtrArray *texts, Row *row)
{
    enum { MAX_SPARE_CELLS = 64, MAX_ROW_BYTES = 64 << 10 }; /* each reading may copy all of it */
    size_t length = 0;
    for (guint i = 0; i < cells->len; i++)
        length += strlen(cells->pdata[i]);
    g_autofree char **joined = g_new(char *, reader->layout->columns->len);
    Repair repair = {reader, cells, texts, joined, row};
    if (cells->len - reader->layout->columns->len <= MAX_SPARE_CELLS && length <= MAX_ROW_BYTES)
        share_out(&repair, 0, 0);
    return repair.sensible > 0 && !repair.is_ambiguous;
}
