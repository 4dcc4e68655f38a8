/* reservation_refusals.h - approved reservations that Slurm has refused to make. */
#pragma once

#include "alerts/alert.h"
#include "engine/engine.h"

/* Returns Slurm's words if its last refusal is of the reservation with this id; otherwise NULL. */
char *reservation_find_refusal(Engine *engine, const char *id);

/* Tells the holders of each approved reservation that Slurm has refused. */
void reservation_alert_refusals(Engine *engine, const AlertContext *alerts);
