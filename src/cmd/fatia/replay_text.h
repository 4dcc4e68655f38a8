/* replay_text.h - the report on one replay, or on two side by side. */
#pragma once

#include "cmd/fatia/document.h"

DocumentPrinter print_replays;
