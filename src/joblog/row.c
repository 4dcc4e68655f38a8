#include "joblog/row.h"

#include "base/idset.h"
#include "joblog/row_parts.h"

#include <string.h>

void row_reader_init(RowReader *reader, const TableLayout *layout, GTimeZone *zone, DateOrder order)
{
    *reader = (RowReader){layout, zone, order};
    for (ColumnKind kind = 0; kind < COLUMN_KIND_COUNT; kind++)
        reader->place[kind] = -1;
    for (guint i = layout->columns->len; i-- > 0;)
        reader->place[g_array_index(layout->columns, LogColumn, i).kind] = (int)i;
}

static bool reject(Row *row, const char *flaw)
{
    row->kind = ROW_BAD;
    row->flaw = flaw;
    return false;
}

/* "7", "7_2", "7_[2-9%4]", "7+1", and any of those with ".STEP". Other ids are taken as they are.
 */
static bool read_id(Row *row)
{
    ColumnKind kind = row->text[COLUMN_ID] ? COLUMN_ID : COLUMN_RAW_ID;
    const char *id = row->text[COLUMN_ID] = row->text[kind];
    if (!id)
        return true;
    if (!*id || strchr(id, ' ') || strstr(id, "E+")) /* a spreadsheet has rounded it */
        return reject_cell(row, kind);
    const char *after = id + strspn(id, G_CSET_DIGITS "_+");
    if (after > id && (*after == '.' || *after == ','))
        row->kind = ROW_STEP;
    g_autofree char *tasks = *after == '[' ? run_task_set(id) : NULL;
    row->run.count = tasks ? idset_count(tasks) : 1;
    return true;
}

static bool read_state(Row *row)
{
    static const struct {
        const char *start;
        JobState state;
    } words[] = {
        {"PEND", JOB_PENDING},         {"QUEUED", JOB_PENDING},    {"WAIT", JOB_PENDING},
        {"RUN", JOB_RUNNING},          {"SUSP", JOB_RUNNING},      {"COMPLETING", JOB_RUNNING},
        {"CANCEL", JOB_CANCELLED},     {"KILL", JOB_CANCELLED},    {"REVOKED", JOB_CANCELLED},
        {"TIME", JOB_TIMEOUT},         {"NODE_F", JOB_NODE_FAIL},  {"BOOT_F", JOB_NODE_FAIL},
        {"OUT_OF", JOB_OUT_OF_MEMORY}, {"REQUEUE", JOB_REQUEUED},  {"PREEMPT", JOB_REQUEUED},
        {"RESIZ", JOB_REQUEUED},       {"DEADLINE", JOB_DEADLINE}, {"FAIL", JOB_FAILED},
    };
    const char *text = cell(row, COLUMN_STATE);
    row->run.state = JOB_COMPLETED;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strncasecmp(text, words[i].start, strlen(words[i].start)) == 0)
            row->run.state = words[i].state;
    return !strchr(text, ':') || reject_cell(row, COLUMN_STATE);
}

static bool read_moment(const RowReader *reader, Row *row, ColumnKind kind, Seconds earliest,
                        Seconds *moment)
{
    TimestampResult verdict =
        timestamp_parse(cell(row, kind), reader->zone, reader->order, earliest, moment);
    if (verdict == TIMESTAMP_READ)
        return true;
    reject_cell(row, kind);
    row->kind = verdict == TIMESTAMP_AMBIGUOUS ? ROW_AMBIGUOUS_DATE : ROW_BAD;
    return false;
}

static bool read_length(const RowReader *reader, Row *row, ColumnKind kind, Seconds *length)
{
    return length_parse(cell(row, kind), unit_of(reader, kind, 1), length) ||
           reject_cell(row, kind);
}

static Seconds sum_if_known(Seconds a, Seconds b)
{
    return a == NOT_KNOWN || b == NOT_KNOWN ? NOT_KNOWN : a + b;
}

