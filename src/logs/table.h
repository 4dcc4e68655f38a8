/* table.h - sacct's output and CSV files. */
#pragma once

#include "logs/lines.h"
#include "logs/read.h"

bool table_read(Lines *lines, const LogSource *source, Log *log, GError **error);
