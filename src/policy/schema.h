/* schema.h - every key of the policy file, with its type, range and default. */
#pragma once

#include "policy/reader.h"

extern const Key policy_keys[], node_keys[], partition_keys[], qos_keys[], account_keys[],
    user_keys[];
extern const char *const algorithm_words[];
