#include "joblog/table.h"

#include "base/error.h"
#include "base/foreach.h"
#include "joblog/dedup.h"
#include "joblog/repair.h"
#include "joblog/warnings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_LINES_IN_A_ROW = 20, TEN_YEARS = 3650 * 86400 };

typedef struct {
    Lines *lines;
    Log *log;
    RowReader reader;
    GPtrArray *cells, *texts; /* of the current row; the second owns what it has */
    Dedup *dedup;
    Run above;          /* the last job */
    int64_t order_line; /* whose date settled the order, unless the user did */
    bool has_bare_limits;
} TableScan;

static guint column_count(const TableScan *reading)
{
    return reading->reader.layout->columns->len;
}

static bool has_column(const TableScan *reading, ColumnKind kind)
{
    return reading->reader.place[kind] >= 0;
}

static char *keep(const TableScan *reading, char *text)
{
    g_ptr_array_add(reading->texts, text);
    return text;
}

/* A quoted cell may go on over several lines. sacct quotes nothing, so a quote that does not make
 * a whole row is only part of a name. */
static bool split_quoted(TableScan *reading, const char *line)
{
    g_autoptr(GString) text = g_string_new(line);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (guint more = 0; more < MAX_LINES_IN_A_ROW; more++) {
        if (table_layout_unquote(reading->reader.layout, text->str, cells)) {
            if (cells->len != column_count(reading) &&
                (more > 0 || *reading->reader.layout->delimiter == '|'))
                return false;
            g_ptr_array_set_size(reading->cells, 0);
            FOR_EACH(const char, cell, cells)
                g_ptr_array_add(reading->cells, keep(reading, g_strdup(cell)));
            for (; more > 0; more--)
                lines_next(reading->lines);
            return true;
        }
        const char *next = lines_peek(reading->lines, more);
        if (!next || g_strcmp0(reading->reader.layout->delimiter, "|") == 0)
            return false;
        g_string_append_printf(text, "\n%s", next);
    }
    return false;
}

/* A name with a line break leaves two lines that are each too short. */
static void split_plain(TableScan *reading, const char *line)
{
    const TableLayout *layout = reading->reader.layout;
    table_layout_split(layout, keep(reading, g_strdup(line)), reading->cells);
    guint count = reading->cells->len;
    const char *next =
        layout->delimiter && count > 0 && count < column_count(reading) &&
                column_is_elastic(g_array_index(layout->columns, LogColumn, count - 1).kind, "")
            ? lines_peek(reading->lines, 0)
            : NULL;
    if (!next)
        return;
    table_layout_split(layout, keep(reading, g_strconcat(line, "\n", next, NULL)), reading->cells);
    if (reading->cells->len == column_count(reading))
        lines_next(reading->lines);
    else
        table_layout_split(layout, keep(reading, g_strdup(line)), reading->cells);
}

static bool lacks_essentials(const TableScan *reading)
{
    for (ColumnKind kind = COLUMN_RAW_ID; kind < COLUMN_KIND_COUNT; kind++)
        if (reading->reader.place[kind] >= (int)reading->cells->len && kind != COLUMN_PARTITION &&
            kind != COLUMN_QOS)
            return true;
    return false;
}

static void read_row(TableScan *reading, Row *row)
{
    GPtrArray *cells = reading->cells;
    guint columns = column_count(reading);
    guint filled = cells->len;
    while (filled > columns && !*(char *)cells->pdata[filled - 1])
        filled--;
    if (cells->len > columns && row_repair(&reading->reader, cells, reading->texts, row)) {
        reading->log->recovered += row->kind == ROW_RUN && filled > columns;
        return;
    }
    row_read_cells(&reading->reader, (char **)cells->pdata, cells->len, row);
    /* Empty cells at the end are only padding, unless some text could have pushed them there. */
    bool may_have_slipped = filled > columns;
    for (guint i = 0; cells->len > columns && i < columns; i++)
        may_have_slipped |= column_is_elastic(
            g_array_index(reading->reader.layout->columns, LogColumn, i).kind, "");
    if (may_have_slipped)
        *row =
            (Row){ROW_BAD, .flaw = "it has too many cells, and which belong together is not clear"};
    else if (row->kind != ROW_STEP && cells->len < columns && lacks_essentials(reading))
        *row = (Row){ROW_BAD, .flaw = "it has too few cells"};
}

static bool is_header(const TableScan *reading)
{
    guint same = 0;
    for (guint i = 0; i < MIN(reading->cells->len, column_count(reading)); i++) {
        const char *cell = reading->cells->pdata[i];
        same += *cell && g_ascii_strcasecmp(cell + strspn(cell, " "),
                                            reading->reader.layout->names->pdata[i]) == 0;
    }
    return same > column_count(reading) / 2;
}

