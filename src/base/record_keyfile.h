/* record_keyfile.h - a record as a group of a key file, for what may outlast an upgrade.
 *
 * Fields go by name, so a reader passes over those that it does not know and leaves zero those
 * that are missing. Only numbers and UTF-8 text are kept. */
#pragma once

#include "base/record.h"

/* "[group]" and a line for each field. A later group of the same name overrides it. */
char *record_to_keyfile(const char *group, const Field *fields, const void *record);

void record_from_keyfile(GKeyFile *file, const char *group, const Field *fields, void *record);
