/* relay.h - carrying one input to several tasks, and their outputs to where they go. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Relay Relay;

Relay *relay_create(void);

void relay_destroy(Relay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_destroy)

/* Takes over `from`, and borrows `to`. `label` begins each line, and may be NULL. With `by_lines`
 * only whole lines are passed on, so that those of two tasks never mix. */
void relay_add_output(Relay *relay, int from, int to, const char *label, bool by_lines);

/* Borrows `from`, which is the same each time, and takes over `to`. */
void relay_add_input(Relay *relay, int from, int to);

/* Appends a struct pollfd for each thing that it waits for; and then acts on those. */
void relay_prepare(const Relay *relay, GArray *watched);
void relay_act(Relay *relay, const GArray *watched, guint first);

/* For when the tasks have ended: takes what they left. False while some of it is still to go. */
bool relay_finish(Relay *relay);