static Name name_in(TableScan *reading, const Row *row, ColumnKind kind, ColumnKind fallback)
{
    const char *text = row->text[kind] && *row->text[kind] ? row->text[kind] : row->text[fallback];
    return text && !cell_is_blank(text) ? log_intern(reading->log, text) : 0;
}

/* A spreadsheet turns the step "12.0" into "12", and a narrow column "12.batch" into "12+". What
 * then gives a step away is that it lacks what sacct says only of jobs. */
static bool is_step_in_disguise(const TableScan *reading, const Row *row)
{
    const Run *job = &reading->above;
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

static void add_run(TableScan *reading, const Row *row, int64_t line)
{
    Log *log = reading->log;
    Run run = row->run;
    g_autofree char *number =
        row->text[COLUMN_ID] ? NULL : g_strdup_printf("%u", log->runs->len + 1);
    run.id = g_string_chunk_insert(log->texts, number ? number : row->text[COLUMN_ID]);
    run.title =
        row->text[COLUMN_TITLE] ? g_string_chunk_insert(log->texts, row->text[COLUMN_TITLE]) : NULL;
    run.user = name_in(reading, row, COLUMN_USER, COLUMN_UID);
    run.account = name_in(reading, row, COLUMN_ACCOUNT, COLUMN_GROUP);
    run.partition = name_in(reading, row, COLUMN_PARTITION, COLUMN_PARTITION);
    run.qos = name_in(reading, row, COLUMN_QOS, COLUMN_QOS);
    run.gpu_type = run.gpus ? log_intern(log, row->gpu_type) : 0;
    reading->has_bare_limits |= row->has_bare_limit;
    reading->above = run;
    row_add_warnings(log, reading->reader.layout, row);
    dedup_add(reading->dedup, &run, row->text[COLUMN_CLUSTER], line);
}

static void skip_row(const TableScan *reading, const Row *row, int64_t line, const char *text)
{
    g_autofree char *reason =
        row->flaw
            ? NULL
            : g_strdup_printf(
                  "its %s cannot be read",
                  (char *)reading->reader.layout->names->pdata[reading->reader.place[row->flawed]]);
    log_skip(reading->log, line, reason ? reason : row->flaw,
             reason ? row->text[row->flawed] : text);
}

/* The first date among a row's times settles the order, and no other may contradict it. */
static bool learn_date_order(TableScan *reading, const GPtrArray *cells, int64_t line,
                             GError **error)
{
    RowReader *reader = &reading->reader;
    if ((reader->order && !reading->order_line) || cells->len != column_count(reading))
        return true;
    for (ColumnKind kind = COLUMN_SUBMIT; kind <= COLUMN_END; kind++) {
        const char *date = has_column(reading, kind) ? cells->pdata[reader->place[kind]] : "";
        DateOrder order = timestamp_order_of(date);
        if (order && reader->order && order != reader->order)
            return fail(error, ERROR_FAILED,
                        "line %" PRId64 ": '%.40s' has the %s first, unlike a date in line %" PRId64
                        "; save all dates like 2031-06-30 14:20:00, or give --date-order",
                        line, date, order == ORDER_DAY_FIRST ? "day" : "month",
                        reading->order_line);
        if (order && !reader->order) {
            reader->order = order;
            reading->order_line = line;
        }
    }
    return true;
}

static bool look_ahead_for_order(TableScan *reading, const char *date, int64_t line, GError **error)
{
    const char *next = NULL;
    for (guint i = 0; !reading->reader.order && (next = lines_peek(reading->lines, i)); i++) {
        g_autoptr(GPtrArray) cells = table_layout_cells(reading->reader.layout, next);
        if (!learn_date_order(reading, cells, lines_number(reading->lines) + 1 + i, error))
            return false;
    }
    return reading->reader.order ||
           fail(error, ERROR_FAILED,
                "line %" PRId64
                ": '%.40s' could have the day or the month first, and no other date "
                "settles that; give --date-order dmy or mdy",
                line, date);
}

/* Such a number could be seconds, or a spreadsheet's days since 1900. It is days among dates, or
 * if the first has a fraction. */
static bool check_serial_date(const TableScan *reading, const Row *row, int64_t line,
                              GError **error)
{
    const char *text = row->text[COLUMN_SUBMIT];
    double days = 0;
    if (!text || !decimal_parse(text, &days) || days < 30000 || days > 60000)
        return true;
    return (reading->above.id ? reading->above.submit < TEN_YEARS : days == floor(days)) ||
           fail(error, ERROR_FAILED,
                "line %" PRId64 ": '%s' looks like a spreadsheet's number for a date; format the "
                "column like 2031-06-30 14:20:00, and save it again",
                line, text);
}

static bool take_line(TableScan *reading, const char *line, GError **error)
{
    Log *log = reading->log;
    int64_t number = lines_number(reading->lines);
    if (!strchr(line, '"') || !split_quoted(reading, line))
        split_plain(reading, line);
    if (is_header(reading))
        return true;
    if (!learn_date_order(reading, reading->cells, number, error))
        return false;
    Row row;
    read_row(reading, &row);
    if (row.kind == ROW_AMBIGUOUS_DATE) {
        if (!look_ahead_for_order(reading, row.text[row.flawed], number, error))
            return false;
        read_row(reading, &row);
    }
    if (is_step_in_disguise(reading, &row))
        row.kind = ROW_STEP;
    log->rows++;
    log->steps += row.kind == ROW_STEP;
    if (row.kind == ROW_BAD)
        skip_row(reading, &row, number, line);
    if (row.kind != ROW_RUN)
        return true;
    if (!check_serial_date(reading, &row, number, error))
        return false;
    add_run(reading, &row, number);
    return true;
}

/* Slurm counts a limit in minutes, and most others in seconds. Few jobs outrun theirs by far. */
static void settle_limits(Log *log)
{
    int64_t overruns = 0;
    int64_t runs = 0;
    FOR_EACH_RUN(run, log) {
        runs += run->limit > 0 && run->length > 0;
        overruns += run->limit > 0 && run->length > 2 * run->limit;
    }
    bool in_minutes = overruns * 10 > runs;
    FOR_EACH_RUN(run, log)
        run->limit = in_minutes && run->limit > 0 ? MIN(run->limit * 60, LATEST_TIME) : run->limit;
    log_note(log,
             "The time limits have no unit, and are read as %s, as the run times suggest; a column "
             "named time_limit_%s would say otherwise.",
             in_minutes ? "minutes" : "seconds", in_minutes ? "seconds" : "minutes");
}

static void settle_gaps(const TableScan *reading)
{
    Log *log = reading->log;
    bool has_sizes = has_column(reading, COLUMN_CPUS) || has_column(reading, COLUMN_ASKED_CPUS);
    bool lacks_cpus = false;
    Seconds latest = NOT_KNOWN;
    FOR_EACH_RUN(run, log) {
        lacks_cpus |= !has_sizes && !run->cpus && run->length != NOT_KNOWN;
        run->cpus += !has_sizes && !run->cpus;
        latest = MAX(latest, run->submit);
    }
    if (lacks_cpus)
        log_note(log, "Where it does not give a job's CPUs, they count as 1.");
    if (!has_column(reading, COLUMN_SUBMIT))
        log_note(log, "It has no Submit column, and so no waits.");
    if (!has_column(reading, COLUMN_USER) && !has_column(reading, COLUMN_UID))
        log_note(log, "It has no User column, so all jobs count as one user's.");
    log->origin = latest < TEN_YEARS ? NOT_KNOWN : 0;
    if (reading->has_bare_limits)
        settle_limits(log);
}

bool table_read(Lines *lines, const LogSource *source, Log *log, GError **error)
{
    g_auto(TableLayout) layout = {0};
    if (!table_layout_find(&layout, lines, source->columns, source->delimiter, error))
        return false;
    log->format = layout.ends                                             ? "sacct, fixed width"
                  : layout.delimiter && strchr(",;\t", *layout.delimiter) ? "CSV"
                                                                          : "sacct";
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Dedup) dedup = dedup_create(log);
    TableScan reading = {lines, log, .cells = cells, .texts = texts, .dedup = dedup};
    row_reader_init(&reading.reader, &layout, log->zone, source->order);
    log->has_ids = has_column(&reading, COLUMN_ID) || has_column(&reading, COLUMN_RAW_ID);
    bool has_times = false;
    for (ColumnKind kind = COLUMN_SUBMIT; kind <= COLUMN_LENGTH; kind++)
        has_times |= has_column(&reading, kind);
    if (!has_times)
        return fail(error, ERROR_FAILED,
                    "none of its columns is a time; run sacct with -P -o "
                    "JobID,User,Account,Submit,Start,End,Timelimit,State,AllocTRES");

    for (const char *line; (line = lines_next(lines)); g_ptr_array_set_size(texts, 0))
        if (!table_layout_is_filler(&layout, line) &&
            !take_line(&reading, keep(&reading, g_strdup(line)), error))
            return false;
    dedup_finish(dedup);
    settle_gaps(&reading);
    return true;
}