static bool read_times(const RowReader *reader, Row *row)
{
    Run *run = &row->run;
    Seconds wait = 0;
    if (!read_length(reader, row, COLUMN_WAIT, &wait) ||
        !read_length(reader, row, COLUMN_LENGTH, &run->length) ||
        !read_length(reader, row, COLUMN_LIMIT, &run->limit) ||
        !read_moment(reader, row, COLUMN_SUBMIT, NOT_KNOWN, &run->submit) ||
        !read_moment(reader, row, COLUMN_START, run->submit, &run->start) ||
        !read_moment(reader, row, COLUMN_END,
                     MAX(run->start, sum_if_known(run->start, run->length)), &run->end))
        return false;
    /* An hour that is unaccounted for may be the one that the clocks repeat. */
    if (run->end != NOT_KNOWN && sum_if_known(run->start, run->length) == run->end - 3600)
        read_moment(reader, row, COLUMN_START, run->end - run->length, &run->start);
    run->limit = run->limit > 0 ? run->limit : NOT_KNOWN;
    row->has_bare_limit =
        !unit_of(reader, COLUMN_LIMIT, 0) && decimal_parse(cell(row, COLUMN_LIMIT), &(double){0});

    if (row->text[COLUMN_SUBMIT] && run->submit == NOT_KNOWN && run->start == NOT_KNOWN &&
        run->end == NOT_KNOWN)
        return reject(row, "it has no submit time");

    /* A database writes 0 for a time that has not come. */
    if (run->submit > 0) {
        run->start = run->start == 0 ? NOT_KNOWN : run->start;
        run->end = run->end == 0 ? NOT_KNOWN : run->end;
    }
    if (!row->text[COLUMN_START] && row->text[COLUMN_WAIT])
        run->start = sum_if_known(run->submit, wait);
    else if (!row->text[COLUMN_START] && run->length > 0)
        run->start = sum_if_known(run->end, -run->length);
    if (!row->text[COLUMN_END] && run->state >= JOB_COMPLETED)
        run->end = sum_if_known(run->start, run->length);
    return true;
}

/* From start to end includes any time suspended, and a spreadsheet drops the seconds of both. But a
 * length that is not in H:M:S may be in any unit. */
static Seconds choose_length(const Row *row)
{
    const Run *run = &row->run;
    const char *text = cell(row, COLUMN_LENGTH);
    Seconds span = run->end - run->start;
    bool is_clock = strchr(text, ':') != strrchr(text, ':');
    return span >= 0 && run->length >= (is_clock ? 0 : MAX(span - 60, 0)) &&
                   run->length <= span + 60
               ? run->length
               : span;
}

/* sacct gives a waiting job its expected start, and one that was cancelled as it waited the time of
 * that as both start and end. */
static bool settle_times(Row *row)
{
    Run *run = &row->run;
    bool has_start_column = row->text[COLUMN_START] || row->text[COLUMN_WAIT];
    bool had_no_node = g_str_has_prefix(cell(row, COLUMN_NODE_LIST), "None ");
    bool was_withdrawn =
        (run->state == JOB_CANCELLED || run->state == JOB_DEADLINE) &&
        !row->text[COLUMN_NODE_LIST] &&
        (run->start == NOT_KNOWN ? run->length == 0 : run->start == run->end && run->length <= 0);
    if (run->state == JOB_PENDING || had_no_node || was_withdrawn ||
        (has_start_column && run->start == NOT_KNOWN)) {
        run->start = run->length = NOT_KNOWN;
        run->end = run->state == JOB_PENDING ? NOT_KNOWN : run->end;
        if (run->state == JOB_COMPLETED)
            run->state = run->end == NOT_KNOWN ? JOB_PENDING : JOB_CANCELLED;
        return true;
    }
    if (run_has_wait(run) && run->start < run->submit)
        return reject(row, "it starts before it was submitted");
    if (run->start != NOT_KNOWN && run->end != NOT_KNOWN && run->state != JOB_RUNNING)
        run->length = choose_length(row);
    if (row->text[COLUMN_END] && run->end == NOT_KNOWN)
        run->state = JOB_RUNNING;
    run->end = run->state == JOB_RUNNING ? NOT_KNOWN : run->end;
    return run->length == NOT_KNOWN || run->length >= 0 || reject(row, "it ends before it starts");
}

/* Where semicolons part the cells, a point often parts thousands. */
static bool check_points(const RowReader *reader, Row *row)
{
    if (g_strcmp0(reader->layout->delimiter, ";") != 0)
        return true;
    for (ColumnKind kind = COLUMN_SUBMIT; kind <= COLUMN_GPUS; kind++) {
        const char *text = cell(row, kind);
        size_t whole = strspn(text, G_CSET_DIGITS);
        if (whole >= 1 && whole <= 3 && *text != '0' && text[whole] == '.' &&
            strspn(text + whole + 1, G_CSET_DIGITS) == 3 && !text[whole + 4])
            return reject(row, "a number like 1.500 could be a fraction or thousands; save it "
                               "without separators");
    }
    return true;
}

void row_read_cells(const RowReader *reader, char **cells, guint count, Row *row)
{
    *row = (Row){.run.count = 1};
    for (ColumnKind kind = COLUMN_FOLDER; kind < COLUMN_KIND_COUNT; kind++) {
        int place = reader->place[kind];
        row->text[kind] = place < 0 ? NULL : place < (int)count ? g_strstrip(cells[place]) : "";
    }
    if (read_id(row) && row->kind == ROW_RUN && check_points(reader, row) && read_state(row) &&
        read_times(reader, row) && row_read_size(reader, row))
        settle_times(row);
}

bool row_agrees(const Row *a, const Row *b)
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
