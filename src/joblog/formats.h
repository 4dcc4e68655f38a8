/* formats.h - the reader of each format of log. */
#pragma once

#include "joblog/lines.h"
#include "joblog/read.h"

bool swf_recognise(Lines *lines);
void swf_read(Lines *lines, Log *log);

bool table_read(Lines *lines, const LogSource *source, Log *log, GError **error);
