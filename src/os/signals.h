/* signals.h - signals by name, and this process's handling of them. */
#pragma once

/* Returns the number of "USR1", "sigusr1" or "10"; 0 if the text names no signal. */
int signal_parse(const char *text);

/* Gives every signal its default action, and unblocks it. A child calls this before exec. */
void signals_reset(void);

/* Blocks the signals in a list that ends with 0, and returns a signalfd for them. */
int signals_watch(const int *signals);
