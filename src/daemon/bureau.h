/* bureau.h - reports on the history, worked out one at a time on a thread that reads the store
 * through a connection of its own. However long one takes, it delays no submission. */
#pragma once

#include "daemon/daemon.h"

typedef struct Bureau Bureau;
typedef struct Commission Commission;

Bureau *bureau_create(Daemon *daemon, uv_loop_t *loop);

/* Waits for a report that is under way. */
void bureau_destroy(Bureau *bureau);

/* For a MESSAGE_REPORT. The loop is woken when it is done. */
Commission *bureau_order(Bureau *bureau, Unread body);

/* Hands over the reply, which may be an error; NULL until there is one. */
Message *commission_collect(Commission *commission);

/* One that has not begun never will. */
void commission_release(Commission *commission);
