/* json.h - the replies in JSON. docs/commands.md lists their keys, which users rely on. */
#pragma once

#include "base/json.h"
#include "daemon/daemon.h"

/* This is the key of each Measure, in the object of a job or of a GPU. */
extern const char *const measure_keys[];

/* Returns an object with the keys that every reply has. */
json_t *json_reply_create(const Daemon *daemon);

/* Takes ownership of `report`. */
Message *json_reply(json_t *report);

/* Sets "cpus", "memory_bytes" and "gpus", and returns `object`. */
json_t *json_set_resources(json_t *object, Resources resources);

json_t *resources_to_json(Resources resources);
json_t *bytes_to_json(double bytes); /* null for NAN */
json_t *job_to_json(const Job *job, const QueueStatus *status);
json_t *private_job_to_json(void); /* in place of one that is hidden from the reader */
json_t *billing_to_json(const Billing *billing);
json_t *factors_to_json(const Factors *factors);
json_t *weights_to_json(const Policy *policy);
json_t *drain_to_json(const Drain *drain); /* null for NULL */
json_t *qos_to_json(const Policy *policy, const Qos *qos);
json_t *date_to_json(Date date);                                    /* "2031-06-30", or null */
json_t *start_range_to_json(StartRange range, bool is_first_guess); /* null without times */
