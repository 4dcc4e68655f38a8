/* walk.c - fills a policy from its YAML text, by the tables of keys.
 *
 * `where` is always the path of the value that is being read, such as "users.ana.shares". It is
 * NULL for the top of the file. */
#include "base/decimal.h"
#include "base/text.h"
#include "policy/reader.h"

#include <string.h>
#include <yaml.h>

enum {
    MAX_DEPTH = 16,         /* The format needs five levels. */
    MAX_ALIASES = 2000,     /* libyaml finds each by a linear search. Anchors count too. */
    MAX_VALUES = 500000,    /* Aliases can multiply a small file, so each use of one counts. */
    MAX_BYTES = 16 << 20,   /* This is for all values together, with the aliases expanded. */
    MAX_VALUE_BYTES = 4096, /* This is enough for a path. */
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

typedef struct {
    Reader *reader;
    yaml_document_t *document;
    size_t values, bytes;
    bool is_over_limit; /* Nothing more is read then. */
} Walk;

/* Reports an error at a position in the text, and yields false. */
#define fail_at(reader, mark, ...)                                                                 \
    ({                                                                                             \
        reader_report(reader, false, (mark).line + 1, __VA_ARGS__);                                \
        false;                                                                                     \
    })
#define fail_node(walk, node, ...) fail_at((walk)->reader, (node)->start_mark, __VA_ARGS__)

static void read_keys(Walk *walk, const yaml_node_t *node, const Key *keys, char *target,
                      const char *where);

static unsigned line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

static void remember(Walk *walk, const void *field, const yaml_node_t *node)
{
    g_hash_table_insert(walk->reader->lines, (void *)field, GUINT_TO_POINTER(line_of(node)));
}

static const yaml_node_t *node_at(Walk *walk, int index)
{
    const yaml_node_t *node = yaml_document_get_node(walk->document, index);
    walk->bytes += node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0;
    if (!walk->is_over_limit && (++walk->values > MAX_VALUES || walk->bytes > MAX_BYTES)) {
        fail_node(walk, node,
                  "more than %d values or %d MiB, with the aliases expanded; shorten the file",
                  MAX_VALUES, MAX_BYTES >> 20);
        walk->is_over_limit = true;
    }
    return node;
}

/* Whether one more of a collection's items should be read. */
static bool may_add_item(Walk *walk, const yaml_node_t *node, const Key *key,
                         const GPtrArray *items, const char *where)
{
    if (!walk->is_over_limit && key->max_items && items->len == key->max_items) {
        fail_node(walk, node, "%s has more than %u entries; shorten it", where, key->max_items);
        walk->is_over_limit = true;
    }
    return !walk->is_over_limit;
}

static bool is_empty(const yaml_node_t *node)
{
    static const char *const nulls[] = {"", "~", "null", NULL};
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains(nulls, (const char *)node->data.scalar.value);
}

/* Whether `node` is of `type` and should be read. An empty collection is valid, but is not read. */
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
        return fail_node(walk, node, "%s needs %s", where, forms[type]);
    return !walk->is_over_limit;
}

static bool read_scalar(Walk *walk, const yaml_node_t *node, const Key *key, void *field,
                        const char *where)
{
    if (!expect(walk, node, YAML_SCALAR_NODE, where))
        return false;
    const char *value = (const char *)node->data.scalar.value;
    if (strnlen(value, MAX_VALUE_BYTES) != node->data.scalar.length)
        return fail_node(walk, node, "%s is over %d bytes, or has a NUL in it; shorten it", where,
                         MAX_VALUE_BYTES);
    char *text = reader_own(walk->reader, g_strstrip(g_strdup(value)), g_free);
    g_autoptr(GError) error = NULL;
    return key_parse(key, text, field, &error) ||
           fail_node(walk, node, "%s: %s", where, error->message);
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
             item < node->data.sequence.items.top && may_add_item(walk, node, key, list, where);
             item++)
            read_item(walk, node_at(walk, *item), key, list, where);
}

