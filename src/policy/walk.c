#include "policy/walk.h"

#include "base/decimal.h"
#include "base/text.h"
#include "policy/document.h"

#include <string.h>

enum {
    /* With the aliases expanded, as they can multiply a small file. */
    MAX_VALUES = 500000,
    MAX_BYTES = 16 << 20,

    MAX_VALUE_BYTES = 4096, /* bytes, as for a path */
};

typedef struct {
    Reader *reader;
    yaml_document_t document;
    size_t values, bytes;
    bool is_over; /* a limit has been passed, and nothing more is read */
} Walk;

static void read_keys(Walk *walk, const yaml_node_t *node, const Key *keys, char *target,
                      const char *where);

static unsigned line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

static void remember(Walk *walk, const void *field, const yaml_node_t *node)
{
    reader_remember(walk->reader, field, line_of(node));
}

static const yaml_node_t *node_at(Walk *walk, int index)
{
    const yaml_node_t *node = yaml_document_get_node(&walk->document, index);
    walk->bytes += node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0;
    if (!walk->is_over && (++walk->values > MAX_VALUES || walk->bytes > MAX_BYTES)) {
        reader_error_at(
            walk->reader, line_of(node),
            "more than %d values or %d MiB, with the aliases expanded; shorten the file",
            MAX_VALUES, MAX_BYTES >> 20);
        walk->is_over = true;
    }
    return node;
}

/* Whether one more of a collection's items should be read. */
static bool has_room(Walk *walk, const yaml_node_t *node, const Key *key, const GPtrArray *items,
                     const char *where)
{
    if (!walk->is_over && key->max_items && items->len == key->max_items) {
        reader_error_at(walk->reader, line_of(node), "%s has more than %u entries; shorten it",
                        where, key->max_items);
        walk->is_over = true;
    }
    return !walk->is_over;
}

static bool is_empty(const yaml_node_t *node)
{
    static const char *const nulls[] = {"", "~", "null", NULL};
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains(nulls, (const char *)node->data.scalar.value);
}

/* Whether `node` is of `type` and should be read. An empty collection is fine, and is not. */
static bool expect(Walk *walk, const yaml_node_t *node, yaml_node_type_t type, const char *where)
{
    static const char *const forms[] = {
        [YAML_SCALAR_NODE] = "one value here, as in 'key: value'",
        [YAML_SEQUENCE_NODE] = "a list here, with '- ' before each item",
        [YAML_MAPPING_NODE] = "keys here, as {key: value} or indented on the lines below",
    };
    if (is_empty(node) && type != YAML_SCALAR_NODE)
        return false;
    if (is_empty(node) || node->type != type)
        reader_error_at(walk->reader, line_of(node), "%s needs %s", where, forms[type]);
    return !is_empty(node) && node->type == type && !walk->is_over;
}

static bool read_scalar(Walk *walk, const yaml_node_t *node, const Key *key, void *field,
                        const char *where)
{
    if (!expect(walk, node, YAML_SCALAR_NODE, where))
        return false;
    const char *value = (const char *)node->data.scalar.value;
    if (strnlen(value, MAX_VALUE_BYTES) != node->data.scalar.length) {
        reader_error_at(walk->reader, line_of(node),
                        "%s is over %d bytes, or has a NUL in it; shorten it", where,
                        MAX_VALUE_BYTES);
        return false;
    }
    char *text = reader_own(walk->reader, g_strstrip(g_strdup(value)), g_free);
    g_autoptr(GError) error = NULL;
    if (!key_parse(key, text, field, &error))
        reader_error_at(walk->reader, line_of(node), "%s: %s", where, error->message);
    return !error;
}

static char *read_name(Walk *walk, const yaml_node_t *node, const char *where)
{
    char *name = NULL;
    if (read_scalar(walk, node, &(Key){.type = KEY_NAME}, &name, where))
        remember(walk, name, node);
    return name;
}

static void read_item(Walk *walk, const yaml_node_t *node, const Key *key, GPtrArray *list,
                      const char *where)
{
    void *item = key->type == KEY_NAMES ? read_name(walk, node, where)
                                        : reader_new_struct(walk->reader, key->keys, key->size);
    if (key->type == KEY_LIST) {
        read_keys(walk, node, key->keys, item, where);
        remember(walk, item, node);
    }
    if (item)
        g_ptr_array_add(list, item);
}

static void read_list(Walk *walk, const yaml_node_t *node, const Key *key, GPtrArray *list,
                      const char *where)
{
    if (key->type == KEY_NAMES && node->type == YAML_SCALAR_NODE && !is_empty(node))
        read_item(walk, node, key, list, where);
    else if (expect(walk, node, YAML_SEQUENCE_NODE, where))
        for (const int *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top && has_room(walk, node, key, list, where); item++)
            read_item(walk, node_at(walk, *item), key, list, where);
}

static void read_named(Walk *walk, const yaml_node_t *node, const Key *key, NameTable *named,
                       const char *where)
{
    if (!expect(walk, node, YAML_MAPPING_NODE, where))
        return;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top && has_room(walk, node, key, named->all, where);
         pair++) {
        const yaml_node_t *label = node_at(walk, pair->key);
        const char *name = read_name(walk, label, where);
        const void *earlier = name_table_find(named, name);
        if (earlier)
            reader_error_at(walk->reader, line_of(label),
                            "duplicate key '%s' in %s; merge it with the one on line %u", name,
                            where, reader_line(walk->reader, earlier));
        if (earlier || !name)
            continue;

        void *item = reader_add_default(walk->reader, named, name, key->keys,
                                        key->keys ? key->size : sizeof(NamedCount));
        remember(walk, item, label);
        g_autofree char *inside = g_strjoin(".", where, name, NULL);
        if (key->keys)
            read_keys(walk, node_at(walk, pair->value), key->keys, item, inside);
        else
            read_scalar(walk, node_at(walk, pair->value),
                        &(Key){.type = KEY_COUNT, .max = key->max}, &((NamedCount *)item)->count,
                        inside);
    }
}

