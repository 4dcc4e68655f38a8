#include "fuzz.h"

#include "base/size.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char rules[] =
    "version: 1\n"
    "timezone: Europe/Rome\n"
    "admins: [gil]\n"
    "partitions:\n"
    "  main: {default: true, default_time: 4h}\n"
    "  debug: {gpus: false, max_time: 1h, default_memory_per_cpu: 2G, accounts: [vision]}\n"
    "qos:\n"
    "  normal: {default: true}\n"
    "  small: {priority: 1, max_time: 4h, per_user: {cpus: 8, memory: 32G, gpus: 1}}\n"
    "  long: {needs_grant: true, usage_factor: 2}\n"
    "accounts: {vision: {managers: [ana], staff: 3}, robotics: {staff: 1}}\n"
    "users:\n"
    "  ana: {account: vision, also: [robotics]}\n"
    "  bruno: {account: robotics, quota: {gpu_hours: 100}}\n"
    "  gil: {account: robotics}\n"
    "funding: [{node: gpu1, gpus: 2, cpus: 16, by: [vision]}]\n"
    "nodes:\n"
    "  gpu1: {cpus: 64, memory: 256G, gpus: {l40s: 4, a100: 2}, keep_per_gpu: {cpus: 2}}\n";

static const char other_nodes[] = "  gpu2: {cpus: 32, memory: 1T, gpus: 8, gpu_type: a100}\n"
                                  "  cpu1: {cpus: 128, memory: 64G}\n"
                                  "engine: slurm\n";

void fuzz_run(Target *target, const void *bytes, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    /* With no spare bytes, so that reading past its end is noticed. */
    g_autofree char *text = g_malloc0(size + 1);
    target(&(GString){memcpy(text, bytes, size), size});
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

static void remove_folder(void)
{
    g_autoptr(GDir) folder = g_dir_open(fuzz_folder(), 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(fuzz_folder(), name, NULL);
        unlink(path);
    }
    rmdir(fuzz_folder());
}

const char *fuzz_folder(void)
{
    static char *path;
    if (!path)
        require((path = g_dir_make_tmp("fatia-fuzz-XXXXXX", NULL)) && atexit(remove_folder) == 0);
    return path;
}

const char *fuzz_file(const GString *input)
{
    static int fd;
    static char path[32];
    if (!*path)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd = memfd_create("input", MFD_CLOEXEC));
    require(ftruncate(fd, 0) == 0 && pwrite(fd, input->str, input->len, 0) == (ssize_t)input->len);
    return path;
}

static void set_field(FieldType type, void *value, const char *text)
{
    if (type == FIELD_BOOL)
        *(bool *)value = *text != '0';
    else if (type == FIELD_UNSIGNED)
        *(unsigned *)value = g_ascii_strtoll(text, NULL, 10);
    else if (type == FIELD_INT64)
        *(int64_t *)value = g_ascii_strtoll(text, NULL, 10);
    else if (type == FIELD_DOUBLE)
        *(double *)value = g_ascii_strtod(text, NULL);
    else if (type == FIELD_TEXT)
        record_set_text(value, text);
    else
        strv_add(value, text);
}

void fuzz_fill(const Field *fields, void *record, char *const *items)
{
    for (; *items; items++) {
        size_t length = strcspn(*items, "=");
        for (const Field *field = fields; field->name && (*items)[length]; field++)
            if (*field->name == **items && strncmp(field->name, *items, length) == 0 &&
                !field->name[length])
                set_field(field->type, field_address(field, record), *items + length + 1);
    }
}

const Machine *fuzz_machine(void)
{
    static const Machine machine = {
        "gpu1",
        {64, 256 * GIB, 2},
        {{"GPU-0", "NVIDIA L40S", "l40s"}, {"GPU-1", "NVIDIA A100", "a100", 1, 1}},
    };
    return &machine;
}

Policy *fuzz_site(EngineKind engine)
{
    static Policy *sites[2];
    if (sites[engine])
        return sites[engine];
    g_autoptr(GString) text = g_string_new(rules);
    g_string_append(text, engine == ENGINE_SLURM ? other_nodes : "");
    g_autoptr(GPtrArray) problems = NULL;
    sites[engine] = policy_read(&(PolicySource){"site", text, fuzz_machine()}, &problems);
    require(problems->len == 0);
    return sites[engine];
}
