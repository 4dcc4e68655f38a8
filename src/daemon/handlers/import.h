/* import.h - adding a log's runs to the store, and giving out all that it has. */
#pragma once

#include "daemon/daemon.h"

MessageHandler handle_import, handle_history;
