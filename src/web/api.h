/* api.h - serving what is under API_PREFIX. */
#pragma once

#include "web/exchange.h"

Responder api_serve;
