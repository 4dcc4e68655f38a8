#include "os/clock.h"

#include "os/file.h"

#include <inttypes.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define TEST_CLOCK "FATIA_TEST_CLOCK"
#define BOOT_ID "/proc/sys/kernel/random/boot_id"

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

static Duration parse_seconds(const char *text)
{
    return text ? g_ascii_strtoll(text, NULL, 10) * SECOND : 0;
}

static Duration read_test_link(const char *suffix)
{
    const char *path = g_getenv(TEST_CLOCK);
    if (!path)
        return 0;
    g_autofree char *link = g_strconcat(path, suffix, NULL);
    char text[32] = "";
    return readlink(link, text, sizeof text - 1) > 0 ? parse_seconds(text) : 0;
}

/* Returns the time that a test has added to both the date and the uptime. */
static Duration test_advance(void)
{
    const char *path = g_getenv(TEST_CLOCK);
    struct stat file;
    return path && stat(path, &file) == 0 ? file.st_size * SECOND : 0;
}

static Duration test_step(void)
{
    if (!g_getenv(TEST_CLOCK))
        return 0;
    return read_test_link(".step") - parse_seconds(g_getenv(TEST_CLOCK "_BEHIND"));
}

Instant clock_now(void)
{
    return read_clock(CLOCK_REALTIME) + test_advance() + test_step();
}

Duration clock_uptime(void)
{
    return read_clock(CLOCK_BOOTTIME) + test_advance() - read_test_link(".boot");
}

Boot clock_boot(void)
{
    static char *boot_id;
    if (!boot_id)
        boot_id = file_read_proc(BOOT_ID);

    Boot boot;
    Duration before = 0;
    do { /* a pause between the two readings would look like a step */
        before = read_clock(CLOCK_BOOTTIME);
        boot.time = read_clock(CLOCK_REALTIME) - before;
    } while (read_clock(CLOCK_BOOTTIME) - before > MIN_CLOCK_STEP / 1000);

    Duration later = read_test_link(".boot");
    boot.time += test_step() + later;
    g_snprintf(boot.id, sizeof boot.id, "%.36s+%" PRId64, boot_id ? boot_id : "", later);
    return boot;
}

int clock_watch_steps(void)
{
    int timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    struct itimerspec never = {.it_value.tv_sec = G_MAXLONG};
    timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
    return timer;
}

int clock_watch(void)
{
    const char *path = g_getenv(TEST_CLOCK);
    if (!path)
        return -1;
    int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(watch, path, IN_MODIFY);
    return watch;
}

void clock_acknowledge(int watch)
{
    struct inotify_event event;
    while (read(watch, &event, sizeof event) > 0)
        continue;
}
