/* replay_report.h - what came of a replay, and of two side by side, as JSON. */
#pragma once

#include "analysis/replay.h"
#include "base/json.h"

json_t *replay_report(const Replay *replay);

/* Returns the "waits" and "slowdown" that the log itself records, of the runs that can be replayed.
 */
json_t *replay_report_recorded(const Log *log);

/* Says who gains and who loses under `second`, over the jobs that ran in both replays. */
json_t *replay_report_change(const Replay *first, const Replay *second);
