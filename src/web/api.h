/* api.h - serving what is under API_PREFIX. */
#pragma once

#include "web/http.h"

Responder api_serve;
