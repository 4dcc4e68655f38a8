/* walk.h - fills structs from YAML, by a table of keys. */
#pragma once

#include "policy/reader.h"

/* Reads on past every bad value. False only if the text is not YAML keys at all, or is past one of
 * the limits. */
bool walk_file(Reader *reader, const GString *text, const Key *keys, void *target);
