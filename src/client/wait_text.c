#include "client/wait_text.h"

#include "base/error.h"
#include "base/log.h"
#include "base/size.h"
#include "client/client.h"
#include "syntax/job_ref.h"

#include <inttypes.h>
#include <string.h>

/* Slurm numbers the parts of a heterogeneous job one after another. */
static bool parse_het_id(const char *word, int64_t *first, int64_t *offset)
{
    g_auto(GStrv) parts = g_strsplit(word, "+", -1);
    return g_strv_length(parts) == 2 &&
           g_ascii_string_to_signed(parts[0], 10, 1, UINT32_MAX, first, NULL) &&
           g_ascii_string_to_signed(parts[1], 10, 0, UINT16_MAX, offset, NULL);
}

bool wait_text_is_job_id(const char *word)
{
    g_auto(JobRef) ref = {0};
    return parse_het_id(word, &(int64_t){0}, &(int64_t){0}) || job_ref_parse(word, &ref);
}

json_t *wait_text_ask(const char *id, GError **error)
{
    int64_t first = 0;
    int64_t offset = 0;
    if (!parse_het_id(id, &first, &offset))
        return client_report("why", id, error);
    g_autofree char *own_id = g_strdup_printf("%" PRId64, first + offset);
    g_autofree char *label = g_strdup_printf("%" PRId64 "+%" PRId64, first, offset);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) report = wait_text_ask(own_id, &failure);
    if (json_is_at(report, "het_job", label))
        return g_steal_pointer(&report);
    if (failure && failure->code != ERROR_NO_SUCH_JOB)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        fail(error, ERROR_NO_SUCH_JOB, "there is no job %s; squeue lists those that wait", label);
    return NULL;
}

WaitText wait_text_open(const json_t *report)
{
    const json_t *job = json_object_get(report, "job");
    WaitText wait_text = {output_open(report), job, json_text_at(job, "label")};
    if (json_text_at(report, "het_job"))
        wait_text.label = json_text_at(report, "het_job");
    wait_text.owners = wait_text_whose(&wait_text, job);
    wait_text.owner_is = json_is_at(job, "user", wait_text.out.reader)
                             ? "you are"
                             : output_format(&wait_text.out, "%s is", json_text_at(job, "user"));
    return wait_text;
}

void wait_text_close(WaitText *wait_text)
{
    output_close(&wait_text->out);
}

const char *wait_text_whose(WaitText *wait_text, const json_t *object)
{
    return json_is_at(object, "user", wait_text->out.reader)
               ? "your"
               : output_format(&wait_text->out, "%s's", json_text_at(object, "user"));
}

static Resource resource_of(const json_t *blocker)
{
    Resource resource = 0;
    while (resource + 1 < RESOURCE_COUNT &&
           !json_is_at(blocker, "resource", resource_key(resource)))
        resource++;
    return resource;
}

/* "2" or "16G". */
static const char *figure(WaitText *wait_text, Resource resource, int64_t amount)
{
    return resource == RESOURCE_MEMORY ? output_keep(&wait_text->out, size_format(amount))
                                       : output_format(&wait_text->out, "%" PRId64, amount);
}

/* "2 GPUs" or "16G of memory". */
static const char *amount(WaitText *wait_text, Resource resource, int64_t count)
{
    return output_keep(&wait_text->out, resource_format(resource, count));
}

static const char *relief(WaitText *wait_text, const json_t *blocker)
{
    Output *out = &wait_text->out;
    const char *job = json_text_at(blocker, "label");
    Instant time = json_instant_at(blocker, "time");
    int64_t missing = json_count_at(blocker, "in_use") + json_count_at(blocker, "needed") +
                      json_count_at(blocker, "kept") - json_count_at(blocker, "limit");
    const char *what = missing == 1 && resource_of(blocker) != RESOURCE_MEMORY ? "one" : "enough";
    if (!job)
        return "";
    if (json_is_true(json_object_get(blocker, "stuck")))
        return output_format(
            out, "; job %s cannot be killed, and frees %s only when an admin clears it", job, what);
    if (!time)
        return output_format(out, "; job %s frees %s when it ends, but has no time limit", job,
                             what);
    return output_format(out, "; job %s frees %s %s", job, what,
                         time > out->now ? output_format(out, "by %s", output_time(out, time))
                                         : "in a moment");
}

