#include "joblog/layout.h"

#include "base/error.h"

#include <csv.h>
#include <string.h>

enum {
    LINES_TO_SEARCH = 50,
    MAX_COLUMNS = 1000,
    MAX_SAMPLE_BYTES = 64 << 10, /* To find the layout, a line is split in every possible way. */
};

/* Returns one of the first lines, or NULL after them. One that is too long counts as empty. */
static const char *sample_line(Lines *lines, guint index)
{
    const char *line = index < LINES_TO_SEARCH ? lines_peek(lines, index) : NULL;
    return line && strnlen(line, MAX_SAMPLE_BYTES) == MAX_SAMPLE_BYTES ? "" : line;
}

static void split_fixed(const GArray *ends, char *line, GPtrArray *cells)
{
    size_t length = strlen(line);
    size_t start = 0;
    for (guint i = 0; i < ends->len; i++) {
        size_t end = i + 1 < ends->len ? MIN(g_array_index(ends, guint, i), length) : length;
        if (line[end] && line[end] != ' ') /* The row is misaligned, and counts as too short. */
            return;
        line[end] = 0;
        g_ptr_array_add(cells, line + MIN(start, end));
        start = end + 1;
    }
}

/* Two of sacct's own values have a space. */
static void split_at_blanks(char *line, GPtrArray *cells)
{
    for (char *at = line + strspn(line, " \t"); *at; at += strspn(at, " \t")) {
        g_ptr_array_add(cells, at);
        if (g_str_has_prefix(at, "CANCELLED by ") || g_str_has_prefix(at, "None assigned"))
            at += strlen("CANCELLED by ") - (*at == 'N');
        at += strcspn(at, " \t");
        if (*at)
            *at++ = 0;
    }
}

void table_layout_split(const TableLayout *layout, char *line, GPtrArray *cells)
{
    g_ptr_array_set_size(cells, 0);
    if (layout->ends) {
        split_fixed(layout->ends, line, cells);
    } else if (!layout->delimiter) {
        split_at_blanks(line, cells);
    } else {
        for (char *next; (next = strstr(line, layout->delimiter));
             line = next + strlen(layout->delimiter)) {
            *next = 0;
            g_ptr_array_add(cells, line);
        }
        if (*line || !layout->ends_in_delimiter)
            g_ptr_array_add(cells, line);
    }
}

static void take_cell(void *text, size_t length, void *cells)
{
    g_ptr_array_add(cells, g_strndup(text ? text : "", length));
}

bool table_layout_unquote(const TableLayout *layout, const char *text, GPtrArray *cells)
{
    g_ptr_array_set_size(cells, 0);
    if (!layout->delimiter || strlen(layout->delimiter) != 1)
        return false;
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, *layout->delimiter);
    bool is_read = csv_parse(&parser, text, strlen(text), take_cell, NULL, cells) == strlen(text) &&
                   csv_fini(&parser, take_cell, NULL, cells) == 0;
    csv_free(&parser);
    if (is_read && layout->ends_in_delimiter && cells->len > 0 &&
        !*(char *)cells->pdata[cells->len - 1])
        g_ptr_array_set_size(cells, (int)cells->len - 1);
    return is_read;
}

GPtrArray *table_layout_cells(const TableLayout *layout, const char *line)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    if (strchr(line, '"') && table_layout_unquote(layout, line, cells))
        return cells;
    g_autofree char *copy = g_strdup(line);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    table_layout_split(layout, copy, parts);
    g_ptr_array_set_size(cells, 0);
    FOR_EACH(const char, part, parts)
        g_ptr_array_add(cells, g_strdup(part));
    return cells;
}

static bool is_dashes(const char *line)
{
    return line && g_str_has_prefix(line, "--") && !line[strspn(line, "- ")];
}

