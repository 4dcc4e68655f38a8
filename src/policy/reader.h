/* reader.h - the state of one reading of a policy file, and the stages of that reading.
 *
 * The reader remembers the line that each field came from, by the field's address. Later checks
 * point at a line by naming the field: reader_error(reader, &user->account, ...). A name in a
 * list is known by the name's own address, and a whole struct by its first member's. */
#pragma once

#include "policy/key.h"

enum { MAX_PROBLEMS = 100 }; /* Later ones are not kept. */

typedef struct {
    const PolicySource *source;
    const GString *text;
    GHashTable *lines;   /* from a field's address to its line */
    GHashTable *refused; /* the addresses of the fields whose values had errors */
    GPtrArray *owned;    /* everything that was allocated for the policy */
    GPtrArray *problems;
    unsigned errors;
} Reader;

/* `source` and `text` must outlive the reader. */
Reader reader_create(const PolicySource *source, const GString *text);
void reader_clear(Reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* Makes `object` last as long as the policy, and returns it. */
void *reader_own(Reader *reader, void *object, GDestroyNotify destroy);
GPtrArray *reader_new_array(Reader *reader);
GHashTable *reader_new_index(Reader *reader);

void reader_set_defaults(Reader *reader, const Key *keys, char *target);

/* Returns a struct of `size` bytes with the defaults of `keys`, which may be NULL. */
void *reader_new_struct(Reader *reader, const Key *keys, size_t size);

/* Adds to `table` a new struct that has a name and the defaults of `keys`, and returns it. */
void *reader_add_default(Reader *reader, NameTable *table, const char *name, const Key *keys,
                         size_t size);

/* Returns the line of the key for `field`, or 0 if it is not in the file. */
unsigned reader_line(const Reader *reader, const void *field);

/* Whether the file has the key for `field`, even with a bad value. */
bool reader_has(const Reader *reader, const void *field);

/* Whether the value for `field` was refused, so that nothing more should be concluded from it. */
bool reader_refused(const Reader *reader, const void *field);

G_GNUC_PRINTF(4, 5)
void reader_report(Reader *reader, bool is_warning, unsigned line, const char *format, ...);

#define reader_error(reader, field, ...)                                                           \
    reader_report(reader, false, reader_line(reader, field), __VA_ARGS__)
#define reader_warn(reader, field, ...)                                                            \
    reader_report(reader, true, reader_line(reader, field), __VA_ARGS__)

/* Finds `name` in `table`, or reports at `field` that there is no such `kind` of thing. */
void *reader_refer(Reader *reader, const void *field, const NameTable *table, const char *kind,
                   const char *name);

/* Whether `text`, which is on that line, may be part of a secret that messages do not show. */
bool reader_hides(const Reader *reader, unsigned line, const char *text);

/* Fills `policy` from the YAML, and continues after a bad value. Returns false only if the text is
 * not a YAML mapping, or is over one of the limits. */
bool walk_file(Reader *reader, Policy *policy);

/* The resolve functions make the checks between keys, and set the defaults that depend on other
 * keys. They run even after errors, so that one reading reports them all. */

void resolve_renames(Reader *reader, Policy *policy);
void resolve_people(Reader *reader, Policy *policy);
void resolve_hardware(Reader *reader, Policy *policy);
void resolve_settings(Reader *reader, Policy *policy);

/* Fills `node->machine` from the node's keys, and what they omit from `detected`, which is NULL for
 * a remote node. With `must_fit`, the keys may claim only what was detected. */
void resolve_node(Reader *reader, Node *node, const Machine *detected, bool must_fit);

/* Returns the one item of `table` whose bool at `offset` is set, or the first if none is. */
const void *resolve_default(Reader *reader, const NameTable *table, size_t offset,
                            const char *kind);
