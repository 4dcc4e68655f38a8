/* json.h - Fatia's values in JSON, both ways. Times and durations are seconds; absent is null. */
#pragma once

#include "base/duration.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Each json_of_* gives null for an absent value. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_of_text(const char *text);
json_t *json_of_instant(Instant instant);
json_t *json_of_duration(Duration duration);
json_t *json_of_number(double number); /* null unless it is finite */

/* Each returns an array of texts, which is empty for NULL. */
json_t *json_of_strv(char *const *texts);
json_t *json_of_names(const GPtrArray *names);

/* A member of an object. It is left out if its value is NULL. */
typedef struct {
    const char *key;
    json_t *value;
} JsonMember;

/* Takes ownership of the values, and returns `object`. The list ends with a NULL key. */
json_t *json_set_members(json_t *object, const JsonMember *members);

/* Sets members of an object: JSON_SET(job, {"id", json_integer(id)}, {"held", json_true()}). */
#define JSON_SET(object, ...) json_set_members(object, (JsonMember[]){__VA_ARGS__, {NULL}})

/* Makes a new object with these members. */
#define JSON_OF(...) JSON_SET(json_object(), __VA_ARGS__)

/* Each json_*_at reads a member. A null or missing one gives NULL, 0 or UNLIMITED. */
const char *json_text_at(const json_t *object, const char *key);
Instant json_instant_at(const json_t *object, const char *key);
Duration json_duration_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);
int64_t json_count_at(const json_t *object, const char *key);

/* Returns a member's number, or NAN if it is null or missing. */
double json_number_or_nan_at(const json_t *object, const char *key);

/* Returns whether an object's member equals `text`. */
bool json_is_at(const json_t *object, const char *key, const char *text);

/* Returns whether an object's member is `true`. */
bool json_true_at(const json_t *object, const char *key);

/* Returns the value at a path of keys and indices, such as "job.gpus.0", or NULL. */
const json_t *json_find(const json_t *value, const char *path);

#define FOR_EACH_JSON(item, array)                                                                 \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (const json_t *item; ((item) = json_array_get(array, item##_index)); item##_index++)

/* Loops over the members of an object. The body may delete the current member. */
#define FOR_EACH_MEMBER(name, value, object)                                                       \
    for (void *name##_at = json_object_iter((json_t *)(object)), *name##_next;                     \
         name##_at && (name##_next = json_object_iter_next((json_t *)(object), name##_at), true);  \
         name##_at = name##_next)                                                                  \
        for (const char *(name) = json_object_iter_key(name##_at); (name); (name) = NULL)          \
            for (json_t * (value) = json_object_iter_value(name##_at); (value); (value) = NULL)

/* Sorts an array in place. Equal items keep their order. */
void json_sort(json_t *array, int (*compare)(const json_t *a, const json_t *b));