/* A job's name may also begin with '#', so a comment must have too few cells for a row. */
static bool is_comment(const TableLayout *layout, const char *line)
{
    g_autoptr(GPtrArray) cells = *line == '#' ? table_layout_cells(layout, line) : NULL;
    if (!cells || !layout->delimiter)
        return cells && (line[1] == ' ' || cells->len < layout->names->len);
    guint filled = 0;
    FOR_EACH(const char, cell, cells)
        filled += *cell != 0;
    return filled < 2 || cells->len < layout->names->len;
}

bool table_layout_is_filler(const TableLayout *layout, const char *line)
{
    if (is_comment(layout, line))
        return true;
    for (; *line; line++)
        if (!strchr(" \t\"-,;", *line) && !(layout->delimiter && strchr(layout->delimiter, *line)))
            return false;
    return true;
}

static int count_known(const GPtrArray *names)
{
    unsigned long kinds = 0;
    for (guint i = 0; i < MIN(names->len, MAX_COLUMNS); i++)
        kinds |= 1UL << column_named(names->pdata[i]).kind;
    return __builtin_popcountl(kinds >> 1);
}

/* Returns `given` alone if there is one. Otherwise returns the common delimiters, and then the
 * first few runs of punctuation in the line and their first characters. */
static GPtrArray *possible_delimiters(const char *line, const char *given)
{
    enum { MAX_CANDIDATES = 40 };
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    if (given) {
        g_ptr_array_add(found, g_strdup(given));
        return found;
    }
    for (const char *common = "|\t;,"; *common; common++)
        g_ptr_array_add(found, g_strndup(common, 1));
    for (const char *at = line; *at && found->len < MAX_CANDIDATES; at += *at != 0) {
        const char *start = at;
        while (*at && !g_ascii_isalnum(*at) && !strchr(" \"_", *at))
            at++;
        const char *second = MIN(g_utf8_next_char(start), at);
        for (const char *end = at; end > start; end = end > second ? second : start) {
            g_autofree char *run = g_strndup(start, end - start);
            if (!g_ptr_array_find_with_equal_func(found, run, g_str_equal, NULL))
                g_ptr_array_add(found, g_steal_pointer(&run));
        }
    }
    return found;
}

static GArray *ends_of_dashes(const char *dashes)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; dashes[i] && ends->len <= MAX_COLUMNS; i++)
        if (dashes[i] == '-' && dashes[i + 1] != '-')
            g_array_append_vals(ends, &(guint){i + 1}, 1);
    return ends;
}

/* Sets `layout` to the split of the line that finds the most known names. Returns how many that is,
 * or 0 if it is under two. */
static int read_as_header(TableLayout *layout, const char *line, const char *next,
                          const char *given)
{
    g_autoptr(GPtrArray) delimiters = possible_delimiters(line, given);
    int best = 1;
    for (guint i = 0; i < delimiters->len + !given; i++) {
        char *delimiter = i < delimiters->len ? g_strdup(delimiters->pdata[i]) : NULL;
        g_auto(TableLayout) trial = {.delimiter = delimiter};
        trial.ends = !delimiter && is_dashes(next) ? ends_of_dashes(next) : NULL;
        trial.ends_in_delimiter = delimiter && g_str_has_suffix(line, delimiter);
        trial.names = table_layout_cells(&trial, line);
        int known = count_known(trial.names);
        /* Words with blanks between may be a title, unless most of them are known. */
        bool is_prose = !delimiter && !trial.ends && 3 * known < 2 * (int)trial.names->len;
        bool is_tidier = known == best && layout->names && delimiter && layout->delimiter &&
                         strstr(delimiter, layout->delimiter) &&
                         trial.names->len <= layout->names->len;
        if ((known > best || is_tidier) && !is_prose && trial.names->len <= MAX_COLUMNS) {
            table_layout_clear(layout);
            *layout = trial;
            trial = (TableLayout){0};
            best = known;
        }
    }
    return best > 1 ? best : 0;
}