static const char *describe_shortage(WaitText *wait_text, const json_t *blocker)
{
    Resource resource = resource_of(blocker);
    int64_t in_use = json_count_at(blocker, "in_use");
    int64_t limit = json_count_at(blocker, "limit");
    const char *needs =
        resource == RESOURCE_JOBS
            ? ""
            : output_format(&wait_text->out, ", and it needs %s",
                            figure(wait_text, resource, json_count_at(blocker, "needed")));
    if (json_is_at(blocker, "kind", "cap"))
        return output_format(&wait_text->out, "Under QoS %s, %s using %s of %s %s%s%s.",
                             json_text_at(wait_text->job, "qos"), wait_text->owner_is,
                             figure(wait_text, resource, in_use),
                             json_is_at(wait_text->job, "user", wait_text->out.reader) ? "your"
                                                                                       : "their",
                             amount(wait_text, resource, limit), needs, relief(wait_text, blocker));
    if (json_is_at(blocker, "kind", "hardware"))
        return output_format(&wait_text->out, "Running jobs hold %s of the machine's %s%s%s.",
                             figure(wait_text, resource, in_use),
                             amount(wait_text, resource, limit), needs, relief(wait_text, blocker));
    return output_format(&wait_text->out,
                         "Of the %s free, it must leave %s for the GPUs that stay free%s%s.",
                         amount(wait_text, resource, limit - in_use),
                         figure(wait_text, resource, json_count_at(blocker, "kept")), needs,
                         relief(wait_text, blocker));
}

bool wait_text_foresees(const WaitText *wait_text, Instant time)
{
    return time && time - wait_text->out.now < UNLIMITED / 2;
}

static const char *describe_parent(WaitText *wait_text, const json_t *blocker)
{
    Output *out = &wait_text->out;
    const json_t *parent = json_object_get(blocker, "parent");
    const char *condition = json_text_at(blocker, "condition");
    const char *name = json_is_null(parent)
                           ? "a job that is unknown"
                           : output_format(out, "job %s (%s)", json_text_at(parent, "label"),
                                           json_text_at(parent, "name"));
    Duration delay = json_duration_at(blocker, "delay_seconds");
    if (json_is_true(json_object_get(blocker, "failed")))
        return output_format(
            out, "It depends on %s with %s, and that ended as %s at %s. %s", name, condition,
            json_text_at(parent, "state"), output_time(out, json_instant_at(parent, "end_time")),
            json_is_true(json_object_get(blocker, "never"))
                ? output_format(out,
                                "So it will never start: cancel it, or lift the dependency with "
                                "'scontrol update JobId=%s Dependency='.",
                                wait_text->label)
                : "Another condition may still be met.");
    const char *dead_end = json_text_at(json_object_get(blocker, "dead_end"), "label");
    if (dead_end)
        return output_format(out,
                             "It waits for %s, in vain: the dependency of job %s can never be met; "
                             "see 'fatia why %s'.",
                             name, dead_end, dead_end);
    if (g_str_equal(condition, "singleton"))
        return output_format(out, "It is a singleton, and waits for %s to end.", name);
    return output_format(
        out, "It waits for %s to %s%s.", name,
        g_str_equal(condition, "afterany")     ? "end"
        : g_str_equal(condition, "afternotok") ? "fail"
        : !g_str_equal(condition, "after")     ? "complete"
        : delay ? output_format(out, "start, and then %s more", output_duration(out, delay))
                : "start",
        json_is_true(json_object_get(blocker, "one_is_enough"))
            ? ", or for another of its conditions"
            : "");
}

