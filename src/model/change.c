#include "model/change.h"

const Field change_fields[] = {
    FIELD(Change, kind), FIELD(Change, hold),     FIELD(Change, signal), FIELD(Change, target),
    FIELD(Change, step), FIELD(Change, settings), FIELD(Change, force),  {0},
};

const Field drain_fields[] = {
    NAMED_FIELD(Drain, kind, "kind"),     NAMED_FIELD(Drain, name, "name"),
    NAMED_FIELD(Drain, reason, "reason"), NAMED_FIELD(Drain, user, "user"),
    NAMED_FIELD(Drain, since, "since"),   {0},
};
