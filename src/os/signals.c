#include "os/signals.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

int signal_parse(const char *text)
{
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(text, 10, 1, NSIG - 1, &number, NULL))
        return (int)number;
    const char *name = text + (g_ascii_strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);
    for (int known = 1; known < NSIG; known++)
        if (sigabbrev_np(known) && g_ascii_strcasecmp(name, sigabbrev_np(known)) == 0)
            return known;
    return 0;
}

void signals_reset(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int signals_watch(const int *signals)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++)
        sigaddset(&set, *signals);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}
