/* pause.h - taking a node or a partition out of service, and putting it back. */
#pragma once

#include "daemon/daemon.h"

Handler handle_pause;
