/* terminal.h - a pseudo-terminal for a task, that mirrors the one on standard input. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <termios.h>

typedef struct {
    int master, slave;
    struct termios original;
} Terminal;

/* Whether standard input is a terminal, with this process in its foreground. */
bool terminal_is_ours(void);

/* Creates a pseudo-terminal, and makes ours raw, so that even Ctrl-C goes to the task. */
Terminal *terminal_create(GError **error);
void terminal_destroy(Terminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_destroy)

/* Makes our terminal raw, or restores it. Does nothing for NULL. */
void terminal_set_raw(const Terminal *terminal, bool is_raw);

/* Gives the pseudo-terminal the size of ours. Does nothing for NULL. */
void terminal_copy_size(const Terminal *terminal);
