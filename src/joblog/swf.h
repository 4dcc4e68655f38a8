/* swf.h - the Standard Workload Format of the Parallel Workloads Archive. */
#pragma once

#include "joblog/lines.h"

bool swf_recognise(Lines *lines);
void swf_read(Lines *lines, Log *log);
