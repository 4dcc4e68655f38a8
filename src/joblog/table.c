/* table.c - reading sacct's output and CSV files.
 *
 * Each line is split into cells, repaired if it has too many, read as a run, and added unless it
 * repeats one. What only the whole file shows, such as the unit of the limits, is decided last. */
#include "base/error.h"
#include "joblog/dedup.h"
#include "joblog/formats.h"
#include "joblog/row.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_LINES_IN_A_ROW = 20, TEN_YEARS = 3650 * 86400 };

typedef struct {
    Lines *lines;
    Log *log;
    const TableLayout *layout;
    RowReader reader;
    GPtrArray *cells; /* of the current row */
    GPtrArray *texts; /* It owns what the cells point into. */
    Dedup *dedup;
    Run previous;
    int64_t order_line; /* whose date decided the order; 0 if the user gave it */
    bool has_bare_limits;
} TableScan;

static guint column_count(const TableScan *scan)
{
    return scan->layout->names->len;
}

static bool has_column(const TableScan *scan, ColumnKind kind)
{
    return scan->layout->index[kind] >= 0;
}

static char *keep(const TableScan *scan, char *text)
{
    g_ptr_array_add(scan->texts, text);
    return text;
}

/* A quoted cell may go on over several lines. sacct quotes nothing, so a quote that does not make
 * a whole row is only part of a name. */
static bool split_quoted(TableScan *scan, const char *line)
{
    g_autoptr(GString) text = g_string_new(line);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (guint more = 0; more < MAX_LINES_IN_A_ROW; more++) {
        if (table_layout_unquote(scan->layout, text->str, cells)) {
            if (cells->len != column_count(scan) && (more > 0 || *scan->layout->delimiter == '|'))
                return false;
            g_ptr_array_set_size(scan->cells, 0);
            FOR_EACH(const char, cell, cells)
                g_ptr_array_add(scan->cells, keep(scan, g_strdup(cell)));
            for (; more > 0; more--)
                lines_next(scan->lines);
            return true;
        }
        const char *next = lines_peek(scan->lines, more);
        if (!next || g_strcmp0(scan->layout->delimiter, "|") == 0)
            return false;
        g_string_append_printf(text, "\n%s", next);
    }
    return false;
}

/* A name with a line break leaves two lines that are each too short. */
static void split_plain(TableScan *scan, const char *line)
{
    const TableLayout *layout = scan->layout;
    table_layout_split(layout, keep(scan, g_strdup(line)), scan->cells);
    guint count = scan->cells->len;
    bool may_continue = layout->delimiter && count > 0 && count < column_count(scan) &&
                        column_is_elastic(layout->columns[count - 1].kind, "");
    const char *next = may_continue ? lines_peek(scan->lines, 0) : NULL;
    if (!next)
        return;
    table_layout_split(layout, keep(scan, g_strconcat(line, "\n", next, NULL)), scan->cells);
    if (scan->cells->len == column_count(scan))
        lines_next(scan->lines);
    else
        table_layout_split(layout, keep(scan, g_strdup(line)), scan->cells);
}

static bool lacks_essentials(const TableScan *scan)
{
    for (ColumnKind kind = COLUMN_RAW_ID; kind < COLUMN_KIND_COUNT; kind++)
        if (scan->layout->index[kind] >= (int)scan->cells->len && kind != COLUMN_PARTITION &&
            kind != COLUMN_QOS)
            return true;
    return false;
}

static void read_row(TableScan *scan, Row *row)
{
    GPtrArray *cells = scan->cells;
    guint columns = column_count(scan);
    guint filled = cells->len;
    while (filled > columns && !*(char *)cells->pdata[filled - 1])
        filled--;
    if (cells->len > columns && row_repair(&scan->reader, cells, scan->texts, row)) {
        scan->log->recovered += row->kind == ROW_RUN && filled > columns;
        return;
    }
    row_read_cells(&scan->reader, (char **)cells->pdata, cells->len, row);
    /* Empty cells at the end are only padding, unless some text could have pushed them there. */
    bool may_be_shifted = filled > columns;
    for (guint i = 0; cells->len > columns && i < columns; i++)
        may_be_shifted |= column_is_elastic(scan->layout->columns[i].kind, "");
    if (may_be_shifted)
        *row =
            (Row){ROW_BAD, .flaw = "it has too many cells, and which belong together is not clear"};
    else if (row->kind != ROW_STEP && cells->len < columns && lacks_essentials(scan))
        *row = (Row){ROW_BAD, .flaw = "it has too few cells"};
}

