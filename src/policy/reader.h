/* reader.h - one reading of a policy: what it has made, and what is wrong.
 *
 * The reader remembers the line that each field came from, by the field's address. Later checks
 * point at a line by naming the field: reader_error(reader, &user->account, ...). A name in a
 * list is known by the name's own address, and a whole struct by its first member's. */
#pragma once

#include "policy/key.h"

enum { MAX_PROBLEMS = 100 }; /* that are kept */

typedef struct Reader Reader;

/* `text` must outlive the reader. */
Reader *reader_create(const GString *text);
void reader_destroy(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_destroy)

/* The second makes a struct of `size` bytes for them. */
void reader_set_defaults(Reader *reader, const Key *keys, char *target);
void *reader_new_struct(Reader *reader, const Key *keys, size_t size);

/* Adds to `named` a struct of `size` bytes that has only the defaults of `keys`. */
void *reader_add_default(Reader *reader, NameTable *named, const char *name, const Key *keys,
                         size_t size);

/* All that the reader allocated lasts as long as this array. */
GPtrArray *reader_owned(Reader *reader);
void *reader_own(Reader *reader, void *thing, GDestroyNotify destroy);

void reader_remember(Reader *reader, const void *field, unsigned line);
unsigned reader_line(const Reader *reader, const void *field); /* 0 if it is not in the file */

/* Whether the file has the key for `field`, even with a bad value. */
bool reader_has(const Reader *reader, const void *field);

/* Whether that key's value was refused, so that nothing more should be concluded from it. */
bool reader_refused(const Reader *reader, const void *field);
void reader_refuse(Reader *reader, const void *field);

G_GNUC_PRINTF(3, 4) void reader_error_at(Reader *reader, unsigned line, const char *format, ...);
G_GNUC_PRINTF(3, 4) void reader_error(Reader *reader, const void *field, const char *format, ...);
G_GNUC_PRINTF(3, 4) void reader_warn(Reader *reader, const void *field, const char *format, ...);

/* Finds `name` in `named`, or reports at `field` that there is no such `kind` of thing. */
void *reader_refer(Reader *reader, const void *field, const NameTable *named, const char *kind,
                   const char *name);

unsigned reader_error_count(const Reader *reader);

/* Whether `text`, which is on that line, may be part of a secret that messages do not show. */
bool reader_hides(const Reader *reader, unsigned line, const char *text);

/* The Problems so far, in the order of their lines. */
GPtrArray *reader_problems(Reader *reader);