static void read_named(Walk *walk, const yaml_node_t *node, const Key *key, NameTable *table,
                       const char *where)
{
    if (!expect(walk, node, YAML_MAPPING_NODE, where))
        return;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top && may_add_item(walk, node, key, table->all, where);
         pair++) {
        const yaml_node_t *label = node_at(walk, pair->key);
        const char *name = read_name(walk, label, where);
        const void *earlier = name_table_find(table, name);
        if (earlier)
            fail_node(walk, label, "duplicate key '%s' in %s; merge it with the one on line %u",
                      name, where, reader_line(walk->reader, earlier));
        if (earlier || !name)
            continue;

        void *item = reader_add_default(walk->reader, table, name, key->keys,
                                        key->keys ? key->size : sizeof(NamedCount));
        remember(walk, item, label);
        g_autofree char *inside = g_strjoin(".", where, name, NULL);
        const yaml_node_t *value = node_at(walk, pair->value);
        if (key->keys)
            read_keys(walk, value, key->keys, item, inside);
        else
            read_scalar(walk, value, &(Key){.type = KEY_COUNT, .max = key->max},
                        &((NamedCount *)item)->count, inside);
    }
}

static void read_value(Walk *walk, const yaml_node_t *node, const Key *key, char *target,
                       const char *where)
{
    void *field = target + key->offset;
    unsigned errors = walk->reader->errors;
    if (key->type == KEY_SECTION)
        read_keys(walk, node, key->keys, target, where);
    else if (key->type == KEY_NAMED || key->type == KEY_COUNTS)
        read_named(walk, node, key, field, where);
    else if (key->type == KEY_NAMES || key->type == KEY_LIST)
        read_list(walk, node, key, *(GPtrArray **)field, where);
    else
        read_scalar(walk, node, key, field, where);
    if (walk->reader->errors > errors)
        g_hash_table_add(walk->reader->refused, field);
}

static char *suggest_key(const char *name, const Key *keys)
{
    if (strchr(name, ':'))
        return g_strdup("put a space after the colon");
    if (g_ascii_isdigit(*name))
        return g_strdup("write decimals with a point, and numbers without commas");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Key *key = keys; key->name; key++)
        if (key->type != KEY_COUNTS)
            g_ptr_array_add(names, (char *)key->name);
    return text_suggest(name, names);
}

static const Key *find_key(Walk *walk, const yaml_node_t *label, const Key *keys, const char *where)
{
    const char *name =
        label->type == YAML_SCALAR_NODE ? (const char *)label->data.scalar.value : "?";
    for (const Key *key = keys; key->name; key++)
        if (g_ascii_strcasecmp(key->name, name) == 0)
            return key;
    bool is_shown = walk->reader->errors < MAX_PROBLEMS;
    g_autofree char *suggestion = is_shown ? suggest_key(name, keys) : g_strdup("");
    if (is_shown && reader_hides(walk->reader, line_of(label), name))
        fail_node(walk, label,
                  "an unknown key follows a URL; put the URL in quotes if it has a comma");
    else
        fail_node(walk, label, "unknown key '%.200s'%s%s; %s", name, where ? " in " : "",
                  where ? where : "", suggestion);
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
        fail_node(walk, label, "duplicate key '%s'; merge it with the one on line %u", inside,
                  line_of(earlier));
    else
        g_hash_table_insert(seen, (void *)key, (void *)label);

    if (key[1].type == KEY_COUNTS && value->type == YAML_MAPPING_NODE)
        key++;
    if (key->type != KEY_SECTION || key->offset)
        remember(walk, target + key->offset, label);
    read_value(walk, value, key, target, inside);
}

/* Refuses {gpu_hours: 1,000}, where YAML sees the value 1 and then the key 000. `pair` must not be
 * the first of its mapping. */
static bool check_split_number(Walk *walk, const yaml_node_pair_t *pair, const char *where)
{
    const yaml_node_t *head = yaml_document_get_node(walk->document, pair[-1].value);
    const yaml_node_t *tail = yaml_document_get_node(walk->document, pair->key);
    if (head->type != YAML_SCALAR_NODE || tail->type != YAML_SCALAR_NODE ||
        head->end_mark.index + 1 != tail->start_mark.index ||
        !g_ascii_isdigit(*tail->data.scalar.value))
        return true;
    g_autofree char *text =
        g_strdup_printf("%.20s,%.20s", head->data.scalar.value, tail->data.scalar.value);
    g_autoptr(GError) error = NULL;
    return decimal_check_unambiguous(text, text, &error) ||
           fail_node(walk, tail, "%s: %s", where, error->message);
}

