/* table.h - sacct's output and CSV files. */
#pragma once

#include "joblog/lines.h"
#include "joblog/read.h"

bool table_read(Lines *lines, const LogSource *source, Log *log, GError **error);
