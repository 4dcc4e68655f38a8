#include "base/json.h"

#include <math.h>

json_t *json_of_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_of_instant(Instant instant)
{
    return instant && instant != NEVER ? json_real((double)instant / SECOND) : json_null();
}

json_t *json_of_duration(Duration duration)
{
    return duration < UNLIMITED ? json_real((double)duration / SECOND) : json_null();
}

json_t *json_of_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *json_of_strv(char *const *texts)
{
    json_t *array = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(array, json_of_text(*texts));
    return array;
}

json_t *json_of_names(const GPtrArray *names)
{
    json_t *array = json_array();
    for (guint i = 0; names && i < names->len; i++)
        json_array_append_new(array, json_of_text(names->pdata[i]));
    return array;
}

json_t *json_set_members(json_t *object, const JsonMember *members)
{
    for (const JsonMember *member = members; member->key; member++)
        if (member->value)
            json_object_set_new(object, member->key, member->value);
    return object;
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

Instant json_instant_at(const json_t *object, const char *key)
{
    return llround(json_number_at(object, key) * SECOND);
}

Duration json_duration_at(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? json_instant_at(object, key) : UNLIMITED;
}

double json_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

double json_number_or_nan_at(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? json_number_at(object, key) : NAN;
}

int64_t json_count_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_is_at(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(json_text_at(object, key), text) == 0;
}

bool json_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const json_t *json_find(const json_t *value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, strtoul(*step, NULL, 10))
                                     : json_object_get(value, *step);
    return value;
}

void json_sort(json_t *array, int (*compare)(const json_t *a, const json_t *b))
{
    GList *items = NULL;
    for (size_t i = json_array_size(array); i-- > 0;)
        items = g_list_prepend(items, json_incref(json_array_get(array, i)));
    json_array_clear(array);
    for (items = g_list_sort(items, (GCompareFunc)compare); items;
         items = g_list_delete_link(items, items))
        json_array_append_new(array, items->data);
}
