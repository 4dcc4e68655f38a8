#include "model/health_check.h"

#include "base/text.h"

static void health_check_destroy(void *item)
{
    HealthCheck *check = item;
    g_free(check->text);
    g_free(check->fix);
    g_free(check);
}

GPtrArray *health_checks_create(void)
{
    return g_ptr_array_new_with_free_func(health_check_destroy);
}

void health_check_add(GPtrArray *checks, const char *name, Health health, const char *fix,
                      const char *format, ...)
{
    HealthCheck check = {name, health, FORMAT_ARGUMENTS(format), g_strdup(fix)};
    g_ptr_array_add(checks, g_memdup2(&check, sizeof check));
}
