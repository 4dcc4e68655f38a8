/* submit.h - accepting a job from a client. */
#pragma once

#include "daemon/daemon.h"

Handler handle_submit;
