/* commands.h - the commands of `fatia`. Each prints its result, or fails with a message. */
#pragma once

#include "base/json.h"

#include <stdbool.h>

typedef struct {
    char **arguments;
    bool json;
    bool here; /* policy check: against this machine's hardware */
} Invocation;

typedef bool Command(const Invocation *invocation, GError **error);
Command command_cost, command_doctor, command_init, command_policy_check, command_policy_reload,
    command_share, command_status, command_why;
