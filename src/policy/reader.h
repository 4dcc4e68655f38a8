/* reader.h - fills structs from YAML by a table of keys, and collects what is wrong.
 *
 * The reader remembers the line that each field came from, by the field's address. Later checks
 * point at a line by naming the field: reader_error(reader, &user->account, ...). A name in a
 * list is known by the name's own address, and a whole struct by its first member's. */
#pragma once

#include "policy/key.h"

typedef struct Reader Reader;

/* `text` must outlive the reader. */
Reader *reader_create(const GString *text);
void reader_destroy(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_destroy)

/* Reads on past every bad value. False only if the text is not YAML keys at all. */
bool reader_read(Reader *reader, const Key *keys, void *target);

/* Adds to `named` a struct of `size` bytes that has only the defaults of `keys`. */
void *reader_add_default(Reader *reader, Named *named, const char *name, const Key *keys,
                         size_t size);

/* All that the reader allocated lasts as long as this array. */
GPtrArray *reader_owned(Reader *reader);
void *reader_own(Reader *reader, void *thing, GDestroyNotify destroy);

/* Whether the file has the key for `field`, even with a bad value. */
bool reader_has(const Reader *reader, const void *field);

/* Whether that key's value was refused, so that nothing more should be concluded from it. */
bool reader_refused(const Reader *reader, const void *field);

G_GNUC_PRINTF(3, 4) void reader_error(Reader *reader, const void *field, const char *format, ...);
G_GNUC_PRINTF(3, 4) void reader_warn(Reader *reader, const void *field, const char *format, ...);

/* Finds `name` in `named`, or reports at `field` that there is no such `kind` of thing. */
void *reader_refer(Reader *reader, const void *field, const Named *named, const char *kind,
                   const char *name);

bool reader_has_errors(const Reader *reader);

/* The Problems so far, in the order of their lines. */
GPtrArray *reader_problems(Reader *reader);
