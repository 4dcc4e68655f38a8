/* disk.h - watching the state disk: alerts when it is full, and giving unused room back. */
#pragma once

#include "daemon/daemon.h"

typedef struct DiskWatch DiskWatch;

DiskWatch *disk_watch_create(Daemon *daemon, uv_loop_t *loop);

/* The loop must be run once more afterwards. */
void disk_watch_destroy(DiskWatch *watch);

/* It commits, so the store must have no open transaction. */
void disk_watch_turn(DiskWatch *watch);
