/* health_check.h - a line of `fatia doctor`. */
#pragma once

#include <glib.h>

typedef enum { HEALTH_OK, HEALTH_PARTLY, HEALTH_OFF, HEALTH_FAULT } Health;

typedef struct {
    const char *name;
    Health health;
    char *text;
    char *fix; /* may be NULL */
} HealthCheck;

GPtrArray *health_checks_create(void);

G_GNUC_PRINTF(5, 6)
void health_check_add(GPtrArray *checks, const char *name, Health health, const char *fix,
                      const char *format, ...);
