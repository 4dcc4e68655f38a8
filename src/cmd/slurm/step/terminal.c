#include "cmd/slurm/step/terminal.h"

#include "base/error.h"
#include "os/fd.h"

#include <pty.h>

bool terminal_is_ours(void)
{
    /* A terminal that does not control this process has no foreground group to compare with. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return isatty(STDIN_FILENO) && (foreground <= 0 || foreground == getpgrp());
}

Terminal *terminal_create(GError **error)
{
    Terminal terminal;
    if (tcgetattr(STDIN_FILENO, &terminal.original) < 0 ||
        openpty(&terminal.master, &terminal.slave, NULL, &terminal.original, NULL) < 0) {
        fail_errno(error, "cannot create a pseudo-terminal");
        return NULL;
    }
    terminal_copy_size(&terminal);
    terminal_set_raw(&terminal, true);
    return g_memdup2(&terminal, sizeof terminal);
}

void terminal_destroy(Terminal *terminal)
{
    terminal_set_raw(terminal, false);
    fd_close(&terminal->master);
    fd_close(&terminal->slave);
    g_free(terminal);
}

void terminal_set_raw(const Terminal *terminal, bool is_raw)
{
    if (!terminal)
        return;
    struct termios mode = terminal->original;
    if (is_raw)
        cfmakeraw(&mode);
    if (!isatty(STDOUT_FILENO)) /* the rest of a pipeline writes to the terminal itself */
        mode.c_oflag = terminal->original.c_oflag;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &mode);
}

void terminal_copy_size(const Terminal *terminal)
{
    struct winsize size;
    if (terminal && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}