static const char *describe_drain(WaitText *wait_text, const json_t *blocker)
{
    const json_t *drain = json_object_get(blocker, "pause");
    return output_format(&wait_text->out, "%s since %s, by %s: %s.",
                         json_is_at(blocker, "kind", "drained") ? "The node has been drained"
                         : json_is_at(blocker, "kind", "gpu_withheld")
                             ? "A GPU that it needs has been withheld"
                             : output_format(&wait_text->out, "Partition %s has been down",
                                             json_text_at(wait_text->job, "partition")),
                         output_time(&wait_text->out, json_instant_at(drain, "since")),
                         json_text_at(drain, "user"), json_text_at(drain, "reason"));
}

static const char *describe_quota(WaitText *wait_text, const json_t *blocker)
{
    Output *out = &wait_text->out;
    double limit = json_number_at(blocker, "limit_gpu_hours");
    double held = json_number_at(blocker, "held_gpu_hours");
    double left = MAX(limit - json_number_at(blocker, "used_gpu_hours") - held, 0);
    return output_format(
        out, "It could use %s GPU-hours, and %s of %s quota of %s are left. %s",
        output_number(out, json_number_at(blocker, "needed_gpu_hours")), output_number(out, left),
        wait_text->owners, output_number(out, limit),
        json_is_true(json_object_get(blocker, "needs_top_up"))
            ? "It needs a shorter time limit, or a top-up from an admin."
            : output_format(out, "Running jobs hold %s, and give back what they do not use.",
                            output_number(out, held)));
}

static const char *describe_reservation(WaitText *wait_text, const json_t *blocker)
{
    Output *out = &wait_text->out;
    const json_t *reservation = json_object_get(blocker, "reservation");
    const char *id = json_text_at(reservation, "id");
    if (!id)
        id = output_format(out, "%" PRId64, json_count_at(reservation, "id"));
    bool has_begun = json_is_at(reservation, "state", "active");
    const char *start = output_time(out, json_instant_at(reservation, "start_time"));
    const char *end = output_time(out, json_instant_at(reservation, "end_time"));
    const char *when =
        has_begun ? output_format(out, "until %s", end)
                  : output_format(out, "from %s to %s, and this job could still be running then",
                                  start, end);
    if (json_is_true(json_object_get(reservation, "maintenance")))
        return output_format(out, "There is maintenance (%s) %s.",
                             json_text_at(reservation, "purpose"), when);
    if (json_is_at(blocker, "kind", "reserved"))
        return output_format(out, "Reservation %s, of %s, holds %s %s.", id,
                             json_text_at(reservation, "group"), output_resources(out, reservation),
                             when);
    if (!has_begun)
        return output_format(out, "It waits for reservation %s, which begins at %s.", id, start);
    if (json_duration_at(wait_text->job, "time_limit_seconds") + MINUTE >
        json_instant_at(reservation, "end_time") - out->now)
        return output_format(
            out,
            "It could outlast reservation %s, which ends at %s; after that it would have to fit "
            "the caps and the shared hardware, and it does not.",
            id, end);
    return output_format(out, "Too little of reservation %s (%s) is free.", id,
                         output_resources(out, reservation));
}