static bool is_header(const TableScan *scan)
{
    guint same = 0;
    for (guint i = 0; i < MIN(scan->cells->len, column_count(scan)); i++) {
        const char *cell = scan->cells->pdata[i];
        same += *cell &&
                g_ascii_strcasecmp(cell + strspn(cell, " "), scan->layout->names->pdata[i]) == 0;
    }
    return same > column_count(scan) / 2;
}

static Name name_in(TableScan *scan, const Row *row, ColumnKind kind, ColumnKind fallback)
{
    const char *text = row->text[kind] && *row->text[kind] ? row->text[kind] : row->text[fallback];
    return text && !cell_is_blank(text) ? log_intern(scan->log, text) : 0;
}

/* A spreadsheet turns the step "12.0" into "12", and a narrow column turns "12.batch" into "12+".
 * Such a step still lacks the cells that sacct fills only for jobs. */
static bool is_mangled_step(const TableScan *scan, const Row *row)
{
    const Run *job = &scan->previous;
    const char *id = row->text[COLUMN_ID];
    if (!id || !job->id)
        return false;
    bool is_cut = g_str_has_suffix(id, "+");
    if (is_cut ? strncmp(id, job->id, strlen(id) - 1) != 0 : !g_str_equal(id, job->id))
        return false;
    return (job->user && g_strcmp0(row->text[COLUMN_USER], "") == 0) ||
           (job->partition && g_strcmp0(row->text[COLUMN_PARTITION], "") == 0) ||
           (job->limit > 0 && g_strcmp0(row->text[COLUMN_LIMIT], "") == 0);
}

static bool is_cut(const Row *row, ColumnKind kind)
{
    return row->text[kind] && g_str_has_suffix(row->text[kind], "+");
}

static void note_cuts(Log *log, const Row *row)
{
    if (is_cut(row, COLUMN_ID))
        log_note(log, "A narrow column has cut some ids short, so a range of array tasks may count "
                      "as one job; 'sacct -P' cuts nothing.");
    for (ColumnKind kind = COLUMN_UID; kind <= COLUMN_QOS; kind++)
        if (is_cut(row, kind))
            log_note(log, "Narrow columns have cut some names short, which may have merged them; "
                          "'sacct -P' cuts nothing.");
    if (is_cut(row, COLUMN_TRES))
        log_note(log, "A narrow column has cut AllocTRES short, so GPUs may be missing; 'sacct -P' "
                      "cuts nothing.");
}

static bool has_one_colon(const char *text)
{
    const char *colon = text ? strchr(text, ':') : NULL;
    return colon && !strchr(colon + 1, ':');
}

/* Notes what a narrow column or a spreadsheet may have done to a row that could be read. */
static void note_damage(Log *log, const TableLayout *layout, const Row *row)
{
    if (layout->ends)
        note_cuts(log, row);
    if (has_one_colon(row->text[COLUMN_SUBMIT]))
        log_note(log, "Its times have no seconds, so a wait may be off by up to a minute.");
    for (ColumnKind kind = COLUMN_WAIT; kind <= COLUMN_LIMIT; kind++)
        if (has_one_colon(row->text[kind]) && !strpbrk(row->text[kind], "- "))
            log_note(log, "A length like 4:00 is read as minutes and seconds, as in Slurm; for "
                          "hours, save it like 4:00:00.");
}

