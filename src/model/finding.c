#include "model/finding.h"

static void finding_destroy(void *item)
{
    Finding *finding = item;
    g_free(finding->text);
    g_free(finding->fix);
    g_free(finding);
}

GPtrArray *findings_create(void)
{
    return g_ptr_array_new_with_free_func(finding_destroy);
}

void finding_add(GPtrArray *findings, const char *name, Health health, const char *fix,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Finding finding = {name, health, g_strdup_vprintf(format, arguments), g_strdup(fix)};
    va_end(arguments);
    g_ptr_array_add(findings, g_memdup2(&finding, sizeof finding));
}
