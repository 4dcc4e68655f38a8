#include "joblog/row.h"

#include "base/idset.h"
#include "base/size.h"

#include <math.h>
#include <string.h>

static bool reject_cell(Row *row, ColumnKind kind)
{
    row->kind = ROW_BAD;
    row->flawed = kind;
    return false;
}

static const char *cell(const Row *row, ColumnKind kind)
{
    return row->text[kind] ? row->text[kind] : "";
}

static int64_t unit_of(const RowReader *reader, ColumnKind kind, int64_t fallback)
{
    int index = reader->layout->index[kind];
    int64_t unit = index < 0 ? 0 : reader->layout->columns[index].unit;
    return unit ? unit : fallback;
}

static bool reject(Row *row, const char *flaw)
{
    row->kind = ROW_BAD;
    row->flaw = flaw;
    return false;
}

/* Reads "7", "7_2", "7_[2-9%4]" or "7+1", perhaps with ".STEP". Other ids are kept as they are. */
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

static bool read_time(const RowReader *reader, Row *row, ColumnKind kind, Seconds earliest,
                      Seconds *time)
{
    TimestampResult result =
        timestamp_parse(cell(row, kind), reader->zone, reader->order, earliest, time);
    if (result == TIMESTAMP_READ)
        return true;
    row->flawed = kind;
    row->kind = result == TIMESTAMP_AMBIGUOUS ? ROW_AMBIGUOUS_DATE : ROW_BAD;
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
        !read_time(reader, row, COLUMN_SUBMIT, NOT_KNOWN, &run->submit) ||
        !read_time(reader, row, COLUMN_START, run->submit, &run->start) ||
        !read_time(reader, row, COLUMN_END, MAX(run->start, sum_if_known(run->start, run->length)),
                   &run->end))
        return false;
    /* An hour that is unaccounted for may be the one that the clocks repeat. */
    if (run->end != NOT_KNOWN && sum_if_known(run->start, run->length) == run->end - 3600)
        read_time(reader, row, COLUMN_START, run->end - run->length, &run->start);
    if (run->limit <= 0)
        run->limit = NOT_KNOWN;
    row->has_bare_limit =
        !unit_of(reader, COLUMN_LIMIT, 0) && decimal_parse(cell(row, COLUMN_LIMIT), &(double){0});

    if (row->text[COLUMN_SUBMIT] && run->submit == NOT_KNOWN && run->start == NOT_KNOWN &&
        run->end == NOT_KNOWN)
        return reject(row, "it has no submit time");

    /* A database writes 0 for a time that has not come. */
    if (run->submit > 0 && run->start == 0)
        run->start = NOT_KNOWN;
    if (run->submit > 0 && run->end == 0)
        run->end = NOT_KNOWN;
    if (!row->text[COLUMN_START] && row->text[COLUMN_WAIT])
        run->start = sum_if_known(run->submit, wait);
    else if (!row->text[COLUMN_START] && run->length > 0)
        run->start = sum_if_known(run->end, -run->length);
    if (!row->text[COLUMN_END] && run->state >= JOB_COMPLETED)
        run->end = sum_if_known(run->start, run->length);
    return true;
}

/* Prefers the row's length to its end less its start, which includes time suspended and may have
 * lost its seconds. But a length that is not H:M:S may be in any unit, so it must roughly agree. */
static Seconds choose_length(const Row *row)
{
    const Run *run = &row->run;
    const char *text = cell(row, COLUMN_LENGTH);
    Seconds span = run->end - run->start;
    bool is_clock = strchr(text, ':') != strrchr(text, ':');
    Seconds shortest = is_clock ? 0 : MAX(span - 60, 0);
    return span >= 0 && run->length >= shortest && run->length <= span + 60 ? run->length : span;
}

/* Makes the times agree with the state. sacct gives a waiting job its expected start. For a job
 * that was cancelled while it waited, it gives the time of cancellation as both start and end. */
static bool reconcile_times(Row *row)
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
        if (run->state == JOB_PENDING)
            run->end = NOT_KNOWN;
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
    if (run->state == JOB_RUNNING)
        run->end = NOT_KNOWN;
    return run->length == NOT_KNOWN || run->length >= 0 || reject(row, "it ends before it starts");
}

/* sacct shortens 2048 to "2K". A blank or 0 leaves `*count` unchanged. */
static bool read_count(Row *row, ColumnKind kind, int64_t *count)
{
    const char *text = cell(row, kind);
    g_autofree char *thousands =
        g_str_has_suffix(text, "K") ? g_strndup(text, strlen(text) - 1) : NULL;
    double number = 0;
    if (!cell_is_blank(text) && !decimal_parse(thousands ? thousands : text, &number))
        return reject_cell(row, kind);
    number = ceil(number * (thousands ? 1024 : 1));
    if (number > MAX_LOG_CPUS)
        return reject_cell(row, kind);
    if (number > 0)
        *count = (int64_t)number;
    return true;
}