static void add_run(TableScan *scan, const Row *row, int64_t line)
{
    Log *log = scan->log;
    Run run = row->run;
    g_autofree char *number =
        row->text[COLUMN_ID] ? NULL : g_strdup_printf("%u", log->runs->len + 1);
    run.id = g_string_chunk_insert(log->texts, number ? number : row->text[COLUMN_ID]);
    run.title =
        row->text[COLUMN_TITLE] ? g_string_chunk_insert(log->texts, row->text[COLUMN_TITLE]) : NULL;
    run.user = name_in(scan, row, COLUMN_USER, COLUMN_UID);
    run.account = name_in(scan, row, COLUMN_ACCOUNT, COLUMN_GROUP);
    run.partition = name_in(scan, row, COLUMN_PARTITION, COLUMN_PARTITION);
    run.qos = name_in(scan, row, COLUMN_QOS, COLUMN_QOS);
    run.gpu_type = run.gpus ? log_intern(log, row->gpu_type) : 0;
    scan->has_bare_limits |= row->has_bare_limit;
    scan->previous = run;
    note_damage(log, scan->layout, row);
    dedup_add(scan->dedup, &run, row->text[COLUMN_CLUSTER], line);
}

static void skip_bad_cell(const TableScan *scan, const Row *row, int64_t line)
{
    const char *column = scan->layout->names->pdata[scan->layout->index[row->flawed]];
    g_autofree char *reason = g_strdup_printf("its %s cannot be read", column);
    log_skip(scan->log, line, reason, row->text[row->flawed]);
}

/* The first unambiguous date decides the order, and no other may contradict it. */
static bool learn_date_order(TableScan *scan, const GPtrArray *cells, int64_t line, GError **error)
{
    RowReader *reader = &scan->reader;
    if ((reader->order && !scan->order_line) || cells->len != column_count(scan))
        return true;
    for (ColumnKind kind = COLUMN_SUBMIT; kind <= COLUMN_END; kind++) {
        const char *date = has_column(scan, kind) ? cells->pdata[scan->layout->index[kind]] : "";
        DateOrder order = timestamp_order_of(date);
        if (order && reader->order && order != reader->order)
            return fail(error, ERROR_FAILED,
                        "line %" PRId64 ": '%.40s' has the %s first, unlike a date in line %" PRId64
                        "; save all dates like 2031-06-30 14:20:00, or give --date-order",
                        line, date, order == ORDER_DAY_FIRST ? "day" : "month", scan->order_line);
        if (order && !reader->order) {
            reader->order = order;
            scan->order_line = line;
        }
    }
    return true;
}

static bool look_ahead_for_order(TableScan *scan, const char *date, int64_t line, GError **error)
{
    const char *next = NULL;
    for (guint i = 0; !scan->reader.order && (next = lines_peek(scan->lines, i)); i++) {
        g_autoptr(GPtrArray) cells = table_layout_cells(scan->layout, next);
        if (!learn_date_order(scan, cells, scan->lines->number + 1 + i, error))
            return false;
    }
    return scan->reader.order ||
           fail(error, ERROR_FAILED,
                "line %" PRId64
                ": '%.40s' could have the day or the month first, and no other date "
                "settles that; give --date-order dmy or mdy",
                line, date);
}

/* Refuses a spreadsheet's count of days since 1900, which could be taken for seconds. A number in
 * that range is days if it follows a real date, or if it is the first and has a fraction. */
static bool check_serial_date(const TableScan *scan, const Row *row, int64_t line, GError **error)
{
    const char *text = row->text[COLUMN_SUBMIT];
    double days = 0;
    if (!text || !decimal_parse(text, &days) || days < 30000 || days > 60000)
        return true;
    return (scan->previous.id ? scan->previous.submit < TEN_YEARS : days == floor(days)) ||
           fail(error, ERROR_FAILED,
                "line %" PRId64 ": '%s' looks like a spreadsheet's number for a date; format the "
                "column like 2031-06-30 14:20:00, and save it again",
                line, text);
}

