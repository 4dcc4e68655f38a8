/* repair.c - rows with too many cells, which sacct writes when a job's name has the delimiter. */
#include "joblog/row.h"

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

/* A guess must pass stricter checks than a row that was whole. */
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

/* Whether two readings of a row agree on everything that is used, apart from the title. */
static bool row_agrees(const Row *a, const Row *b)
{
    const Run *x = &a->run;
    const Run *y = &b->run;
    bool agrees = a->kind == b->kind && x->submit == y->submit && x->start == y->start &&
                  x->end == y->end && x->length == y->length && x->limit == y->limit &&
                  x->cpus == y->cpus && x->gpus == y->gpus && x->memory == y->memory &&
                  x->state == y->state;
    for (ColumnKind kind = COLUMN_ID; a->kind == ROW_RUN && kind <= COLUMN_CLUSTER; kind++)
        agrees &= g_strcmp0(a->text[kind], b->text[kind]) == 0;
    return agrees;
}

static void try_reading(Repair *repair)
{
    Row row;
    row_read_cells(repair->reader, repair->joined, repair->reader->layout->names->len, &row);
    repair->is_ambiguous |= ++repair->tried > MAX_READINGS;
    if (!makes_sense(&row))
        return;
    if (repair->sensible++ == 0)
        *repair->best = row;
    else
        repair->is_ambiguous |= !row_agrees(repair->best, &row);
}

/* Tries each way of dividing the cells from `first` on among the columns from `column` on. */
static void assign_cells(Repair *repair, guint column, guint first)
{
    const TableLayout *layout = repair->reader->layout;
    guint spare = repair->cells->len - first - (layout->names->len - column);
    if (column == layout->names->len) {
        if (spare == 0)
            try_reading(repair);
        else
            repair->is_ambiguous |= ++repair->tried > MAX_READINGS;
        return;
    }
    const char *delimiter = layout->delimiter ? layout->delimiter : " ";
    bool is_elastic = column_is_elastic(layout->columns[column].kind, delimiter);
    char *text = repair->cells->pdata[first];
    for (guint more = 0; more <= (is_elastic ? spare : 0) && !repair->is_ambiguous; more++) {
        if (more > 0) {
            text = g_strconcat(text, delimiter, repair->cells->pdata[first + more], NULL);
            g_ptr_array_add(repair->texts, text);
        }
        repair->joined[column] = text;
        assign_cells(repair, column + 1, first + more + 1);
    }
}

bool row_repair(const RowReader *reader, const GPtrArray *cells, GPtrArray *texts, Row *row)
{
    enum { MAX_SPARE_CELLS = 64, MAX_ROW_BYTES = 64 << 10 }; /* each reading may copy all of it */
    size_t length = 0;
    for (guint i = 0; i < cells->len; i++)
        length += strlen(cells->pdata[i]);
    g_autofree char **joined = g_new(char *, reader->layout->names->len);
    Repair repair = {reader, .cells = cells, .texts = texts, .joined = joined, .best = row};
    if (cells->len - reader->layout->names->len <= MAX_SPARE_CELLS && length <= MAX_ROW_BYTES)
        assign_cells(&repair, 0, 0);
    return repair.sensible > 0 && !repair.is_ambiguous;
}
