/* key.h - the keys of the policy file: how one is declared, and how its value is parsed. */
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
    KEY_WORD,     /* an enum, by its index in `words` */
    KEY_TEXT,     /* char * */
    KEY_NAME,     /* char *, fit for a column or a comma-separated list */
    /* Collections. They are empty rather than NULL when absent. */
    KEY_NAMES,   /* GPtrArray of names */
    KEY_COUNTS,  /* NameTable of NamedCount; another form of the key in the previous row */
    KEY_SECTION, /* more keys of the same struct; reader_has(`offset`) says if it is present */
    KEY_NAMED,   /* NameTable of structs */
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
    unsigned max_items; /* for a collection whose size multiplies other costs; 0: no limit */
} Key;

/* These tables, in schema.c, declare every key. */
extern const Key policy_keys[], node_keys[], partition_keys[], qos_keys[], account_keys[],
    user_keys[];

/* Parses `text` into `*value`. For the string types, `*value` then points to `text` itself. */
bool key_parse(const Key *key, char *text, void *value, GError **error);