const char *wait_text_blocker(WaitText *wait_text, const json_t *blocker)
{
    const char *other = json_text_at(blocker, "label");
    Instant time = json_instant_at(blocker, "time");
    const char *when =
        wait_text_foresees(wait_text, time)
            ? output_format(&wait_text->out, " by %s", output_time(&wait_text->out, time))
            : " first";
    if (json_object_get(blocker, "resource"))
        return describe_shortage(wait_text, blocker);
    if (json_is_at(blocker, "kind", "held") && json_is_at(wait_text->job, "reason", "JobHeldAdmin"))
        return output_format(&wait_text->out, "An admin has held it; ask one to release it.");
    if (json_is_at(blocker, "kind", "held"))
        return output_format(&wait_text->out, "It is held; 'scontrol release %s' lets it start.",
                             wait_text->label);
    if (json_is_at(blocker, "kind", "begin"))
        return output_format(&wait_text->out, "It is not to begin before %s.",
                             output_time(&wait_text->out, time));
    if (json_is_at(blocker, "kind", "dependency"))
        return describe_parent(wait_text, blocker);
    if (json_is_at(blocker, "kind", "throttle"))
        return output_format(
            &wait_text->out,
            "Its array may run only %" PRId64
            " at once; 'scontrol update JobId=%.*s ArrayTaskThrottle=N' changes that.",
            json_count_at(blocker, "limit"), (int)strcspn(wait_text->label, "_"), wait_text->label);
    if (json_object_get(blocker, "pause"))
        return describe_drain(wait_text, blocker);
    if (json_is_at(blocker, "kind", "quota"))
        return describe_quota(wait_text, blocker);
    if (json_object_get(blocker, "reservation"))
        return describe_reservation(wait_text, blocker);
    if (json_is_at(blocker, "kind", "slurm"))
        return json_text_at(blocker, "message");
    if (json_is_at(blocker, "kind", "private"))
        return json_is_true(json_object_get(blocker, "maintenance"))
                   ? "There is maintenance, and Slurm keeps its details private."
                   : "A job, a reservation or a node that Slurm keeps private.";
    if (json_is_at(blocker, "kind", "owner"))
        return output_format(&wait_text->out, "It cannot start, because %s; ask an admin.",
                             json_text_at(blocker, "message"));
    if (json_is_at(blocker, "kind", "policy"))
        return output_format(&wait_text->out, "The policy no longer allows it: %s.",
                             json_text_at(blocker, "message"));
    if (json_is_at(blocker, "kind", "cap_held"))
        return output_format(&wait_text->out,
                             "It would take the room under %s caps that %s earlier job %s"
                             " needs to start%s.",
                             wait_text->owners, wait_text_whose(wait_text, blocker), other, when);
    if (json_is_at(blocker, "kind", "planned"))
        return output_format(
            &wait_text->out,
            "What is free is kept for %s job %s"
            ", which is ahead and is to start%s; this job could still be running then.",
            wait_text_whose(wait_text, blocker), other, when);
    if (json_is_at(blocker, "kind", "no_backfill"))
        return output_format(&wait_text->out,
                             "Jobs start strictly in order here, and %s job %s is first.",
                             wait_text_whose(wait_text, blocker), other);
    return output_format(&wait_text->out,
                         "Enough is free in all, but not together on the nodes that it may use.");
}

bool wait_text_log_wait(int64_t id, const char *lead, void (*before)(int64_t id))
{
    g_autofree char *text = g_strdup_printf("%" PRId64, id);
    g_autoptr(json_t) report = client_report("why", text, NULL);
    if (!json_is_at(json_object_get(report, "job"), "state", "PENDING"))
        return false;
    if (before)
        before(id);
    g_auto(WaitText) wait_text = wait_text_open(report);
    FOR_EACH_JSON(blocker, json_object_get(report, "blockers"))
        log_line("%s%s", lead, wait_text_blocker(&wait_text, blocker));
    const json_t *forecast = json_object_get(report, "forecast");
    if (json_is_object(forecast))
        log_line("%sIt will start %s. 'fatia why %s' says more.", lead,
                 wait_text_start(&wait_text.out, forecast), text);
    return true;
}

const char *wait_text_factors(const json_t *object)
{
    if (json_is_at(object, "algorithm", "group_first"))
        return "follows the group's use first, and is 0.5 for exactly one's share";
    return json_is_at(object, "algorithm", "fair_tree") ? "is a rank, from 1 down"
                                                        : "of 0.5 means exactly one's share";
}
