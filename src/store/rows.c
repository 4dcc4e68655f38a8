#include "store/rows.h"

static char *join(const Field *fields, const char *instead)
{
    GString *list = g_string_new(NULL);
    for (const Field *field = fields; field->name; field++)
        g_string_append_printf(list, instead ? "%s%s" : "%s[%s]", field == fields ? "" : ", ",
                               instead ? instead : field->name);
    return g_string_free(list, FALSE);
}

char *row_columns(const Field *fields)
{
    return join(fields, NULL);
}

char *row_placeholders(const Field *fields)
{
    return join(fields, "?");
}

static void bind_texts(sqlite3_stmt *statement, int index, char *const *texts)
{
    g_autoptr(GByteArray) bytes = strv_join(texts);
    sqlite3_bind_blob(statement, index, texts ? bytes->data : NULL, (int)bytes->len,
                      SQLITE_TRANSIENT);
}

void row_bind(sqlite3_stmt *statement, int first, const Field *fields, const void *record)
{
    for (const Field *field = fields; field->name; field++) {
        int index = first + (int)(field - fields);
        const void *value = field_address(field, record);
        switch (field->type) {
        case FIELD_BOOL:
            sqlite3_bind_int(statement, index, *(const bool *)value);
            break;
        case FIELD_UNSIGNED:
            sqlite3_bind_int64(statement, index, *(const unsigned *)value);
            break;
        case FIELD_INT64:
            sqlite3_bind_int64(statement, index, *(const int64_t *)value);
            break;
        case FIELD_DOUBLE:
            sqlite3_bind_double(statement, index, *(const double *)value);
            break;
        case FIELD_TEXT:
            sqlite3_bind_text(statement, index, *(char *const *)value, -1, SQLITE_STATIC);
            break;
        case FIELD_TEXTS:
            bind_texts(statement, index, *(char **const *)value);
            break;
        }
    }
}

void row_read(sqlite3_stmt *statement, const Field *fields, void *record)
{
    for (const Field *field = fields; field->name; field++) {
        int index = (int)(field - fields);
        void *value = field_address(field, record);
        if (sqlite3_column_type(statement, index) == SQLITE_NULL)
            continue;
        switch (field->type) {
        case FIELD_BOOL:
            *(bool *)value = sqlite3_column_int(statement, index);
            break;
        case FIELD_UNSIGNED:
            *(unsigned *)value = sqlite3_column_int64(statement, index);
            break;
        case FIELD_INT64:
            *(int64_t *)value = sqlite3_column_int64(statement, index);
            break;
        case FIELD_DOUBLE:
            *(double *)value = sqlite3_column_double(statement, index);
            break;
        case FIELD_TEXT:
            *(char **)value = g_strdup((const char *)sqlite3_column_text(statement, index));
            break;
        case FIELD_TEXTS:
            *(char ***)value = strv_split(sqlite3_column_blob(statement, index),
                                          sqlite3_column_bytes(statement, index));
            break;
        }
    }
}
