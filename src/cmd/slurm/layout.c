#include "cmd/slurm/layout.h"

#include "base/foreach.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { MAX_WIDTH = 4096, LONG_FORMAT_WIDTH = 20, TYPICAL_LINE_LENGTH = 120 };

static void slot_clear(void *slot)
{
    g_free(((Slot *)slot)->suffix);
}

static void begin(Layout *layout)
{
    layout->slots = g_array_new(FALSE, FALSE, sizeof(Slot));
    g_array_set_clear_func(layout->slots, slot_clear);
}

/* Reads "[.][width]", and returns what follows. */
static const char *read_width(const char *text, Slot *slot)
{
    slot->flush_right = *text == '.';
    text += *text == '.' || *text == '-';
    size_t digits = strspn(text, G_CSET_DIGITS);
    guint64 width = digits ? g_ascii_strtoull(text, NULL, 10) : 0;
    slot->width = (int)MIN(width, MAX_WIDTH);
    return text + digits;
}

const Column *layout_column(const Layout *layout, char letter)
{
    for (const Column *column = layout->columns; letter && column->heading; column++)
        if (column->letter == letter)
            return column;
    return NULL;
}

bool layout_shows(const Layout *layout, int field)
{
    FOR_EACH_ELEMENT(const Slot, slot, layout->slots)
        if (slot->column->field == field)
            return true;
    return false;
}

void option_list_fields(void *layout, const char *value)
{
    const Column *columns = ((Layout *)layout)->columns;
    for (int i = 0; columns[i].heading; i++)
        printf("%-19s%c", columns[i].heading, i % 4 == 3 || !columns[i + 1].heading ? '\n' : ' ');
    exit(command_finish(0));
}

void option_set_parsable(void *layout, const char *value)
{
    ((Layout *)layout)->delimiter = "|";
}

static const char *name_of(const Column *column)
{
    return column->name ? column->name : column->heading;
}

const Column *layout_column_named(const Layout *layout, const char *name)
{
    for (const Column *column = layout->columns; column->heading; column++)
        if (g_ascii_strcasecmp(name, name_of(column)) == 0)
            return column;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Column *column = layout->columns; column->heading; column++) {
        if (*name && g_ascii_strncasecmp(name, name_of(column), strlen(name)) == 0)
            return column;
        g_ptr_array_add(names, (char *)name_of(column));
    }
    g_autofree char *hint = text_suggest(name, names);
    command_error("Invalid field requested: \"%s\"", name);
    command_error("%s", hint);
    return NULL;
}

bool layout_parse_percent(Layout *layout, const char *format)
{
    begin(layout);
    if (g_str_equal(format, "%all")) {
        for (const Column *column = layout->columns; column->heading; column++)
            if (column->letter)
                g_array_append_vals(layout->slots, &(Slot){column, .suffix = g_strdup("|")}, 1);
        *g_array_index(layout->slots, Slot, layout->slots->len - 1).suffix = '\0';
        return true;
    }
    layout->prefix = g_strndup(format, strcspn(format, "%"));
    for (const char *at = strchr(format, '%'); at; at = strchr(at, '%')) {
        Slot slot = {0};
        at = read_width(at + 1, &slot);
        slot.column = layout_column(layout, *at);
        if (!slot.column)
            return !command_error("Invalid format specification: %%%.1s; --help lists the letters",
                                  at);
        at++;
        slot.suffix = g_strndup(at, strcspn(at, "%"));
        g_array_append_val(layout->slots, slot);
    }
    return true;
}

bool layout_parse_long(Layout *layout, const char *format)
{
    if (g_ascii_strcasecmp(format, "all") == 0)
        return layout_parse_percent(layout, "%all");
    begin(layout);
    g_auto(GStrv) items = NULL;
    list_add(&items, format);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, ":", 2);
        Slot slot = {layout_column_named(layout, parts[0]), LONG_FORMAT_WIDTH};
        if (!slot.column)
            return false;
        slot.suffix = g_strdup(parts[1] ? read_width(parts[1], &slot) : "");
        g_array_append_val(layout->slots, slot);
    }
    return true;
}

