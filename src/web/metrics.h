/* metrics.h - /metrics, in Prometheus's text format. */
#pragma once

#include "web/exchange.h"

Responder metrics_serve;
