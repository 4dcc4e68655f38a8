#include "base/clock.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TEST_CLOCK "FATIA_TEST_CLOCK"

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    const char *path = g_getenv(TEST_CLOCK);
    struct stat file;
    if (path && stat(path, &file) == 0)
        time.tv_sec += file.st_size;
    if (path && clock == CLOCK_REALTIME && g_getenv(TEST_CLOCK "_BEHIND"))
        time.tv_sec -= g_ascii_strtoll(g_getenv(TEST_CLOCK "_BEHIND"), NULL, 10);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

Instant clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

Duration clock_uptime(void)
{
    return read_clock(CLOCK_BOOTTIME);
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
