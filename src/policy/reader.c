#include "policy/reader.h"

#include "base/text.h"
#include "base/url.h"

#include <string.h>

enum {
    MAX_QUOTE_BYTES = 200,     /* A message repeats this much of a line. */
    MAX_SEARCHED_BYTES = 2000, /* This much of the line is first searched for secrets. */
};

typedef struct {
    void *object;
    GDestroyNotify destroy;
} Owned;

static void owned_destroy(void *pointer)
{
    Owned *owned = pointer;
    owned->destroy(owned->object);
    g_free(owned);
}

static void problem_destroy(void *pointer)
{
    Problem *problem = pointer;
    g_free(problem->message);
    g_free(problem->source);
    g_free(problem);
}

Reader reader_create(const PolicySource *source, const GString *text)
{
    return (Reader){
        .source = source,
        .text = text,
        .lines = g_hash_table_new(NULL, NULL),
        .refused = g_hash_table_new(NULL, NULL),
        .owned = g_ptr_array_new_with_free_func(owned_destroy),
        .problems = g_ptr_array_new_with_free_func(problem_destroy),
    };
}

void reader_clear(Reader *reader)
{
    g_hash_table_unref(reader->lines);
    g_hash_table_unref(reader->refused);
    g_ptr_array_unref(reader->owned);
    g_ptr_array_unref(reader->problems);
}

void *reader_own(Reader *reader, void *object, GDestroyNotify destroy)
{
    g_ptr_array_add(reader->owned, NEW(Owned, object, destroy));
    return object;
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

void reader_report(Reader *reader, bool is_warning, unsigned line, const char *format, ...)
{
    unsigned earlier = is_warning ? reader->problems->len : reader->errors++;
    if (earlier >= MAX_PROBLEMS)
        return;
    char message[4 * MAX_QUOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    line = MAX(line, 1);
    g_autofree char *hidden = url_hide_secrets(message);
    g_ptr_array_add(reader->problems, NEW(Problem, is_warning, line, text_printable(hidden),
                                          quote_line(reader, line)));
}

unsigned reader_line(const Reader *reader, const void *field)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(reader->lines, field));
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

GPtrArray *reader_new_array(Reader *reader)
{
    return reader_own(reader, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GHashTable *reader_new_index(Reader *reader)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    return reader_own(reader, index, (GDestroyNotify)g_hash_table_unref);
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
            *(GPtrArray **)field = reader_new_array(reader);
        else if (key->type == KEY_NAMED || key->type == KEY_COUNTS)
            *(NameTable *)field = (NameTable){reader_new_array(reader), reader_new_index(reader)};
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
