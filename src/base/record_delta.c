#include "base/record_delta.h"

#include "base/error.h"

#include <string.h>

enum { END = UINT8_MAX };

#define SINGLE_FIELD(field) ((const Field[]){*(field), {0}})

/* The sizes are constants, so that the compiler can inline memcmp. */
static bool is_same(FieldType type, const void *one, const void *other)
{
    switch (type) {
    case FIELD_BOOL:
        return memcmp(one, other, sizeof(bool)) == 0;
    case FIELD_UNSIGNED:
        return memcmp(one, other, sizeof(unsigned)) == 0;
    case FIELD_TEXT: {
        const char *a = *(char *const *)one;
        const char *b = *(char *const *)other;
        return a && b ? g_str_equal(a, b) : a == b;
    }
    case FIELD_TEXTS:
        return strv_equal(*(char **const *)one, *(char **const *)other);
    default:
        return memcmp(one, other, sizeof(int64_t)) == 0;
    }
}

void record_write_delta(GByteArray *out, const Field *fields, const void *record, void *last)
{
    for (const Field *field = fields; field->name; field++) {
        if (is_same(field->type, field_address(field, record), field_address(field, last)))
            continue;
        uint8_t change[1 + sizeof(int64_t)] = {field - fields};
        bool is_number = field->type < FIELD_TEXT;
        size_t size = field_size(field);
        memcpy(change + 1, field_address(field, record), size);
        g_byte_array_append(out, change, is_number ? 1 + size : 1);
        if (!is_number) {
            record_write(out, SINGLE_FIELD(field), record);
            record_clear(SINGLE_FIELD(field), last);
        }
        memcpy(field_address(field, last), change + 1, size);
        if (!is_number)
            record_dup_strings(SINGLE_FIELD(field), last);
    }
    g_byte_array_append(out, &(uint8_t){END}, 1);
}

static void collect_strings(const Field *field, const void *record, GPtrArray *strings)
{
    if (field->type < FIELD_TEXT)
        return;
    void *block = *(void **)field_address(field, record);
    g_ptr_array_add(strings, block);
    for (char **text = block; field->type == FIELD_TEXTS && text && *text; text++)
        g_ptr_array_add(strings, *text);
}

bool record_read_delta(Cursor *in, const Field *fields, void *record, GPtrArray *strings,
                       GError **error)
{
    for (const Field *field = fields; in->left > 0;) {
        uint8_t index = *in->next++;
        in->left--;
        if (index == END)
            return true;
        while (field->name && field - fields < index)
            field++;
        if (!field->name || field - fields != index)
            break;
        memset(field_address(field, record), 0, field_size(field));
        if (!record_read(in, SINGLE_FIELD(field), record, error))
            return false;
        collect_strings(field, record, strings);
    }
    return fail(error, ERROR_FAILED, "a list in a message is malformed");
}
