/* reservations.h - a reservation in words. */
#pragma once

#include "client/output.h"

/* "Reservation 3 (active): 2 GPUs on gpu1, for vision, 2031-06-01 to 2031-06-30". */
const char *reservation_in_brief(Output *out, const json_t *reservation);
