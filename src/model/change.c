#include "model/change.h"

const Field change_fields[] = {
    FIELD(Change, kind), FIELD(Change, hold),     FIELD(Change, signal), FIELD(Change, reach),
    FIELD(Change, step), FIELD(Change, settings), FIELD(Change, force),  {0},
};

const Field pause_fields[] = {
    NAMED_FIELD(Pause, is_partition, "is_partition"),
    NAMED_FIELD(Pause, name, "name"),
    NAMED_FIELD(Pause, reason, "reason"),
    NAMED_FIELD(Pause, user, "user"),
    NAMED_FIELD(Pause, since, "since"),
    {0},
};

void change_clear(Change *change)
{
    record_clear(change_fields, change);
}

void pause_destroy(Pause *pause)
{
    record_clear(pause_fields, pause);
    g_free(pause);
}