/* A title may name a column or two, so the header is the line that names the most. */
static bool find_header(TableLayout *layout, Lines *lines, const char *delimiter)
{
    int best = 0;
    guint line_count = 0;
    for (guint i = 0; sample_line(lines, i); i++) {
        g_auto(TableLayout) trial = {0};
        int known =
            read_as_header(&trial, sample_line(lines, i), lines_peek(lines, i + 1), delimiter);
        if (known <= best)
            continue;
        best = known;
        line_count = i + 1;
        table_layout_clear(layout);
        *layout = trial;
        trial = (TableLayout){0};
    }
    for (guint i = 0; i < line_count; i++)
        lines_next(lines);
    return best > 0;
}

/* Gives 2 points for each of the first rows with a cell for every name, and 1 if it lacks one. */
static int score_layout(const TableLayout *layout, Lines *lines)
{
    int score = 0;
    for (guint i = 0; sample_line(lines, i); i++) {
        g_autoptr(GPtrArray) cells = table_layout_cells(layout, sample_line(lines, i));
        if (layout->ends_in_delimiter &&
            !g_str_has_suffix(sample_line(lines, i), layout->delimiter))
            continue;
        score += cells->len == layout->names->len ? 2 : 0;
        score += cells->len > 1 && cells->len + 1 == layout->names->len;
    }
    return score;
}

static bool find_delimiter(TableLayout *layout, Lines *lines, const char *given, GError **error)
{
    const char *longest = "";
    int rows = 0;
    for (const char *line; (line = sample_line(lines, rows)); rows++)
        if (strlen(line) > strlen(longest))
            longest = line;
    g_autoptr(GPtrArray) delimiters = possible_delimiters(longest, given);
    int best = 0;
    for (guint i = 0; i < 2 * delimiters->len + !given; i++) {
        TableLayout trial = {.names = layout->names, .ends_in_delimiter = i % 2};
        trial.delimiter = i / 2 < delimiters->len ? delimiters->pdata[i / 2] : NULL;
        int score = score_layout(&trial, lines);
        if (score <= best)
            continue;
        best = score;
        record_set_text(&layout->delimiter, trial.delimiter);
        layout->ends_in_delimiter = trial.ends_in_delimiter;
    }
    /* A few rows may fit by chance. */
    return 2 * best > rows ||
           fail(error, ERROR_FAILED,
                "no delimiter splits its rows into the %u columns named; check --columns, "
                "or give --delimiter",
                layout->names->len);
}

bool table_layout_find(TableLayout *layout, Lines *lines, char *const *columns,
                       const char *delimiter, GError **error)
{
    bool has_header = find_header(layout, lines, delimiter);
    if (!has_header && !columns)
        return fail(
            error, ERROR_FAILED,
            "it is not SWF, and no header with names like JobID, Submit and Start is in its "
            "first %d lines; for a dump without one, give --columns JobID,User,...",
            LINES_TO_SEARCH);
    guint in_header = has_header ? layout->names->len : 0;
    if (columns) {
        g_clear_pointer(&layout->names, g_ptr_array_unref);
        layout->names = g_ptr_array_new_with_free_func(g_free);
        for (; *columns; columns++)
            g_ptr_array_add(layout->names, g_strdup(*columns));
    }
    if (has_header && in_header != layout->names->len)
        return fail(error, ERROR_FAILED,
                    "its header has %u columns, and --columns names %u; leave --columns out",
                    in_header, layout->names->len);
    layout->columns = g_new(LogColumn, layout->names->len);
    for (ColumnKind kind = 0; kind < COLUMN_KIND_COUNT; kind++)
        layout->index[kind] = -1;
    for (guint i = layout->names->len; i-- > 0;) {
        layout->columns[i] = column_named(g_strstrip(layout->names->pdata[i]));
        layout->index[layout->columns[i].kind] = (int)i;
    }
    return has_header || find_delimiter(layout, lines, delimiter, error);
}

void table_layout_clear(TableLayout *layout)
{
    g_clear_pointer(&layout->columns, g_free);
    g_clear_pointer(&layout->names, g_ptr_array_unref);
    g_clear_pointer(&layout->ends, g_array_unref);
    g_clear_pointer(&layout->delimiter, g_free);
}
