/* disk.h - checking the state disk: raising alerts when it is full, and freeing unused space. */
#pragma once

#include "daemon/daemon.h"

/* It begins zeroed, except for `daemon`. */
typedef struct {
    Daemon *daemon;
    Duration due; /* by clock_uptime */

    /* These send the alert that the store itself cannot hold. They are NULL until it is needed. */
    Store *spare_store;
    Outbox *spare_outbox;
} DiskCheck;

/* Checks the disk if that is due. The next commit shows whether the store can be written. */
void disk_check_turn(DiskCheck *disk);
void disk_check_clear(DiskCheck *disk);
