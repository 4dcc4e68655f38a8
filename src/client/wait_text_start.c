/* wait_text_start.c - the words for when a job will start. */
#include "client/wait_text.h"

const char *wait_text_limit(Output *out, const json_t *job)
{
    Duration limit = json_duration_at(job, "time_limit_seconds");
    return limit == UNLIMITED ? "with no time limit"
                              : output_format(out, "for %s", output_duration(out, limit));
}

const char *wait_text_start(Output *out, const json_t *forecast)
{
    const char *early = output_time(out, json_instant_at(forecast, "p10"));
    const char *likely = output_time(out, json_instant_at(forecast, "p50"));
    Instant late = json_instant_at(forecast, "p90");
    if (late <= out->now + SECOND)
        return "at once";
    if (late <= out->now + MINUTE)
        return "probably within a minute";
    if (json_is_true(json_object_get(forecast, "from_slurm")))
        return output_format(out, "about %s, by Slurm's estimate from the jobs' time limits",
                             likely);
    const char *range =
        !wait_text_foresees(&(WaitText){*out}, late)
            ? output_format(out, ", but perhaps as early as %s, or not at all", early)
        : g_str_equal(early, output_time(out, late))
            ? ""
            : output_format(out, "; 8 times in 10 between %s and %s", early,
                            output_time(out, late));
    return output_format(out, "probably about %s%s%s", likely, range,
                         json_is_true(json_object_get(forecast, "first_guess"))
                             ? " (a first guess: ask again in a few seconds)"
                             : "");
}

const char *wait_text_promise(WaitText *wait_text)
{
    Output *out = &wait_text->out;
    Instant planned = json_instant_at(wait_text->job, "planned_start");
    Instant promised = json_instant_at(json_object_get(out->report, "promise"), "start");
    if (!promised)
        return NULL;
    if (planned > promised + MINUTE)
        return output_format(
            out,
            "It was promised a start by %s, but hardware has been lost, reserved or "
            "held too long since; it is now first in line, for %s.",
            output_time(out, promised), output_time(out, planned));
    if (!planned)
        return output_format(out,
                             "It was promised a start by %s, but now has no date. It will go first "
                             "as soon as there is room.",
                             output_time(out, promised));
    return output_format(out, "It is promised a start by %s, which can only move earlier.",
                         output_time(out, promised));
}
