#include "base/record.h"

#include "base/error.h"

#include <string.h>

#define ABSENT UINT32_MAX /* the length of a NULL string */

void record_set_text(char **field, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*field);
    *field = copy;
}

static void write_bytes(GByteArray *out, const void *bytes, size_t size)
{
    uint32_t length = bytes ? size : ABSENT;
    g_byte_array_append(out, (const uint8_t *)&length, sizeof length);
    if (bytes)
        g_byte_array_append(out, bytes, length);
}

void record_write(GByteArray *out, const Field *fields, const void *record)
{
    for (const Field *field = fields; field->name; field++) {
        void *value = field_address(field, record);
        if (field->type == FIELD_TEXT) {
            const char *text = *(char **)value;
            write_bytes(out, text, text ? strlen(text) : 0);
        } else if (field->type == FIELD_TEXTS) {
            g_autoptr(GByteArray) bytes = strv_join(*(char ***)value);
            write_bytes(out, *(char ***)value ? bytes->data : NULL, bytes->len);
        } else {
            g_byte_array_append(out, value, field_size(field));
        }
    }
}

static const void *take(Cursor *in, size_t size)
{
    if (size > in->left)
        return NULL;
    in->next += size;
    in->left -= size;
    return in->next - size;
}

static bool read_field(Cursor *in, const Field *field, void *value)
{
    FieldType type = field->type;
    uint32_t length = 0;
    bool is_number = type < FIELD_TEXT;
    size_t size = is_number ? field_size(field) : sizeof length;
    const char *bytes = take(in, size);
    if (!bytes)
        return false;
    if (type == FIELD_BOOL)
        *(bool *)value = *bytes != 0;
    else
        memcpy(is_number ? value : &length, bytes, size);
    if (is_number || length == ABSENT)
        return true;

    bytes = take(in, length);
    if (bytes && type == FIELD_TEXT)
        *(char **)value = g_strndup(bytes, length);
    else if (bytes)
        *(char ***)value = strv_split(bytes, length);
    return bytes != NULL;
}

bool record_read(Cursor *in, const Field *fields, void *record, GError **error)
{
    for (const Field *field = fields; field->name; field++)
        if (!read_field(in, field, field_address(field, record)))
            return fail(error, ERROR_FAILED, "a message ends before its %s", field->name);
    return true;
}

void record_dup_strings(const Field *fields, void *record)
{
    for (const Field *field = fields; field->name; field++) {
        void *value = field_address(field, record);
        if (field->type == FIELD_TEXT)
            *(char **)value = g_strdup(*(char **)value);
        else if (field->type == FIELD_TEXTS)
            *(char ***)value = g_strdupv(*(char ***)value);
    }
}

void record_clear(const Field *fields, void *record)
{
    for (const Field *field = fields; field->name; field++) {
        if (field->type == FIELD_TEXT)
            g_clear_pointer((char **)field_address(field, record), g_free);
        else if (field->type == FIELD_TEXTS)
            g_clear_pointer((char ***)field_address(field, record), g_strfreev);
    }
}