static bool read_line(TableScan *scan, const char *line, GError **error)
{
    Log *log = scan->log;
    int64_t number = scan->lines->number;
    if (!strchr(line, '"') || !split_quoted(scan, line))
        split_plain(scan, line);
    if (is_header(scan))
        return true;
    if (!learn_date_order(scan, scan->cells, number, error))
        return false;
    Row row;
    read_row(scan, &row);
    if (row.kind == ROW_AMBIGUOUS_DATE) {
        if (!look_ahead_for_order(scan, row.text[row.flawed], number, error))
            return false;
        read_row(scan, &row);
    }
    if (is_mangled_step(scan, &row))
        row.kind = ROW_STEP;
    log->rows++;
    log->steps += row.kind == ROW_STEP;
    if (row.kind == ROW_BAD && row.flaw)
        log_skip(log, number, row.flaw, line);
    else if (row.kind == ROW_BAD)
        skip_bad_cell(scan, &row, number);
    if (row.kind != ROW_RUN)
        return true;
    if (!check_serial_date(scan, &row, number, error))
        return false;
    add_run(scan, &row, number);
    return true;
}

/* Slurm counts a limit in minutes, and most others in seconds. Few jobs run far over theirs. */
static void infer_limit_unit(Log *log)
{
    int64_t overruns = 0;
    int64_t runs = 0;
    FOR_EACH_RUN(run, log) {
        runs += run->limit > 0 && run->length > 0;
        overruns += run->limit > 0 && run->length > 2 * run->limit;
    }
    bool in_minutes = overruns * 10 > runs;
    FOR_EACH_RUN(run, log)
        if (in_minutes && run->limit > 0)
            run->limit = MIN(run->limit * 60, LATEST_TIME);
    log_note(log,
             "The time limits have no unit, and are read as %s, as the run times suggest; a column "
             "named time_limit_%s would say otherwise.",
             in_minutes ? "minutes" : "seconds", in_minutes ? "seconds" : "minutes");
}

static void fill_gaps(const TableScan *scan)
{
    Log *log = scan->log;
    bool has_sizes = has_column(scan, COLUMN_CPUS) || has_column(scan, COLUMN_ASKED_CPUS);
    bool lacks_cpus = false;
    Seconds latest = NOT_KNOWN;
    FOR_EACH_RUN(run, log) {
        lacks_cpus |= !has_sizes && !run->cpus && run->length != NOT_KNOWN;
        run->cpus += !has_sizes && !run->cpus;
        latest = MAX(latest, run->submit);
    }
    if (lacks_cpus)
        log_note(log, "Where it does not give a job's CPUs, they count as 1.");
    if (!has_column(scan, COLUMN_SUBMIT))
        log_note(log, "It has no Submit column, and so no waits.");
    if (!has_column(scan, COLUMN_USER) && !has_column(scan, COLUMN_UID))
        log_note(log, "It has no User column, so all jobs count as one user's.");
    log->origin = latest < TEN_YEARS ? NOT_KNOWN : 0;
    if (scan->has_bare_limits)
        infer_limit_unit(log);
}

bool table_read(Lines *lines, const LogSource *source, Log *log, GError **error)
{
    g_auto(TableLayout) layout = {0};
    if (!table_layout_find(&layout, lines, source->columns, source->delimiter, error))
        return false;
    log->format = layout.delimiter && strchr(",;\t", *layout.delimiter) ? "CSV" : "sacct";
    if (layout.ends)
        log->format = "sacct, fixed width";
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_auto(Dedup) dedup = dedup_create(log);
    TableScan scan = {lines, log, &layout, .cells = cells, .texts = texts, .dedup = &dedup};
    scan.reader = (RowReader){&layout, log->zone, source->order};
    log->has_ids = has_column(&scan, COLUMN_ID) || has_column(&scan, COLUMN_RAW_ID);
    bool has_times = false;
    for (ColumnKind kind = COLUMN_SUBMIT; kind <= COLUMN_LENGTH; kind++)
        has_times |= has_column(&scan, kind);
    if (!has_times)
        return fail(error, ERROR_FAILED,
                    "none of its columns is a time; run sacct with -P -o "
                    "JobID,User,Account,Submit,Start,End,Timelimit,State,AllocTRES");

    for (const char *line; (line = lines_next(lines)); g_ptr_array_set_size(texts, 0))
        if (!table_layout_is_filler(&layout, line) &&
            !read_line(&scan, keep(&scan, g_strdup(line)), error))
            return false;
    dedup_finish(&dedup);
    fill_gaps(&scan);
    return true;
}