bool layout_parse_fields(Layout *layout, const char *format)
{
    begin(layout);
    layout->is_ruled = true;
    g_auto(GStrv) items = NULL;
    bool wants_all = g_ascii_strcasecmp(format, "all") == 0;
    list_add(&items, wants_all ? "" : format);
    for (const Column *column = layout->columns; wants_all && column->heading; column++)
        list_add(&items, name_of(column));
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "%", 2);
        const Column *column = layout_column_named(layout, g_strstrip(parts[0]));
        if (!column)
            return false;
        Slot slot = {column, ABS(column->width)};
        if (parts[1])
            read_width(parts[1], &slot);
        slot.flush_right = parts[1] ? *parts[1] != '-' : column->width > 0;
        const char *delimiter = item[1] || layout->trailing_delimiter ? layout->delimiter : "";
        slot.suffix = g_strdup(layout->delimiter ? delimiter : " ");
        if (layout->delimiter)
            slot.width = 0;
        g_array_append_val(layout->slots, slot);
    }
    return true;
}

static void append_cell(GString *line, const Layout *layout, const Slot *slot, const char *value)
{
    size_t start = line->len;
    text_append_printable(line, value);
    /* A job's name must not be able to add a column. */
    if (layout->delimiter && *layout->delimiter == '|')
        g_strdelimit(line->str + start, "|", '?');
    if (slot->width == 0)
        return;

    long spare = slot->width - g_utf8_strlen(line->str + start, -1);
    if (spare < 0) {
        g_string_truncate(
            line, g_utf8_offset_to_pointer(line->str + start, slot->width - layout->is_ruled) -
                      line->str);
        g_string_append(line, layout->is_ruled ? "+" : "");
    } else if (spare > 0) {
        g_autofree char *padding = g_strnfill(spare, ' ');
        g_string_insert(line, slot->flush_right ? (gssize)start : -1, padding);
    }
}

/* Appends a cell and its suffix quickly. Returns false, and appends nothing, unless the value is
 * plain ASCII that fits. */
static bool append_plain_cell(GString *line, const Slot *slot, const char *value)
{
    size_t length = 0;
    while (value[length] >= ' ' && value[length] < '|')
        length++;
    size_t width = slot->width ? (size_t)slot->width : length;
    if (value[length] || length > width)
        return false;
    size_t start = line->len;
    size_t suffix = strlen(slot->suffix);
    char *cell = g_string_set_size(line, start + width + suffix)->str + start;
    memset(cell, ' ', width);
    memcpy(cell + (slot->flush_right ? width - length : 0), value, length);
    memcpy(cell + width, slot->suffix, suffix);
    return true;
}

char *layout_read_cell(const Layout *layout, const Column *column, const void *row)
{
    if (layout->read) {
        char *value = layout->read(row, column);
        return value ? value : g_strdup(column->text);
    }
    for (const Cell *cell = row; cell->key; cell++)
        if (g_str_equal(cell->key, column->key ? column->key : column->heading))
            return g_strdup(cell->value);
    return g_strdup(column->text);
}

GString *layout_format_row(const Layout *layout, const void *row)
{
    GString *line = g_string_sized_new(TYPICAL_LINE_LENGTH);
    g_string_append(line, layout->prefix ? layout->prefix : "");
    FOR_EACH_ELEMENT(const Slot, slot, layout->slots) {
        g_autofree char *value =
            row ? layout_read_cell(layout, slot->column, row) : g_strdup(slot->column->heading);
        if (!row && slot->width)
            value[MIN(strlen(value), (size_t)slot->width)] = '\0';
        if (append_plain_cell(line, slot, value ? value : ""))
            continue;
        append_cell(line, layout, slot, value);
        g_string_append(line, slot->suffix);
    }
    return line;
}

void layout_print_row(const Layout *layout, const void *row)
{
    g_autoptr(GString) line = layout_format_row(layout, row);
    puts(line->str);
}

void layout_print_heading(const Layout *layout)
{
    if (layout->no_heading)
        return;
    layout_print_row(layout, NULL);
    if (!layout->is_ruled || layout->delimiter)
        return;
    FOR_EACH_ELEMENT(const Slot, slot, layout->slots) {
        g_autofree char *rule = g_strnfill(slot->width, '-');
        printf("%s ", rule);
    }
    putchar('\n');
}

void layout_clear(Layout *layout)
{
    g_clear_pointer(&layout->slots, g_array_unref);
    g_free(layout->prefix);
}
