/* metrics.h - /metrics, in Prometheus's text format. */
#pragma once

#include "web/http.h"

Responder metrics_serve;
