/* record.h - structs described by a table of their fields.
 *
 * One table per struct says how it is freed, sent to another process and stored, so a new
 * field is one line. On the wire the fields follow each other in table order: numbers in this
 * machine's byte order, strings with a length. Strings are bytes, not always UTF-8. */
#pragma once

#include "base/list.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    FIELD_BOOL,
    FIELD_UNSIGNED, /* also enums, uid_t and mode_t */
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_TEXT,  /* may be NULL */
    FIELD_TEXTS, /* NULL-terminated; may be NULL */
} FieldType;

typedef struct {
    const char *name; /* NULL ends the table */
    FieldType type;
    size_t offset;
} Field;

/* `name` is the field's column, spool key or JSON key. It stays when the member is renamed. */
// clang-format off
#define NAMED_FIELD(Type, member, name)                                                            \
    {name,                                                                                         \
     _Generic(((Type *)0)->member, bool: FIELD_BOOL, unsigned: FIELD_UNSIGNED,                     \
              int64_t: FIELD_INT64, double: FIELD_DOUBLE, char *: FIELD_TEXT,                      \
              char **: FIELD_TEXTS),                                                               \
     offsetof(Type, member)}
// clang-format on

/* Declares a field that is only sent to another process, where its position identifies it. */
#define FIELD(Type, member) NAMED_FIELD(Type, member, #member)

/* The part of a message that is still to be read. */
typedef struct {
    const uint8_t *next;
    size_t left;
} Cursor;

static inline void *field_address(const Field *field, const void *record)
{
    return (char *)record + field->offset;
}

static inline size_t field_size(const Field *field)
{
    static const size_t sizes[] = {
        [FIELD_BOOL] = sizeof(bool),     [FIELD_UNSIGNED] = sizeof(unsigned),
        [FIELD_INT64] = sizeof(int64_t), [FIELD_DOUBLE] = sizeof(double),
        [FIELD_TEXT] = sizeof(char *),   [FIELD_TEXTS] = sizeof(char **),
    };
    return sizes[field->type];
}

void record_write(GByteArray *out, const Field *fields, const void *record);

/* Fills a zeroed `record` from untrusted bytes. The caller must clear it even after a failure. */
bool record_read(Cursor *in, const Field *fields, void *record, GError **error);

/* Turns a shallow copy of a record into a deep one, by duplicating its strings. */
void record_dup_strings(const Field *fields, void *record);

/* Frees the record's strings. */
void record_clear(const Field *fields, void *record);

/* Replaces a FIELD_TEXT value with a copy of `text`, which may be NULL. */
void record_set_text(char **field, const char *text);

/* Defines `void name(Type *)`, which frees a record's strings, and lets g_auto(Type) call it. */
#define RECORD_DEFINE_CLEAR(Type, name, fields)                                                    \
    static inline void name(Type *record)                                                          \
    {                                                                                              \
        record_clear(fields, record);                                                              \
    }                                                                                              \
    G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Type, name)

/* Defines `void name(Type *)`, which frees a whole record, and lets g_autoptr(Type) call it. */
#define RECORD_DEFINE_DESTROY(Type, name, fields)                                                  \
    static inline void name(Type *record)                                                          \
    {                                                                                              \
        record_clear(fields, record);                                                              \
        g_free(record);                                                                            \
    }                                                                                              \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Type, name)
