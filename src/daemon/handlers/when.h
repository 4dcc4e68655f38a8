/* when.h - the questions whose answers hold a forecast. */
#pragma once

#include "daemon/handlers/json.h"

ForecastHook prepare_list, prepare_dry_run, prepare_when;

/* For MESSAGE_DRY_RUN and MESSAGE_WHEN. */
MessageHandler handle_dry_run;

/* Returns null if the range has no times. */
json_t *start_range_to_json(StartRange start_range, bool is_first_guess);
