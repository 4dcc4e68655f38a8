/* share_marks.h - where every account and user stands, for the record. */
#pragma once

#include "engine/engine.h"
#include "store/watch.h"

/* ShareMarks, whose names last until the engine's next change. */
GArray *share_marks_take(Engine *engine, Instant now);
