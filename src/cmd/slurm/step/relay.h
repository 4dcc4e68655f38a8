/* relay.h - carrying one input to several tasks, and their outputs to where they go. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Relay Relay;

Relay *relay_create(void);

void relay_destroy(Relay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_destroy)

/* Relays a task's output. Takes ownership of `from`, and borrows `to`. `label` begins each line,
 * and may be NULL. With `by_lines` only whole lines are passed on, so that those of two tasks never
 * mix. */
void relay_add_output(Relay *relay, int from, int to, const char *label, bool by_lines);

/* Relays input to a task. Borrows `from`, which never changes, and takes ownership of `to`. */
void relay_add_input(Relay *relay, int from, int to);

/* Appends a struct pollfd for each descriptor that the relay waits for. */
void relay_prepare(const Relay *relay, GArray *watched);

/* Reads and writes what poll found ready. The relay's descriptors begin at index `first`. */
void relay_act(Relay *relay, const GArray *watched, guint first);

/* Relays what the tasks left when they ended. Returns false while some of it is still unsent. */
bool relay_finish(Relay *relay);
