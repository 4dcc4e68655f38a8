/* key.h - how one key of the policy file is declared, and how a scalar is read for it. */
#pragma once

#include "policy/policy.h"

typedef enum {
    /* Scalars, with the C type that each fills. */
    KEY_BOOL,
    KEY_COUNT,    /* int64_t */
    KEY_NUMBER,   /* double */
    KEY_DURATION, /* Duration */
    KEY_SIZE,     /* int64_t */
    KEY_DATE,     /* Date */
    KEY_WORD,     /* an enum, by its place in `words` */
    KEY_TEXT,     /* char * */
    KEY_NAME,     /* char *, fit for a column or a comma-separated list */
    /* Collections. They are empty rather than NULL when absent. */
    KEY_NAMES,   /* GPtrArray of names */
    KEY_COUNTS,  /* Named NamedCount; the second form of the key before it */
    KEY_SECTION, /* more keys of the same struct; `offset`, if any, is a bool that says it is there
                  */
    KEY_NAMED,   /* Named structs */
    KEY_LIST,    /* GPtrArray of structs */
} KeyType;

typedef struct Key {
    const char *name; /* NULL ends a table */
    KeyType type;
    size_t offset;
    bool required;
    const char *default_text; /* the default, as it would be typed; NULL is zero */
    double min, max;          /* a max of 0 is none */
    const char *word;         /* also accepted in place of a quantity, as `word_value` */
    int64_t word_value;
    const char *const *words;
    const struct Key *keys;
    size_t size;        /* of each struct in a collection */
    unsigned max_items; /* items in a collection, where they multiply the cost of others; 0: any */
} Key;

/* Stores `text` at `value`, which then points to `text` itself for the string types. */
bool key_parse(const Key *key, char *text, void *value, GError **error);

bool key_check_name(const char *text, GError **error);
