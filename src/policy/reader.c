#include "policy/reader.h"

#include "base/each.h"
#include "base/text.h"
#include "policy/document.h"

#include <string.h>

enum {
    MOST_PROBLEMS = 100,
    MOST_VALUES = 500000, /* aliases can multiply a small file */
    LONGEST_QUOTE = 200,  /* bytes of the file to repeat in a message */
};

struct Reader {
    const GString *text;
    yaml_document_t document;
    unsigned values;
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

static char *quote_line(const Reader *reader, unsigned line)
{
    const char *start = reader->text->str;
    for (; start && line > 1; line--)
        start = strchr(start, '\n') ? strchr(start, '\n') + 1 : NULL;
    g_autofree char *text =
        start ? g_strndup(start, MIN(strcspn(start, "\r\n"), LONGEST_QUOTE)) : g_strdup("");
    return text_printable(g_strchomp(g_strdelimit(text, "\t", ' ')));
}

G_GNUC_PRINTF(4, 0)
static void report(Reader *reader, bool is_warning, unsigned line, const char *format,
                   va_list arguments)
{
    unsigned earlier = is_warning ? reader->problems->len : reader->errors++;
    if (earlier >= MOST_PROBLEMS)
        return;
    char message[4 * LONGEST_QUOTE];
    g_vsnprintf(message, sizeof message, format, arguments);
    line = MAX(line, 1);
    Problem problem = {is_warning, line, text_printable(message), quote_line(reader, line)};
    g_ptr_array_add(reader->problems, g_memdup2(&problem, sizeof problem));
}

G_GNUC_PRINTF(3, 4) static void error_at(Reader *reader, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader, false, line, format, arguments);
    va_end(arguments);
}

static unsigned line_of_field(const Reader *reader, const void *field)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(reader->lines, field));
}

void reader_error(Reader *reader, const void *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader, false, line_of_field(reader, field), format, arguments);
    va_end(arguments);
}

void reader_warn(Reader *reader, const void *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(reader, true, line_of_field(reader, field), format, arguments);
    va_end(arguments);
}

bool reader_has(const Reader *reader, const void *field)
{
    return line_of_field(reader, field) != 0;
}

bool reader_refused(const Reader *reader, const void *field)
{
    return g_hash_table_contains(reader->refused, field);
}

void *reader_refer(Reader *reader, const void *field, const Named *named, const char *kind,
                   const char *name)
{
    void *found = named_find(named, name);
    if (!found && name && reader->errors < MOST_PROBLEMS) {
        g_autofree char *suggestion = named_suggest(named, name);
        reader_error(reader, field, "%s '%s' is not defined; %s", kind, name, suggestion);
    }
    return found;
}

