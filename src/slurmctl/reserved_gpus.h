/* reserved_gpus.h - whether a Slurm keeps some of a node's GPUs for a reservation's holders.
 *
 * Slurm accepts several forms that hold nothing. Before 25.05.3 a reservation of typed GPUs leaves
 * them to jobs that name no type. In every version, one that names no type leaves typed GPUs to
 * jobs that name theirs. */
#pragma once

#include "model/reservation.h"
#include "slurmctl/config.h"

/* Whether a reservation with that TRES, as scontrol prints it, holds its GPUs on the node. */
bool slurm_holds_gpus(const json_t *live, const char *node, const char *tres);

/* The entry of TRESPerNode that holds the reservation's GPUs, such as "gres/gpu:a100=2". NULL if
 * none does, with an error that says why. */
char *slurm_spell_reserved_gpus(const json_t *live, const Reservation *reservation, GError **error);

/* Fails if no reservation can hold some of the node's GPUs of that type, which may be NULL. */
bool slurm_check_gpu_node(const json_t *live, const char *node, const char *type, GError **error);

/* The types of GPU in a node's Gres, as an object of counts. "" is the key of those without one. */
json_t *slurm_gpu_types(const char *gres);
