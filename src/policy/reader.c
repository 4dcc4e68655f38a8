#include "policy/reader.h"

#include "base/foreach.h"
#include "base/text.h"
#include "base/url.h"

#include <string.h>

enum {
    MAX_QUOTE_BYTES = 200,     /* bytes of the file to repeat in a message */
    MAX_SEARCHED_BYTES = 2000, /* bytes of a line in which to look for secrets first */
};

struct Reader {
    const GString *text;
    GHashTable *lines;   /* a field's address -> its line */
    GHashTable *refused; /* fields' addresses */
    GPtrArray *owned, *problems;
    unsigned errors;
};

typedef struct {
    void *thing;
    GDestroyNotify destroy;
} Owned;

static void release(void *pointer)
{
    Owned *owned = pointer;
    owned->destroy(owned->thing);
    g_free(owned);
}

static void problem_destroy(void *pointer)
{
    Problem *problem = pointer;
    g_free(problem->message);
    g_free(problem->source);
    g_free(problem);
}

Reader *reader_create(const GString *text)
{
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){
        .text = text,
        .lines = g_hash_table_new(NULL, NULL),
        .refused = g_hash_table_new(NULL, NULL),
        .owned = g_ptr_array_new_with_free_func(release),
        .problems = g_ptr_array_new_with_free_func(problem_destroy),
    };
    return reader;
}

void reader_destroy(Reader *reader)
{
    g_hash_table_unref(reader->lines);
    g_hash_table_unref(reader->refused);
    g_ptr_array_unref(reader->owned);
    g_ptr_array_unref(reader->problems);
    g_free(reader);
}

GPtrArray *reader_owned(Reader *reader)
{
    return reader->owned;
}

void *reader_own(Reader *reader, void *thing, GDestroyNotify destroy)
{
    g_ptr_array_add(reader->owned, g_memdup2(&(Owned){thing, destroy}, sizeof(Owned)));
    return thing;
}

/* A URL with a mistake may not look like one, so the whole value of such a key is hidden. */
static char *hide_secrets(const char *line)
{
    g_autoptr(GRegex) value =
        g_regex_new("\\b((?:url|mail|webhook|password|token|secret)[\"']?\\s*:\\s*)"
                    "(\"(\\\\.|[^\"])*\"?|'(''|[^'])*'?|[^\\s{#](.*@)?\\S*)",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autofree char *hidden = g_regex_replace(value, line, -1, 0, "\\1***", 0, NULL);
    return url_hide_secrets(hidden ? hidden : "");
}

static char *quote_line(const Reader *reader, unsigned line)
{
    const char *start = reader->text->str;
    for (; start && line > 1; line--)
        start = strchr(start, '\n') ? strchr(start, '\n') + 1 : NULL;
    g_autofree char *whole =
        start ? g_strndup(start, MIN(strcspn(start, "\r\n"), MAX_SEARCHED_BYTES)) : g_strdup("");
    g_autofree char *hidden = hide_secrets(whole);
    g_autofree char *text = g_strndup(hidden, MAX_QUOTE_BYTES);
    return text_printable(g_strchomp(g_strdelimit(text, "\t", ' ')));
}

bool reader_hides(const Reader *reader, unsigned line, const char *text)
{
    g_autofree char *shown = quote_line(reader, line);
    return strstr(shown, "***") && !strstr(shown, text);
}

G_GNUC_PRINTF(4, 0)
static void report(Reader *reader, bool is_warning, unsigned line, const char *format,
                   va_list arguments)
{
    unsigned earlier = is_warning ? reader->problems->len : reader->errors++;
    if (earlier >= MAX_PROBLEMS)
        return;
    char message[4 * MAX_QUOTE_BYTES];
    g_vsnprintf(message, sizeof message, format, arguments);
    line = MAX(line, 1);
    g_autofree char *hidden = url_hide_secrets(message);
    Problem problem = {is_warning, line, text_printable(hidden), quote_line(reader, line)};
    g_ptr_array_add(reader->problems, g_memdup2(&problem, sizeof problem));
}

void reader_error_at(Reader *reader, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader, false, line, format, arguments);
    va_end(arguments);
}

unsigned reader_line(const Reader *reader, const void *field)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(reader->lines, field));
}

void reader_remember(Reader *reader, const void *field, unsigned line)
{
    g_hash_table_insert(reader->lines, (void *)field, GUINT_TO_POINTER(line));
}

void reader_refuse(Reader *reader, const void *field)
{
    g_hash_table_add(reader->refused, (void *)field);
}

void reader_error(Reader *reader, const void *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader, false, reader_line(reader, field), format, arguments);
    va_end(arguments);
}

void reader_warn(Reader *reader, const void *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader, true, reader_line(reader, field), format, arguments);
    va_end(arguments);
}

bool reader_has(const Reader *reader, const void *field)
{
    return reader_line(reader, field) != 0;
}

bool reader_refused(const Reader *reader, const void *field)
{
    return g_hash_table_contains(reader->refused, field);
}

void *reader_refer(Reader *reader, const void *field, const NameTable *named, const char *kind,
                   const char *name)
{
    void *found = name_table_find(named, name);
    if (!found && name && reader->errors < MAX_PROBLEMS) {
        g_autofree char *suggestion = name_table_suggest(named, name);
        reader_error(reader, field, "%s '%s' is not defined; %s", kind, name, suggestion);
    }
    return found;
}

unsigned reader_error_count(const Reader *reader)
{
    return reader->errors;
}

static int compare_problems(const void *a, const void *b)
{
    return COMPARE((*(Problem *const *)a)->line, (*(Problem *const *)b)->line);
}

GPtrArray *reader_problems(Reader *reader)
{
    g_ptr_array_sort(reader->problems, compare_problems);
    return g_ptr_array_ref(reader->problems);
}

static GPtrArray *new_array(Reader *reader)
{
    return reader_own(reader, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

void reader_set_defaults(Reader *reader, const Key *keys, char *target)
{
    for (const Key *key = keys; key->name; key++) {
        void *field = target + key->offset;
        if (key->default_text)
            key_parse(key, (char *)key->default_text, field, NULL);
        else if (key->type == KEY_SECTION)
            reader_set_defaults(reader, key->keys, target);
        else if (key->type == KEY_NAMES || key->type == KEY_LIST)
            *(GPtrArray **)field = new_array(reader);
        else if (key->type == KEY_NAMED || key->type == KEY_COUNTS)
            *(NameTable *)field = (NameTable){
                new_array(reader), reader_own(reader, g_hash_table_new(g_str_hash, g_str_equal),
                                              (GDestroyNotify)g_hash_table_unref)};
    }
}

void *reader_new_struct(Reader *reader, const Key *keys, size_t size)
{
    char *target = reader_own(reader, g_malloc0(size), g_free);
    if (keys)
        reader_set_defaults(reader, keys, target);
    return target;
}

void *reader_add_default(Reader *reader, NameTable *named, const char *name, const Key *keys,
                         size_t size)
{
    char **item = reader_new_struct(reader, keys, size);
    *item = reader_own(reader, g_strdup(name), g_free);
    g_ptr_array_add(named->all, item);
    g_hash_table_insert(named->by_name, *item, item);
    return item;
}
