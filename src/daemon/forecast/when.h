/* when.h - the questions whose answers hold a forecast. */
#pragma once

#include "daemon/report.h"

Preparer prepare_form, prepare_list, prepare_why, prepare_try, prepare_when;

/* For MESSAGE_TRY and MESSAGE_WHEN. */
Handler handle_try;

/* Null if the prospect has no times. */
json_t *report_prospect(Prospect prospect, bool is_first_guess);
