/* replay_words.h - the report on one replay, or on two side by side. */
#pragma once

#include "cli/logs/sheet.h"

SheetTeller tell_replays;
