/* One value of an option or a key, given to each parser of such values. What is read must lie in
 * its range, and read the same once it has been written out again. */
#include "base/size.h"
#include "base/text.h"
#include "fuzz.h"
#include "joblog/timestamps.h"
#include "model/mail.h"
#include "os/signals.h"
#include "syntax/dependency.h"
#include "syntax/file_patterns.h"
#include "syntax/gres.h"
#include "syntax/hostlist.h"

#include <signal.h>
#include <string.h>

static void read_durations(const char *text)
{
    Duration length = 0;
    Duration again = 0;
    if (succeeds(duration_parse(text, &length, &error))) {
        g_autofree char *rounded = duration_format(length);
        require(length >= 0 && length <= UNLIMITED);
        require(duration_parse(rounded, &again, NULL) && again <= length);
    }
    if (succeeds(duration_parse_slurm(text, &length, &error))) {
        g_autofree char *clock = duration_format_clock(length);
        require(length > 0 && length <= UNLIMITED && length % MINUTE == 0);
        require(duration_parse_slurm(clock, &again, NULL) && again == length);
    }
}

static void read_size(const char *text, bool (*parse)(const char *, int64_t *, GError **))
{
    int64_t bytes = 0;
    int64_t again = 0;
    if (!succeeds(parse(text, &bytes, &error)))
        return;
    g_autofree char *written = size_format(bytes);
    require(bytes >= 0 && bytes % MIB == 0);
    require(size_parse(written, &again, NULL) && again == bytes);
    require(size_parse_slurm(written, &again, NULL) && again == bytes);
}

static void read_moments(const char *text, GTimeZone *zone)
{
    Date date = 0;
    Date again = 0;
    if (succeeds(date_parse(text, &date, &error))) {
        g_autofree char *written = date_format(date);
        require(date_parse(written, &again, NULL) && again == date);
        require(date_start(date, zone) <= date_start(date + 1, zone));
    }
    Instant instant = 0;
    if (succeeds(calendar_parse(text, NOW, zone, TENSE_FUTURE, &instant, &error)))
        require(instant > 0); /* 0 would be "not yet" */
}

static void read_cells_of_logs(const char *text, GTimeZone *zone)
{
    Seconds seconds = 0;
    if (timestamp_parse(text, zone, timestamp_order_of(text), NOT_KNOWN, &seconds) ==
        TIMESTAMP_READ)
        require(seconds == NOT_KNOWN || ABS(seconds) <= LATEST_TIME);
    if (length_parse(text, 60, &seconds))
        require(seconds == NOT_KNOWN || (seconds >= 0 && seconds <= LATEST_TIME));
}

static void read_dependency(const char *text)
{
    g_auto(Dependency) dependency = {0};
    g_auto(Dependency) again = {0};
    if (!succeeds(dependency_parse(text, &dependency, &error)))
        return;
    g_autofree char *written = dependency_format(&dependency);
    require(dependency_parse(written, &again, NULL));
    g_autofree char *rewritten = dependency_format(&again);
    require(again.conditions->len == dependency.conditions->len);
    require(g_strcmp0(written, rewritten) == 0);
}

static void read_gpus(const char *text)
{
    g_autofree char *type = NULL;
    int64_t per_node = 0;
    int64_t gpus = 0;
    if (succeeds(gres_parse(text, &type, &per_node, &error)))
        require(per_node >= 0 && per_node <= INT32_MAX);
    if (succeeds(gpu_count_parse(text, &type, &gpus, &error)))
        require(gpus >= 0 && gpus <= INT32_MAX);
}

static void read_hosts(const char *text)
{
    g_autoptr(GPtrArray) names = NULL;
    if (succeeds(names = hostlist_expand(text, &error)))
        for (guint i = 0; i < MIN(names->len, 100); i++)
            require(*(char *)names->pdata[i] && !strpbrk(names->pdata[i], "[], "));
}

static void read_mail(const char *text)
{
    unsigned types = 0;
    unsigned again = 0;
    if (succeeds(mail_types_parse(text, &types, &error))) {
        g_autofree char *written = mail_types_format(types);
        require(mail_types_parse(written, &again, NULL) && again == types);
    }
    g_auto(GStrv) addresses = mail_addresses_in(text);
    for (char **address = addresses; address && *address; address++)
        require(**address != '-' && !strpbrk(*address, "\r\n <>,;:\""));
}

void fuzz_spellings(const GString *input)
{
    const char *text = input->str;
    GTimeZone *zone = fuzz_site(ENGINE_LOCAL)->zone;
    read_durations(text);
    read_size(text, size_parse);
    read_size(text, size_parse_slurm);
    read_moments(text, zone);
    read_cells_of_logs(text, zone);
    read_dependency(text);
    read_gpus(text);
    read_hosts(text);
    read_mail(text);
    require(signal_parse(text) >= 0 && signal_parse(text) < NSIG);

    Job job = {.id = 8, .user = "ana", .spec.name = "%x", .spec.work_dir = "/w", .array = {7, "3"}};
    g_autofree char *path = job_expand_path(&job, STEP_BATCH, 0, text);
    require(*path == '/' && (strpbrk(text, "%\\") || g_str_has_suffix(path, text)));
    g_autofree char *printable = text_printable(text);
    require(g_utf8_validate(printable, -1, NULL) && !strpbrk(printable, "\n\r\033"));
}
