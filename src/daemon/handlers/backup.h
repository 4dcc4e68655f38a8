/* backup.h - copies of the store for admins.
 *
 * A thread makes the copy, and the reply lends it as a descriptor. So the daemon opens no path that
 * a client names, and a slow client keeps nothing waiting. */
#pragma once

#include "daemon/daemon.h"

/* For a MESSAGE_BACKUP. It is in the audit trail before the copy begins. */
AsyncHandler backup_start;
