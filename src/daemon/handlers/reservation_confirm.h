/* reservation_confirm.h - answering a decision about a reservation with what Slurm made of it. */
#pragma once

#include "daemon/daemon.h"

/* Takes ownership of a reply that has waited for Slurm, and returns the one to send. That is an
 * error if Slurm refused reservation `id`. If `id` is 0, the reply is returned as it is. */
Message *reservation_confirm(Daemon *daemon, const Caller *caller, int64_t id, Message *reply);
