/* disk.h - watching the state disk: alerts when it is full, and giving unused room back. */
#pragma once

#include "daemon/daemon.h"

typedef struct DiskWatch DiskWatch;

DiskWatch *disk_watch_create(Daemon *daemon);
void disk_watch_destroy(DiskWatch *watch);

/* Checks the disk if that is due. The next commit shows whether the store can be written. */
void disk_watch_turn(DiskWatch *watch);
