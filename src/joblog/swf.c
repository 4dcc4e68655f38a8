/* swf.c - the Standard Workload Format of the Parallel Workloads Archive. */
#include "joblog/formats.h"

#include <string.h>

enum {
    ID,
    SUBMIT,
    WAIT,
    LENGTH,
    GIVEN_CPUS,
    CPU_TIME,
    USED_MEMORY,
    ASKED_CPUS,
    LIMIT,
    ASKED_KIB_PER_CPU,
    STATUS,
    USER,
    GROUP,
    PROGRAM,
    QUEUE,
    PARTITION,
    PARENT,
    THINK_TIME,
    FIELD_COUNT
};

enum { STATUS_FAILED, STATUS_COMPLETED, STATUS_FIRST_PART, STATUS_LAST_PART = 4, STATUS_CANCELLED };

#define BLANKS " \t"
#define MAX_VALUE INT64_C(100000000000000)

/* Reads exactly FIELD_COUNT numbers, and drops their decimals. */
static bool read_fields(const char *at, int64_t *fields)
{
    for (int i = 0; i < FIELD_COUNT; i++) {
        while (*at == ' ' || *at == '\t')
            at++;
        int sign = *at == '-' ? -1 : 1;
        const char *digits = at += sign < 0;
        for (fields[i] = 0; g_ascii_isdigit(*at) && fields[i] < MAX_VALUE; at++)
            fields[i] = fields[i] * 10 + *at - '0';
        fields[i] *= sign;
        if (at == digits)
            return false;
        if (*at == '.')
            at += 1 + strspn(at + 1, G_CSET_DIGITS);
        if (*at && *at != ' ' && *at != '\t')
            return false;
    }
    return !at[strspn(at, BLANKS)];
}

bool swf_recognise(Lines *lines)
{
    enum { MAX_HEADER_LINES = 5000, MAX_TRIES = 10 };
    const char *line = NULL;
    for (guint i = 0, tries = 0;
         i < MAX_HEADER_LINES && tries < MAX_TRIES && (line = lines_peek(lines, i)); i++) {
        line += strspn(line, BLANKS);
        if (read_fields(line, (int64_t[FIELD_COUNT]){0}))
            return true;
        tries += *line && *line != ';';
    }
    return false;
}

static void read_header(Log *log, char *line)
{
    char *value = strchr(line, ':');
    if (!value)
        return;
    *value++ = 0;
    const char *key = g_strstrip(line);
    int64_t number = g_ascii_strtoll(g_strstrip(value), NULL, 10);
    bool is_sane = number > 0 && number <= UINT32_MAX;
    if (is_sane && (g_ascii_strcasecmp(key, "MaxProcs") == 0 ||
                    (g_ascii_strcasecmp(key, "MaxNodes") == 0 && !log->machine.cpus)))
        log->machine.cpus = number;
    if (is_sane && g_ascii_strcasecmp(key, "UnixStartTime") == 0)
        log->origin = number;
    /* The name must not lead out of the time zones' folder. */
    bool is_zone = g_ascii_strcasecmp(key, "TimeZoneString") == 0 && g_ascii_isalpha(*value) &&
                   !strchr(value, '.');
    GTimeZone *zone = is_zone ? g_time_zone_new_identifier(value) : NULL;
    if (zone) {
        g_time_zone_unref(log->zone);
        log->zone = zone;
    }
}

/* Formats a number that is not negative. This is much faster than printf. */
static const char *format_number(char *buffer, size_t size, int64_t number)
{
    char *at = buffer + size - 1;
    *at = 0;
    do
        *--at = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return at;
}

static Name name_of(Log *log, int64_t number)
{
    char buffer[24];
    return number < 0 ? 0 : log_intern(log, format_number(buffer, sizeof buffer, number));
}

static void add_run(Log *log, const int64_t *field)
{
    char buffer[24];
    bool has_run = field[LENGTH] >= 0 && (field[WAIT] >= 0 || field[STATUS] != STATUS_CANCELLED);
    Run run = {
        .id = g_string_chunk_insert(log->texts,
                                    format_number(buffer, sizeof buffer, MAX(field[ID], 0))),
        .submit = field[SUBMIT],
        .start = has_run && field[WAIT] >= 0 ? field[SUBMIT] + field[WAIT] : NOT_KNOWN,
        .length = has_run ? field[LENGTH] : NOT_KNOWN,
        .end = field[WAIT] >= 0 ? field[SUBMIT] + field[WAIT] + MAX(field[LENGTH], 0) : NOT_KNOWN,
        .limit = field[LIMIT] > 0 ? field[LIMIT] : NOT_KNOWN,
        .cpus = field[ASKED_CPUS] > 0 ? field[ASKED_CPUS] : MAX(field[GIVEN_CPUS], 0),
        .count = 1,
        .user = name_of(log, field[USER]),
        .account = name_of(log, field[GROUP]),
        .partition = name_of(log, field[PARTITION]),
        .qos = name_of(log, field[QUEUE]),
        .state = field[STATUS] == STATUS_FAILED ? JOB_FAILED : JOB_COMPLETED,
    };
    if (field[STATUS] == STATUS_CANCELLED || !has_run)
        run.state = JOB_CANCELLED;
    run.memory = (int64_t)MIN((double)MAX(field[ASKED_KIB_PER_CPU], 0) * 1024 * (double)run.cpus,
                              MAX_LOG_MEMORY);
    g_array_append_val(log->runs, run);
}

void swf_read(Lines *lines, Log *log)
{
    log->format = "SWF";
    log->origin = NOT_KNOWN;
    for (char *line; (line = lines_next(lines));) {
        line += strspn(line, BLANKS);
        if (*line == ';')
            read_header(log, line + 1);
        if (*line == ';' || !*line)
            continue;
        int64_t field[FIELD_COUNT];
        log->rows++;
        if (!read_fields(line, field))
            log_skip(log, lines->number, "it is not 18 numbers", line);
        else if (field[SUBMIT] < 0)
            log_skip(log, lines->number, "it has no submit time", NULL);
        else if (MAX(field[SUBMIT], field[WAIT]) > LATEST_TIME ||
                 MAX(field[LENGTH], field[LIMIT]) > LATEST_TIME ||
                 MAX(field[ASKED_CPUS], field[GIVEN_CPUS]) > MAX_LOG_CPUS)
            log_skip(log, lines->number, "a value is too large for any machine", line);
        else if (field[STATUS] >= STATUS_FIRST_PART && field[STATUS] <= STATUS_LAST_PART)
            log->steps++; /* It is a part of a job that another row sums up. */
        else
            add_run(log, field);
    }
}
