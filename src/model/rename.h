/* rename.h - a new name for an account, a QoS, a partition or a node. */
#pragma once

#include "base/foreach.h"
#include "model/decisions.h"

typedef enum { NAME_ACCOUNT, NAME_QOS, NAME_PARTITION, NAME_NODE, NAME_KIND_COUNT } NameKind;

/* These words, such as "account" and "QoS", are stored, so they never change. */
extern const char *const name_kind_words[NAME_KIND_COUNT];

/* The names are borrowed. */
typedef struct {
    NameKind kind;
    const char *old_name, *new_name;
    bool is_merge; /* both names were in use, side by side */
} Rename;

/* Returns whether the reservation had the old name anywhere. */
bool reservation_rename(Reservation *reservation, const Rename *rename);

#define FOR_EACH_RENAME(item, array) FOR_EACH_ELEMENT(const Rename, item, array)
