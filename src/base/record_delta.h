/* record_delta.h - many records of one kind, each sent as what differs from the one before.
 *
 * Jobs in a queue are much alike, so a list shrinks to a fraction, and its reader shares their
 * strings. A record is each changed field's place in the table and its value, and then END. */
#pragma once

#include "base/record.h"

/* `last` starts zeroed, and becomes a copy of the record; clear it after the series. */
void record_write_delta(GByteArray *out, const Field *fields, const void *record, void *last);

/* Turns a shallow copy of the last record, or a zeroed one, into the next. Its strings are never
 * its own: the new ones go to `strings`, which must free them with g_free. */
bool record_read_delta(Cursor *in, const Field *fields, void *record, GPtrArray *strings,
                       GError **error);
