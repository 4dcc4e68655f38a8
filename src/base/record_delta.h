/* record_delta.h - a list of records, each sent as its differences from the one before.
 *
 * Jobs in a queue are much alike, so a list becomes many times smaller, and its reader shares their
 * strings. A record is the index and the value of each changed field, and then an end mark. */
#pragma once

#include "base/record.h"

/* `last` starts zeroed, and becomes a copy of `record`. Clear it after the last record. */
void record_write_delta(GByteArray *out, const Field *fields, const void *record, void *last);

/* Turns a shallow copy of the last record, or a zeroed one, into the next record. The record owns
 * no strings: new ones are added to `strings`, which must free them with g_free. */
bool record_read_delta(Cursor *in, const Field *fields, void *record, GPtrArray *strings,
                       GError **error);