static void read_value(Walk *walk, const yaml_node_t *node, const Key *key, char *target,
                       const char *where)
{
    void *field = target + key->offset;
    unsigned errors = reader_error_count(walk->reader);
    if (key->type == KEY_SECTION)
        read_keys(walk, node, key->keys, target, where);
    else if (key->type == KEY_NAMED || key->type == KEY_COUNTS)
        read_named(walk, node, key, field, where);
    else if (key->type == KEY_NAMES || key->type == KEY_LIST)
        read_list(walk, node, key, *(GPtrArray **)field, where);
    else
        read_scalar(walk, node, key, field, where);
    if (reader_error_count(walk->reader) > errors)
        reader_refuse(walk->reader, field);
}

static const Key *find_key(Walk *walk, const yaml_node_t *label, const Key *keys, const char *where)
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
        reader_error_count(walk->reader) >= MAX_PROBLEMS ? g_strdup("") /* it will not be shown */
        : strchr(name, ':')                              ? g_strdup("put a space after the colon")
        : g_ascii_isdigit(*name)
            ? g_strdup("write decimals with a point, and numbers without commas")
            : text_suggest(name, names);
    if (reader_error_count(walk->reader) < MAX_PROBLEMS &&
        reader_hides(walk->reader, line_of(label), name))
        reader_error_at(walk->reader, line_of(label),
                        "an unknown key follows a URL; put the URL in quotes if it has a comma");
    else
        reader_error_at(walk->reader, line_of(label), "unknown key '%.200s'%s%s; %s", name,
                        where ? " in " : "", where ? where : "", suggestion);
    return NULL;
}

static void read_pair(Walk *walk, const yaml_node_pair_t *pair, const Key *keys, char *target,
                      const char *where, GHashTable *seen)
{
    const yaml_node_t *label = node_at(walk, pair->key);
    const yaml_node_t *value = node_at(walk, pair->value);
    const Key *key = find_key(walk, label, keys, where);
    if (!key)
        return;
    g_autofree char *inside = where ? g_strjoin(".", where, key->name, NULL) : g_strdup(key->name);
    const yaml_node_t *earlier = g_hash_table_lookup(seen, key);
    if (earlier)
        reader_error_at(walk->reader, line_of(label),
                        "duplicate key '%s'; merge it with the one on line %u", inside,
                        line_of(earlier));
    else
        g_hash_table_insert(seen, (void *)key, (void *)label);

    if (key[1].type == KEY_COUNTS && value->type == YAML_MAPPING_NODE)
        key++;
    if (key->type != KEY_SECTION || key->offset)
        remember(walk, target + key->offset, label);
    read_value(walk, value, key, target, inside);
}

/* In {gpu_hours: 1,000} YAML sees the value 1, and then the key 000. Call it for any pair but the
 * first. */
static bool check_split_number(Walk *walk, const yaml_node_pair_t *pair, const char *where)
{
    const yaml_node_t *head = yaml_document_get_node(&walk->document, pair[-1].value);
    const yaml_node_t *tail = yaml_document_get_node(&walk->document, pair->key);
    if (head->type != YAML_SCALAR_NODE || tail->type != YAML_SCALAR_NODE ||
        head->end_mark.index + 1 != tail->start_mark.index ||
        !g_ascii_isdigit(*tail->data.scalar.value))
        return true;
    g_autofree char *text =
        g_strdup_printf("%.20s,%.20s", head->data.scalar.value, tail->data.scalar.value);
    g_autoptr(GError) error = NULL;
    if (!decimal_check_unambiguous(text, text, &error))
        reader_error_at(walk->reader, line_of(tail), "%s: %s", where ? where : "the policy",
                        error->message);
    return !error;
}

static void read_keys(Walk *walk, const yaml_node_t *node, const Key *keys, char *target,
                      const char *where)
{
    if (!expect(walk, node, YAML_MAPPING_NODE, where ? where : "the policy"))
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top && !walk->is_over; pair++)
        if (pair == node->data.mapping.pairs.start || check_split_number(walk, pair, where))
            read_pair(walk, pair, keys, target, where, seen);
    for (const Key *key = keys; key->name; key++)
        if (key->required && !walk->is_over && !g_hash_table_contains(seen, key))
            reader_error_at(walk->reader, line_of(node), "%s lacks '%s'; add '%s: %s'",
                            where ? where : "the policy", key->name, key->name,
                            where ? "..." : "1");
}

bool walk_file(Reader *reader, const GString *text, const Key *keys, void *target)
{
    Walk walk = {reader};
    unsigned line = 0;
    g_autoptr(GError) error = NULL;
    if (!document_load(&walk.document, text->str, text->len, &line, &error)) {
        reader_error_at(reader, line, "%s", error->message);
        return false;
    }
    const yaml_node_t *root = yaml_document_get_root_node(&walk.document);
    bool has_keys = root && root->type == YAML_MAPPING_NODE;
    if (has_keys) {
        reader_set_defaults(reader, keys, target);
        read_keys(&walk, root, keys, target, NULL);
    } else {
        reader_error_at(
            reader, root ? line_of(root) : 1,
            "the file has no keys; begin with 'version: 1', or with what `fatia init` prints");
    }
    yaml_document_delete(&walk.document);
    return has_keys && !walk.is_over;
}
