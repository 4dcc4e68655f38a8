/* priority.h - the order in which waiting jobs are considered. */
#pragma once

#include "policy/policy.h"

/* A policy's weights, with the site-wide figures that its factors are fractions of. */
typedef struct {
    const Policy *policy;
    Factors weights;
    double highest_qos;
    Resources size;
} PriorityScale;

PriorityScale priority_scale(const Policy *policy);

/* `fairshare` is the factor of the job's user in its account. */
Factors priority_factors(const PriorityScale *scale, const Job *job, double fairshare, Instant now);

/* Unrounded, and without Slurm's floor of 1, so that small differences still order jobs. */
double priority_of(const PriorityScale *scale, const Job *job, const Factors *factors);
