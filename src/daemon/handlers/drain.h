/* drain.h - taking a node or a partition out of service, and putting it back. */
#pragma once

#include "daemon/daemon.h"

MessageHandler handle_drain;
