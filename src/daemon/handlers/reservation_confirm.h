/* reservation_confirm.h - answering a decision about a reservation with what Slurm made of it. */
#pragma once

#include "alerts/alert.h"
#include "daemon/daemon.h"

/* Takes over the reply that has waited for Slurm, and returns the one to send. That is an error if
 * Slurm refused. The reply to any other request is returned as it is. */
Message *reservation_confirm(Daemon *daemon, const Caller *caller, const Message *request,
                             Message *reply);

/* Tells the holders of each approved reservation that Slurm has refused. */
void reservation_alert_refusals(Engine *engine, const AlertContext *alerts);