static int64_t bytes_at(const char *text, int64_t unit, const char **end)
{
    static const char prefixes[] = "KMGTP";
    double number = g_ascii_isdigit(*text) ? g_ascii_strtod(text, (char **)&text) : 0;
    text += *text == ' ';
    const char *prefix = *text ? strchr(prefixes, g_ascii_toupper(*text)) : NULL;
    *end = prefix ? text + 1 + strspn(text + 1, "iBb") : text;
    number = prefix ? ldexp(number, 10 * (int)(prefix - prefixes + 1)) : number * (double)unit;
    return (int64_t)MIN(number, MAX_LOG_MEMORY);
}

/* An older sacct ends the value with "c" for each CPU, or "n" for each node. */
static bool read_memory(const RowReader *reader, Row *row, int64_t nodes)
{
    const char *text = cell(row, COLUMN_MEMORY);
    const char *end = NULL;
    g_autofree char *pointed = strchr(text, ',') ? g_strdelimit(g_strdup(text), ",", '.') : NULL;
    double bytes =
        (double)bytes_at(pointed ? pointed : text, unit_of(reader, COLUMN_MEMORY, MIB), &end);
    if (*end == 'c' || *end == 'n')
        bytes *= (double)(*end == 'c' ? row->run.cpus : nodes);
    row->run.memory = (int64_t)MIN(bytes, MAX_LOG_MEMORY);
    return cell_is_blank(text) || !end[strspn(end, "cn?+")] || reject_cell(row, COLUMN_MEMORY);
}

static int64_t count_at(const char *text)
{
    return CLAMP(g_ascii_strtoll(text, NULL, 10), 0, MAX_LOG_CPUS);
}

/* Reads "cpu=8,mem=30G,gres/gpu:a100=1,gres/gpu=1" or "gpu:a100:2". The plain count of GPUs
 * includes the typed ones. */
static void read_resources(Row *row, const char *list, int64_t gpu_factor)
{
    int64_t plain = 0;
    int64_t typed = 0;
    for (const char *item = list; *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");
        const char *gpu = item + (g_str_has_prefix(item, "gres") && item[4] ? 5 : 0);
        const char *end = NULL;
        if (item[length - 1] == '+') /* cut short by a narrow column */
            break;
        if (g_str_has_prefix(item, "cpu="))
            row->run.cpus = count_at(item + 4);
        else if (g_str_has_prefix(item, "mem="))
            row->run.memory = bytes_at(item + 4, MIB, &end);
        else if (g_str_has_prefix(gpu, "gpu") && strchr(":=,", gpu[3])) {
            const char *rest = gpu + 3 + (gpu[3] == ':' || gpu[3] == '=');
            size_t word = strcspn(rest, ":=,(");
            bool has_count = rest[word] == ':' || rest[word] == '=';
            bool is_typed = has_count || word > strspn(rest, G_CSET_DIGITS);
            const char *count = is_typed ? rest + word + has_count : rest;
            *(is_typed ? &typed : &plain) += g_ascii_isdigit(*count) ? count_at(count) : 1;
            if (is_typed)
                g_strlcpy(row->gpu_type, rest, MIN(word + 1, sizeof row->gpu_type));
        }
        item += length;
    }
    if (plain || typed)
        row->run.gpus = MIN(MAX(plain, typed), MAX_LOG_CPUS / gpu_factor) * gpu_factor;
}

/* Reads its CPUs, memory and GPUs, from the many columns that may give them. */
static bool read_size(const RowReader *reader, Row *row)
{
    Run *run = &row->run;
    int64_t nodes = 1;
    g_strlcpy(row->gpu_type, cell(row, COLUMN_GPU_TYPE), sizeof row->gpu_type);
    if (!read_count(row, COLUMN_NODES, &nodes) || !read_count(row, COLUMN_ASKED_CPUS, &run->cpus) ||
        !read_count(row, COLUMN_CPUS, &run->cpus) || !read_count(row, COLUMN_GPUS, &run->gpus) ||
        !read_memory(reader, row, nodes))
        return false;
    int64_t cpus = run->cpus;
    for (ColumnKind kind = COLUMN_ASKED_GRES; kind <= COLUMN_TRES; kind++) {
        const char *list = cell(row, kind);
        if (kind >= COLUMN_ASKED_TRES && !cell_is_blank(list) && !strpbrk(list, "=+"))
            return reject_cell(row, kind);
        read_resources(row, list + strspn(list, ","), kind == COLUMN_ASKED_GRES ? nodes : 1);
    }
    if (cpus)
        run->cpus = cpus;
    return true;
}

/* In files that separate cells with semicolons, a point often separates thousands. */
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
        int index = reader->layout->index[kind];
        if (index >= 0)
            row->text[kind] = index < (int)count ? g_strstrip(cells[index]) : "";
    }
    if (read_id(row) && row->kind == ROW_RUN && check_points(reader, row) && read_state(row) &&
        read_times(reader, row) && read_size(reader, row))
        reconcile_times(row);
}
