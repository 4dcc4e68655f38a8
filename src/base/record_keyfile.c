#include "base/record_keyfile.h"

char *record_to_keyfile(const char *group, const Field *fields, const void *record)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (const Field *field = fields; field->name; field++) {
        const void *value = field_address(field, record);
        if (field->type == FIELD_BOOL)
            g_key_file_set_boolean(file, group, field->name, *(const bool *)value);
        else if (field->type == FIELD_UNSIGNED)
            g_key_file_set_uint64(file, group, field->name, *(const unsigned *)value);
        else if (field->type == FIELD_INT64)
            g_key_file_set_int64(file, group, field->name, *(const int64_t *)value);
        else if (field->type == FIELD_TEXT && *(char *const *)value)
            g_key_file_set_string(file, group, field->name, *(char *const *)value);
    }
    return g_key_file_to_data(file, NULL, NULL);
}

void record_from_keyfile(GKeyFile *file, const char *group, const Field *fields, void *record)
{
    for (const Field *field = fields; field->name; field++) {
        void *value = field_address(field, record);
        if (field->type == FIELD_BOOL)
            *(bool *)value = g_key_file_get_boolean(file, group, field->name, NULL);
        else if (field->type == FIELD_UNSIGNED)
            *(unsigned *)value = g_key_file_get_uint64(file, group, field->name, NULL);
        else if (field->type == FIELD_INT64)
            *(int64_t *)value = g_key_file_get_int64(file, group, field->name, NULL);
        else if (field->type == FIELD_TEXT)
            *(char **)value = g_key_file_get_string(file, group, field->name, NULL);
    }
}
