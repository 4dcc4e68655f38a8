#include "engine/local/clock_step.h"

#include "base/log.h"
#include "os/fd.h"
#include "store/clock_step.h"

struct ClockStepWatch {
    uv_poll_t poll;
    int alarm;
    bool *needs_pass;
    Instant booted; /* as the store has it; 0 if that is not known */
};

static void on_step(uv_poll_t *poll, int status, int events)
{
    ClockStepWatch *watch = poll->data;
    clock_acknowledge(watch->alarm);
    *watch->needs_pass = true;
}

ClockStepWatch *clock_step_watch_create(uv_loop_t *loop, bool *needs_pass)
{
    ClockStepWatch *watch = g_new0(ClockStepWatch, 1);
    watch->alarm = clock_watch_steps();
    watch->needs_pass = needs_pass;
    watch->poll.data = watch;
    if (watch->alarm >= 0) {
        uv_poll_init(loop, &watch->poll, watch->alarm);
        uv_poll_start(&watch->poll, UV_READABLE, on_step);
    }
    return watch;
}

static void on_closed(uv_handle_t *poll)
{
    ClockStepWatch *watch = poll->data;
    fd_close(&watch->alarm);
    g_free(watch);
}

void clock_step_watch_destroy(ClockStepWatch *watch)
{
    if (watch->alarm >= 0)
        uv_close((uv_handle_t *)&watch->poll, on_closed);
    else
        g_free(watch);
}

bool clock_step_follow(ClockStepWatch *watch, Store *store)
{
    Boot boot = clock_boot();
    if (ABS(boot.time - watch->booted) < MIN_CLOCK_STEP)
        return false;
    watch->booted = boot.time;
    Duration step = 0;
    bool has_changed = store_follow_clock(store, &boot, clock_now(), &step);
    if (step && store_check(store, NULL)) {
        g_autofree char *length = duration_format(ABS(step));
        log_line("the clock was set %s by %s; jobs and usage keep their true ages",
                 step > 0 ? "forward" : "back", length);
    }
    return has_changed;
}

void clock_step_recheck(ClockStepWatch *watch)
{
    watch->booted = 0;
}