static void read_keys(Walk *walk, const yaml_node_t *node, const Key *keys, char *target,
                      const char *where)
{
    const char *title = where ? where : "the policy";
    if (!expect(walk, node, YAML_MAPPING_NODE, title))
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top && !walk->is_over_limit; pair++)
        if (pair == node->data.mapping.pairs.start || check_split_number(walk, pair, title))
            read_pair(walk, pair, keys, target, where, seen);
    for (const Key *key = keys; key->name; key++)
        if (key->required && !walk->is_over_limit && !g_hash_table_contains(seen, key))
            fail_node(walk, node, "%s lacks '%s'; add '%s: %s'", title, key->name, key->name,
                      where ? "..." : "1");
}

static void open_parser(yaml_parser_t *parser, const GString *text)
{
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const yaml_char_t *)text->str, text->len);
}

static bool fail_syntax(Reader *reader, const yaml_parser_t *parser)
{
    if (parser->error == YAML_READER_ERROR) {
        yaml_mark_t mark = {0};
        for (size_t i = 0; i < parser->problem_offset; i++)
            mark.line += reader->text->str[i] == '\n';
        return fail_at(reader, mark, "%s; save the file as UTF-8 text", parser->problem);
    }

    /* An unclosed bracket or quote is noticed far below where it opens. */
    const char *context = parser->context ? parser->context : "";
    bool unclosed =
        strstr(context, "flow") || strstr(context, "quoted") || strstr(context, "simple key");
    return fail_at(reader, unclosed ? parser->context_mark : parser->problem_mark, "%s%s%s; %s",
                   parser->problem, *context ? " " : "", context,
                   unclosed ? "check this line's colons, commas, brackets and quotes"
                            : "write 'key: value', and indent evenly with spaces, not tabs");
}

/* Scans the text without building anything, so that a file over the limits is refused before it
 * costs much. Syntax errors are left for load_document to report. */
static bool check_limits(Reader *reader)
{
    g_auto(yaml_parser_t) parser = {0};
    open_parser(&parser, reader->text);
    int depth = 0;
    int aliases = 0;
    for (yaml_token_t token; yaml_parser_scan(&parser, &token) && token.type != YAML_NO_TOKEN;) {
        yaml_token_type_t type = token.type;
        yaml_mark_t mark = token.start_mark;
        yaml_token_delete(&token);
        aliases += type == YAML_ALIAS_TOKEN || type == YAML_ANCHOR_TOKEN;
        depth += type == YAML_BLOCK_MAPPING_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN ||
                 type == YAML_BLOCK_SEQUENCE_START_TOKEN || type == YAML_FLOW_SEQUENCE_START_TOKEN;
        depth -=
            depth > 0 && (type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN ||
                          type == YAML_FLOW_SEQUENCE_END_TOKEN);
        /* libyaml compares each tag with all the others, and copies it into each of its values. */
        if (type == YAML_TAG_DIRECTIVE_TOKEN)
            return fail_at(reader, mark, "a policy has no tags; remove this %%TAG");
        if (depth > MAX_DEPTH)
            return fail_at(reader, mark, "nested more than %d deep; check the brackets", MAX_DEPTH);
        if (aliases > MAX_ALIASES)
            return fail_at(reader, mark, "more than %d anchors and aliases; write the values out",
                           MAX_ALIASES);
    }
    return true;
}

/* Loads the first YAML document. A second one is refused, because it would be ignored. */
static bool load_document(Reader *reader, yaml_document_t *document)
{
    g_auto(yaml_parser_t) parser = {0};
    open_parser(&parser, reader->text);
    if (!yaml_parser_load(&parser, document))
        return fail_syntax(reader, &parser);
    for (yaml_event_t event; yaml_parser_parse(&parser, &event);) {
        yaml_event_type_t type = event.type;
        yaml_mark_t mark = event.start_mark;
        yaml_event_delete(&event);
        if (type == YAML_NO_EVENT)
            return true;
        if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT)
            return fail_at(reader, mark,
                           "this is in a second YAML document; remove the '---' above it");
    }
    return fail_syntax(reader, &parser);
}

bool walk_file(Reader *reader, Policy *policy)
{
    reader_set_defaults(reader, policy_keys, (char *)policy);
    g_auto(yaml_document_t) document = {0};
    if (!check_limits(reader) || !load_document(reader, &document))
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return fail_at(
            reader, root ? root->start_mark : (yaml_mark_t){0},
            "the file has no keys; begin with 'version: 1', or with what `fatia init` prints");
    Walk walk = {reader, &document};
    read_keys(&walk, root, policy_keys, (char *)policy, NULL);
    return !walk.is_over_limit;
}
