#include "logs/table.h"

#include "base/each.h"
#include "base/error.h"
#include "logs/mend.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_LINES_IN_A_ROW = 20 };

typedef struct {
    Lines *lines;
    Log *log;
    RowReader reader;
    GPtrArray *cells, *texts; /* of the current row; the second owns what it has */
    GHashTable *seen;         /* each run's place, plus 1, by what identifies it */
    bool has_bare_limits;
} Reading;

static guint column_count(const Reading *reading)
{
    return reading->reader.layout->columns->len;
}

static bool has_column(const Reading *reading, ColumnKind kind)
{
    return reading->reader.place[kind] >= 0;
}

static char *keep(const Reading *reading, char *text)
{
    g_ptr_array_add(reading->texts, text);
    return text;
}

/* A quoted cell may go on over several lines. sacct quotes nothing, so a quote that does not make
 * a whole row is only part of a name. */
static bool split_quoted(Reading *reading, const char *line)
{
    g_autoptr(GString) text = g_string_new(line);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (guint more = 0; more < MOST_LINES_IN_A_ROW; more++) {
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
static void split_plain(Reading *reading, const char *line)
{
    const TableLayout *layout = reading->reader.layout;
    table_layout_split(layout, keep(reading, g_strdup(line)), reading->cells);
    guint count = reading->cells->len;
    const char *next =
        layout->delimiter && count > 0 && count < column_count(reading) &&
                column_is_elastic(g_array_index(layout->columns, Column, count - 1).kind, "")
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

static bool lacks_essentials(const Reading *reading)
{
    for (ColumnKind kind = COLUMN_RAW_ID; kind < COLUMN_KIND_COUNT; kind++)
        if (reading->reader.place[kind] >= (int)reading->cells->len && kind != COLUMN_PARTITION &&
            kind != COLUMN_QOS)
            return true;
    return false;
}

static void read_row(Reading *reading, Row *row)
{
    GPtrArray *cells = reading->cells;
    guint columns = column_count(reading);
    guint filled = cells->len;
    while (filled > columns && !*(char *)cells->pdata[filled - 1])
        filled--;
    if (cells->len > columns && mend_row(&reading->reader, cells, reading->texts, row)) {
        reading->log->recovered += row->kind == ROW_RUN && filled > columns;
        return;
    }
    row_read_cells(&reading->reader, (char **)cells->pdata, cells->len, row);
    /* Empty cells at the end are only padding, unless some text could have pushed them there. */
    bool may_have_slipped = filled > columns;
    for (guint i = 0; cells->len > columns && i < columns; i++)
        may_have_slipped |=
            column_is_elastic(g_array_index(reading->reader.layout->columns, Column, i).kind, "");
    if (may_have_slipped)
        *row =
            (Row){ROW_BAD, .flaw = "it has too many cells, and which belong together is not clear"};
    else if (row->kind != ROW_STEP && cells->len < columns && lacks_essentials(reading))
        *row = (Row){ROW_BAD, .flaw = "it has too few cells"};
}

static bool is_header(const Reading *reading)
{
    guint same = 0;
    for (guint i = 0; i < MIN(reading->cells->len, column_count(reading)); i++) {
        const char *cell = reading->cells->pdata[i];
        same += *cell && g_ascii_strcasecmp(cell + strspn(cell, " "),
                                            reading->reader.layout->names->pdata[i]) == 0;
    }
    return same > column_count(reading) / 2;
}

static Name name_in(Reading *reading, const Row *row, ColumnKind kind, ColumnKind fallback)
{
    const char *text = row->text[kind] && *row->text[kind] ? row->text[kind] : row->text[fallback];
    if (text && reading->reader.layout->ends && g_str_has_suffix(text, "+"))
        log_note(reading->log, "Narrow columns have cut some names short, which may have merged "
                               "them; 'sacct -P' cuts nothing.");
    return text && !cell_is_blank(text) ? log_intern(reading->log, text) : 0;
}

static char *identify(const Row *row, Seconds start)
{
    return g_strdup_printf("%s %s %" PRId64 " %" PRId64,
                           row->text[COLUMN_CLUSTER] ? row->text[COLUMN_CLUSTER] : "",
                           row->text[COLUMN_ID], row->run.submit, start);
}

/* Dumps that overlap give a run twice, perhaps at first as waiting or running. Its id alone does
 * not identify it, as jobs are requeued and ids wrap round. */
static Run *find_earlier(Reading *reading, const Row *row)
{
    const Run *run = &row->run;
    if (!row->text[COLUMN_ID] || g_str_has_suffix(row->text[COLUMN_ID], "+") ||
        (run->submit == NOT_KNOWN && run->start == NOT_KNOWN))
        return NULL;
    char *keys[] = {identify(row, run->start), identify(row, NOT_KNOWN)};
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(reading->seen, keys[0]));
    guint latest = GPOINTER_TO_UINT(g_hash_table_lookup(reading->seen, keys[1]));
    const Run *runs = (Run *)reading->log->runs->data;
    if (!place && latest && runs[latest - 1].state == JOB_PENDING)
        place = latest;
    if (place && run->start == NOT_KNOWN && run->state != JOB_PENDING &&
        runs[place - 1].start != NOT_KNOWN)
        place = 0; /* it was requeued, and then cancelled */
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_hash_table_insert(reading->seen, keys[i],
                            GUINT_TO_POINTER(place ? place : reading->log->runs->len + 1));
    return place ? (Run *)runs + place - 1 : NULL;
}

static int progress_of(const Run *run)
{
    return (run->state != JOB_PENDING) + (run->state >= JOB_COMPLETED);
}

static void add_run(Reading *reading, const Row *row, int64_t line)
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
    if (reading->reader.layout->ends && row->text[COLUMN_TRES] &&
        g_str_has_suffix(row->text[COLUMN_TRES], "+"))
        log_note(log, "A narrow column has cut AllocTRES short, so GPUs may be missing; 'sacct -P' "
                      "cuts nothing.");

    Run *earlier = find_earlier(reading, row);
    if (!earlier)
        g_array_append_val(log->runs, run);
    else if (progress_of(&run) >= progress_of(earlier))
        *earlier = run;
    if (earlier)
        log_skip(log, line, "it repeats the run of another row", NULL);
}

static void skip_row(const Reading *reading, const Row *row, int64_t line, const char *text)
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

static bool find_date_order(Reading *reading, const char *line, int64_t number, const char *date,
                            GError **error)
{
    for (guint i = 0; line && !reading->reader.order; line = lines_peek(reading->lines, i++))
        reading->reader.order = moment_order_in(line);
    return reading->reader.order ||
           fail(error, ERROR_FAILED,
                "line %" PRId64
                ": '%.40s' could have the day or the month first, and no other date "
                "settles that; give --date-order dmy or mdy",
                number, date);
}

/* Such a number could be seconds, or a spreadsheet's days since 1900. */
static bool check_serial_date(const Row *row, int64_t line, GError **error)
{
    const char *text = row->text[COLUMN_SUBMIT];
    double days = 0;
    return !text || !decimal_parse(text, &days) || days < 30000 || days > 60000 ||
           days == floor(days) ||
           fail(error, ERROR_FAILED,
                "line %" PRId64 ": '%s' looks like a spreadsheet's number for a date; format the "
                "column like 2031-06-30 14:20:00, and save it again",
                line, text);
}

static bool take_line(Reading *reading, const char *line, GError **error)
{
    Log *log = reading->log;
    int64_t number = lines_number(reading->lines);
    if (!strchr(line, '"') || !split_quoted(reading, line))
        split_plain(reading, line);
    if (is_header(reading))
        return true;
    Row row;
    read_row(reading, &row);
    if (row.kind == ROW_AMBIGUOUS_DATE) {
        if (!find_date_order(reading, line, number, row.text[row.flawed], error))
            return false;
        read_row(reading, &row);
    }
    log->rows++;
    log->steps += row.kind == ROW_STEP;
    if (row.kind == ROW_BAD)
        skip_row(reading, &row, number, line);
    if (row.kind != ROW_RUN)
        return true;
    if (!reading->reader.order && row.text[COLUMN_SUBMIT])
        reading->reader.order = moment_order_in(row.text[COLUMN_SUBMIT]);
    add_run(reading, &row, number);
    return log->runs->len > 1 || check_serial_date(&row, number, error);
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

static void settle_gaps(const Reading *reading)
{
    enum { TEN_YEARS = 3650 * 86400 };
    Log *log = reading->log;
    bool has_sizes = has_column(reading, COLUMN_CPUS) || has_column(reading, COLUMN_ASKED_CPUS);
    bool lacks_cpus = false;
    Seconds latest = NOT_KNOWN;
    FOR_EACH_RUN(run, log) {
        lacks_cpus |= !has_sizes && !run->cpus;
        run->cpus += !has_sizes && !run->cpus;
        latest = MAX(latest, run->submit);
    }
    if (lacks_cpus)
        log_note(log, "It does not give the jobs' CPUs, so each counts as 1.");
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
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reading reading = {lines, log, .cells = cells, .texts = texts, .seen = seen};
    row_reader_init(&reading.reader, &layout, log->zone, source->order);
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
    settle_gaps(&reading);
    return true;
}