bool reader_has_errors(const Reader *reader)
{
    return reader->errors > 0;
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

/* Defaults */

static GPtrArray *new_array(Reader *reader)
{
    return reader_own(reader, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

static void set_defaults(Reader *reader, const Key *keys, char *target)
{
    for (const Key *key = keys; key->name; key++) {
        void *field = target + key->offset;
        if (key->fallback)
            key_parse(key, (char *)key->fallback, field, NULL);
        else if (key->type == KEY_SECTION)
            set_defaults(reader, key->keys, target);
        else if (key->type == KEY_NAMES || key->type == KEY_LIST)
            *(GPtrArray **)field = new_array(reader);
        else if (key->type == KEY_NAMED || key->type == KEY_COUNTS)
            *(Named *)field = (Named){new_array(reader),
                                      reader_own(reader, g_hash_table_new(g_str_hash, g_str_equal),
                                                 (GDestroyNotify)g_hash_table_unref)};
    }
}

static void *new_struct(Reader *reader, const Key *keys, size_t size)
{
    char *target = reader_own(reader, g_malloc0(size), g_free);
    if (keys)
        set_defaults(reader, keys, target);
    return target;
}

void *reader_add_default(Reader *reader, Named *named, const char *name, const Key *keys,
                         size_t size)
{
    char **item = new_struct(reader, keys, size);
    *item = reader_own(reader, g_strdup(name), g_free);
    g_ptr_array_add(named->all, item);
    g_hash_table_insert(named->by_name, *item, item);
    return item;
}

/* The walk over the tree */

static void read_keys(Reader *reader, const yaml_node_t *node, const Key *keys, char *target,
                      const char *where);

static unsigned line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

static void remember(Reader *reader, const void *field, const yaml_node_t *node)
{
    g_hash_table_insert(reader->lines, (void *)field, GUINT_TO_POINTER(line_of(node)));
}

static const yaml_node_t *node_at(Reader *reader, int index)
{
    const yaml_node_t *node = yaml_document_get_node(&reader->document, index);
    if (++reader->values == MOST_VALUES)
        error_at(reader, line_of(node),
                 "more than %d values, with the aliases expanded; shorten the file", MOST_VALUES);
    return node;
}

static bool is_empty(const yaml_node_t *node)
{
    static const char *const nulls[] = {"", "~", "null", NULL};
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains(nulls, (const char *)node->data.scalar.value);
}

/* Whether `node` is of `type` and should be read. An empty collection is fine, and is not. */
static bool expect(Reader *reader, const yaml_node_t *node, yaml_node_type_t type,
                   const char *where)
{
    static const char *const forms[] = {
        [YAML_SCALAR_NODE] = "one value here, as in 'key: value'",
        [YAML_SEQUENCE_NODE] = "a list here, with '- ' before each item",
        [YAML_MAPPING_NODE] = "keys here, as {key: value} or indented on the lines below",
    };
    if (is_empty(node) && type != YAML_SCALAR_NODE)
        return false;
    if (is_empty(node) || node->type != type)
        error_at(reader, line_of(node), "%s needs %s", where, forms[type]);
    return !is_empty(node) && node->type == type && reader->values < MOST_VALUES;
}

static bool read_scalar(Reader *reader, const yaml_node_t *node, const Key *key, void *field,
                        const char *where)
{
    if (!expect(reader, node, YAML_SCALAR_NODE, where))
        return false;
    char *text = reader_own(reader,
                            g_strstrip(g_strndup((const char *)node->data.scalar.value,
                                                 MIN(node->data.scalar.length, PATH_MAX))),
                            g_free);
    g_autoptr(GError) error = NULL;
    if (!key_parse(key, text, field, &error))
        error_at(reader, line_of(node), "%s: %s", where, error->message);
    return !error;
}

static char *read_name(Reader *reader, const yaml_node_t *node, const char *where)
{
    char *name = NULL;
    if (read_scalar(reader, node, &(Key){.type = KEY_NAME}, &name, where))
        remember(reader, name, node);
    return name;
}

static void read_item(Reader *reader, const yaml_node_t *node, const Key *key, GPtrArray *list,
                      const char *where)
{
    void *item = key->type == KEY_NAMES ? read_name(reader, node, where)
                                        : new_struct(reader, key->keys, key->size);
    if (key->type == KEY_LIST) {
        read_keys(reader, node, key->keys, item, where);
        remember(reader, item, node);
    }
    if (item)
        g_ptr_array_add(list, item);
}

static void read_list(Reader *reader, const yaml_node_t *node, const Key *key, GPtrArray *list,
                      const char *where)
{
    if (key->type == KEY_NAMES && node->type == YAML_SCALAR_NODE && !is_empty(node))
        read_item(reader, node, key, list, where);
    else if (expect(reader, node, YAML_SEQUENCE_NODE, where))
        for (const int *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            read_item(reader, node_at(reader, *item), key, list, where);
}

static void read_named(Reader *reader, const yaml_node_t *node, const Key *key, Named *named,
                       const char *where)
{
    if (!expect(reader, node, YAML_MAPPING_NODE, where))
        return;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *label = node_at(reader, pair->key);
        const char *name = read_name(reader, label, where);
        const void *earlier = named_find(named, name);
        if (earlier)
            error_at(reader, line_of(label),
                     "duplicate key '%s' in %s; merge it with the one on line %u", name, where,
                     line_of_field(reader, earlier));
        if (earlier || !name)
            continue;

        void *item = reader_add_default(reader, named, name, key->keys,
                                        key->keys ? key->size : sizeof(NamedCount));
        remember(reader, item, label);
        g_autofree char *inside = g_strjoin(".", where, name, NULL);
        if (key->keys)
            read_keys(reader, node_at(reader, pair->value), key->keys, item, inside);
        else
            read_scalar(reader, node_at(reader, pair->value),
                        &(Key){.type = KEY_COUNT, .max = key->max}, &((NamedCount *)item)->count,
                        inside);
    }
}

static void read_value(Reader *reader, const yaml_node_t *node, const Key *key, char *target,
                       const char *where)
{
    void *field = target + key->offset;
    unsigned errors = reader->errors;
    if (key->type == KEY_SECTION)
        read_keys(reader, node, key->keys, target, where);
    else if (key->type == KEY_NAMED || key->type == KEY_COUNTS)
        read_named(reader, node, key, field, where);
    else if (key->type == KEY_NAMES || key->type == KEY_LIST)
        read_list(reader, node, key, *(GPtrArray **)field, where);
    else
        read_scalar(reader, node, key, field, where);
    if (reader->errors > errors)
        g_hash_table_add(reader->refused, field);
}

static const Key *find_key(Reader *reader, const yaml_node_t *label, const Key *keys,
                           const char *where)
{
    const char *name =
        label->type == YAML_SCALAR_NODE ? (const char *)label->data.scalar.value : "?";
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Key *key = keys; key->name; key++) {
        if (g_ascii_strcasecmp(key->name, name) == 0)
            return key;
        if (key->type != KEY_COUNTS)
            g_ptr_array_add(names, (char *)key->name);
    }
    g_autofree char *suggestion =
        strchr(name, ':') ? g_strdup("put a space after the colon")
        : g_ascii_isdigit(*name)
            ? g_strdup("write decimals with a point, and numbers without commas")
            : text_suggest(name, names);
    error_at(reader, line_of(label), "unknown key '%.*s'%s%s; %s", LONGEST_QUOTE, name,
             where ? " in " : "", where ? where : "", suggestion);
    return NULL;
}

static void read_pair(Reader *reader, const yaml_node_pair_t *pair, const Key *keys, char *target,
                      const char *where, GHashTable *seen)
{
    const yaml_node_t *label = node_at(reader, pair->key);
    const yaml_node_t *value = node_at(reader, pair->value);
    const Key *key = find_key(reader, label, keys, where);
    if (!key)
        return;
    g_autofree char *inside = where ? g_strjoin(".", where, key->name, NULL) : g_strdup(key->name);
    const yaml_node_t *earlier = g_hash_table_lookup(seen, key);
    if (earlier)
        error_at(reader, line_of(label), "duplicate key '%s'; merge it with the one on line %u",
                 inside, line_of(earlier));
    else
        g_hash_table_insert(seen, (void *)key, (void *)label);

    if (key[1].type == KEY_COUNTS && value->type == YAML_MAPPING_NODE)
        key++;
    if (key->type != KEY_SECTION || key->offset)
        remember(reader, target + key->offset, label);
    read_value(reader, value, key, target, inside);
}

static void read_keys(Reader *reader, const yaml_node_t *node, const Key *keys, char *target,
                      const char *where)
{
    if (!expect(reader, node, YAML_MAPPING_NODE, where ? where : "the policy"))
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        read_pair(reader, pair, keys, target, where, seen);
    for (const Key *key = keys; key->name; key++)
        if (key->required && !g_hash_table_contains(seen, key))
            error_at(reader, line_of(node), "%s lacks '%s'; add '%s: %s'",
                     where ? where : "the policy", key->name, key->name, where ? "..." : "1");
}

bool reader_read(Reader *reader, const Key *keys, void *target)
{
    unsigned line = 0;
    g_autoptr(GError) error = NULL;
    if (!document_load(&reader->document, reader->text->str, reader->text->len, &line, &error)) {
        error_at(reader, line, "%s", error->message);
        return false;
    }
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    bool has_keys = root && root->type == YAML_MAPPING_NODE;
    if (has_keys) {
        set_defaults(reader, keys, target);
        read_keys(reader, root, keys, target, NULL);
    } else {
        error_at(reader, root ? line_of(root) : 1,
                 "the file has no keys; begin with 'version: 1', or with what `fatia init` prints");
    }
    yaml_document_delete(&reader->document);
    return has_keys;
}
