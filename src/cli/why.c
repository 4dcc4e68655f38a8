/* fatia why - the daemon's account of a wait, in words. */
#include "base/error.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/page.h"

#include <inttypes.h>
#include <stdio.h>

#define BULLET "  - "

enum { MOST_RIVALS = 8 };

/* The page, and the words for the job's owner: "you", or their name. */
typedef struct {
    Page page;
    const json_t *job;
    int64_t id;
    const char *owner_is, *owners;
} Story;

static bool is(const json_t *object, const char *key, const char *value)
{
    return g_strcmp0(json_text_at(object, key), value) == 0;
}

static const char *whose(Story *story, const json_t *object)
{
    return is(object, "user", story->page.reader)
               ? "your"
               : page_format(&story->page, "%s's", json_text_at(object, "user"));
}

static Resource resource_of(const json_t *blocker)
{
    Resource resource = 0;
    while (resource + 1 < RESOURCE_COUNT && !is(blocker, "resource", resource_key(resource)))
        resource++;
    return resource;
}

/* "2" or "16G". */
static const char *figure(Story *story, Resource resource, int64_t amount)
{
    return resource == RESOURCE_MEMORY ? page_keep(&story->page, size_format(amount))
                                       : page_format(&story->page, "%" PRId64, amount);
}

/* "2 GPUs" or "16G of memory". */
static const char *amount(Story *story, Resource resource, int64_t count)
{
    return page_keep(&story->page, resource_format(resource, count));
}

static const char *relief(Story *story, const json_t *blocker)
{
    Page *page = &story->page;
    int64_t job = json_count_at(blocker, "job");
    Instant time = json_instant_at(blocker, "time");
    int64_t missing = json_count_at(blocker, "in_use") + json_count_at(blocker, "needed") +
                      json_count_at(blocker, "kept") - json_count_at(blocker, "limit");
    const char *what = missing == 1 && resource_of(blocker) != RESOURCE_MEMORY ? "one" : "enough";
    if (!job)
        return "";
    if (!time)
        return page_format(page, "; job %" PRId64 " frees %s when it ends, but has no time limit",
                           job, what);
    return page_format(page, "; job %" PRId64 " frees %s %s", job, what,
                       time > page->now ? page_format(page, "by %s", page_time(page, time))
                                        : "in a moment");
}

static void tell_shortage(Story *story, const json_t *blocker)
{
    Resource resource = resource_of(blocker);
    int64_t in_use = json_count_at(blocker, "in_use");
    int64_t limit = json_count_at(blocker, "limit");
    const char *needs =
        resource == RESOURCE_JOBS
            ? ""
            : page_format(&story->page, ", and it needs %s",
                          figure(story, resource, json_count_at(blocker, "needed")));
    if (is(blocker, "kind", "cap"))
        page_say(BULLET, "Under QoS %s, %s using %s of %s %s%s%s.", json_text_at(story->job, "qos"),
                 story->owner_is, figure(story, resource, in_use),
                 is(story->job, "user", story->page.reader) ? "your" : "their",
                 amount(story, resource, limit), needs, relief(story, blocker));
    else if (is(blocker, "kind", "hardware"))
        page_say(BULLET, "Running jobs hold %s of the machine's %s%s%s.",
                 figure(story, resource, in_use), amount(story, resource, limit), needs,
                 relief(story, blocker));
    else
        page_say(BULLET, "Of the %s free, jobs without GPUs must leave %s for the free GPUs%s%s.",
                 amount(story, resource, limit - in_use),
                 figure(story, resource, json_count_at(blocker, "kept")), needs,
                 relief(story, blocker));
}

/* A plan behind a job without a time limit has no time worth telling. */
static bool is_foreseeable(const Story *story, Instant time)
{
    return time && time - story->page.now < UNLIMITED / 2;
}

static void tell_blocker(Story *story, const json_t *blocker)
{
    int64_t other = json_count_at(blocker, "job");
    Instant time = json_instant_at(blocker, "time");
    const char *when = is_foreseeable(story, time)
                           ? page_format(&story->page, " by %s", page_time(&story->page, time))
                           : " first";
    if (json_object_get(blocker, "resource"))
        tell_shortage(story, blocker);
    else if (is(blocker, "kind", "held") && is(story->job, "reason", "JobHeldAdmin"))
        page_say(BULLET, "An admin has held it; ask one to release it.");
    else if (is(blocker, "kind", "held"))
        page_say(BULLET, "It is held; 'scontrol release %" PRId64 "' lets it start.", story->id);
    else if (is(blocker, "kind", "policy"))
        page_say(BULLET, "The policy has changed, and no longer allows it: %s.",
                 json_text_at(blocker, "message"));
    else if (is(blocker, "kind", "cap_held"))
        page_say(BULLET,
                 "It would take the room under %s caps that %s earlier job %" PRId64
                 " needs to start%s.",
                 story->owners, whose(story, blocker), other, when);
    else if (is(blocker, "kind", "planned"))
        page_say(BULLET,
                 "What is free is kept for %s job %" PRId64
                 ", which is ahead and is to start%s; this job could still be running then.",
                 whose(story, blocker), other, when);
    else if (is(blocker, "kind", "no_backfill"))
        page_say(BULLET, "Jobs start strictly in order here, and %s job %" PRId64 " is first.",
                 whose(story, blocker), other);
    else
        page_say(BULLET, "Enough is free in all, but not together on the nodes that it may use.");
}

static const char *describe_lead(Story *story, const json_t *rival)
{
    const json_t *first = json_object_get(rival, "first");
    if (is(rival, "because", "fairshare"))
        return page_format(&story->page, "less recent use (factor %.3f, against %.3f)",
                           json_number_at(first, "fairshare"),
                           json_number_at(story->job, "fairshare"));
    if (is(rival, "because", "qos"))
        return page_format(&story->page, "a QoS of higher priority (%s)",
                           json_text_at(first, "qos"));
    return is(rival, "because", "promise") ? "a promised start, after a long wait"
           : is(rival, "because", "size")  ? "a larger size"
           : is(rival, "because", "nice")  ? "a lower --nice"
                                           : "a longer wait";
}

static void tell_rivals(Story *story, const json_t *rivals)
{
    if (json_array_size(rivals) == 0) {
        puts("\nNo waiting job is ahead of it.");
        return;
    }
    puts("\nAhead of it:");
    int64_t untold = 0;
    FOR_EACH_JSON(rival, rivals) {
        const json_t *first = json_object_get(rival, "first");
        int64_t count = json_count_at(rival, "jobs");
        if (rival_index >= MOST_RIVALS)
            untold += count;
        else
            page_say(BULLET, "%s job %" PRId64 "%s (%s), for %s.", whose(story, first),
                     json_count_at(first, "id"),
                     count > 1 ? page_format(&story->page, " and %" PRId64 " more", count - 1) : "",
                     json_text_at(first, "account"), describe_lead(story, rival));
    }
    if (untold)
        page_say(BULLET, "%s of other users.",
                 page_keep(&story->page, text_count(untold, "more job")));
}

static void tell_priority(Story *story, const json_t *priority)
{
    static const char *const terms[][2] = {
        {"fairshare", "fair-share"}, {"age", "age"}, {"qos", "QoS"}, {"size", "size"}};
    const json_t *factors = json_object_get(priority, "factors");
    g_autoptr(GString) sum = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        double weight = json_number_at(json_object_get(priority, "weights"), terms[i][0]);
        if (weight > 0)
            g_string_append_printf(sum, "%s%.0f for %s", sum->len ? " + " : "",
                                   weight * json_number_at(factors, terms[i][0]), terms[i][1]);
    }
    if (json_count_at(priority, "nice"))
        g_string_append_printf(sum, " - %" PRId64 " for --nice", json_count_at(priority, "nice"));
    page_say(
        "", "Its priority is %s. A fair-share factor of 0.5 means exactly one's share; %s is %.3f.",
        sum->len ? sum->str : "0",
        is(story->job, "user", story->page.reader) ? "yours" : story->owners,
        json_number_at(factors, "fairshare"));
}

static void tell_outlook(Story *story, const json_t *promise)
{
    Page *page = &story->page;
    Instant planned = json_instant_at(story->job, "planned_start");
    Instant promised = json_instant_at(promise, "start");
    if (promised && planned > promised + MINUTE)
        page_say("",
                 "It was promised a start by %s, but hardware has been lost or held too long "
                 "since; it is now first in line, for %s.",
                 page_time(page, promised), page_time(page, planned));
    else if (is_foreseeable(story, promised))
        page_say("", "It is promised a start by %s, which can only move earlier.",
                 page_time(page, promised));
    else if (promised)
        page_say("", "It has waited long enough to go before all others, as soon as the running "
                     "jobs leave room.");
    else if (is_foreseeable(story, planned))
        page_say("",
                 "It is planned to start by %s: sooner if jobs end early, later if one of higher "
                 "priority comes.",
                 page_time(page, planned));
    if (!promised && json_instant_at(promise, "due"))
        page_say("", "If it still waits at %s, it gets a start that cannot slip.",
                 page_time(page, json_instant_at(promise, "due")));
}

static void tell_remedies(Story *story, const json_t *remedies, bool is_capped)
{
    Page *page = &story->page;
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    Duration time = json_duration_at(remedies, "time_limit_seconds");
    if (time > 0)
        g_ptr_array_add(options, (char *)page_format(page, "--time=%s",
                                                     page_keep(page, duration_format_clock(time))));
    if (json_count_at(remedies, "gpus"))
        g_ptr_array_add(
            options, (char *)page_format(page, "--gpus=%" PRId64, json_count_at(remedies, "gpus")));
    if (json_count_at(remedies, "cpus"))
        g_ptr_array_add(options,
                        (char *)amount(story, RESOURCE_CPUS, json_count_at(remedies, "cpus")));
    if (json_count_at(remedies, "memory_bytes"))
        g_ptr_array_add(options,
                        (char *)page_format(page, "--mem=%s",
                                            figure(story, RESOURCE_MEMORY,
                                                   json_count_at(remedies, "memory_bytes"))));

    puts("\nWhat would help:");
    for (guint i = 0; i < options->len; i++)
        page_say(BULLET, "Submitted with at most %s, it would fit now.",
                 (const char *)options->pdata[i]);
    if (is_capped)
        page_say(BULLET,
                 "Cancelling one of %s running jobs (scancel ID) would make room under the cap.",
                 story->owners);
    if (json_is_true(json_object_get(story->job, "exclusive")))
        page_say(BULLET, "Without --exclusive it would not have to wait for an empty machine.");
    if (options->len == 0 && !is_capped)
        page_say(BULLET,
                 "Lowering one figure would not start it now. A shorter --time lets a job into "
                 "more gaps, and smaller requests keep the fair-share factor up.");
}

static void tell_wait(Story *story)
{
    Page *page = &story->page;
    const json_t *report = page->report;
    Duration limit = json_duration_at(story->job, "time_limit_seconds");
    page_say("", "Job %" PRId64 " (%s) has waited %s. It asks for %s, %s.", story->id,
             json_text_at(story->job, "name"),
             page_duration(page, page->now - json_instant_at(story->job, "submit_time")),
             page_resources(page, story->job),
             limit == UNLIMITED ? "with no time limit"
                                : page_format(page, "for %s", page_duration(page, limit)));

    puts("\nIn its way:");
    bool is_eligible = true;
    bool is_capped = false;
    FOR_EACH_JSON(blocker, json_object_get(report, "blockers")) {
        tell_blocker(story, blocker);
        is_eligible &= !is(blocker, "kind", "held") && !is(blocker, "kind", "policy");
        is_capped |= is(blocker, "kind", "cap");
    }
    if (json_array_size(json_object_get(report, "blockers")) == 0)
        page_say(BULLET,
                 "Nothing in the queue. If it does not start, an admin should read fatiad's log.");
    if (!is_eligible)
        return;

    tell_rivals(story, json_object_get(report, "ahead"));
    if (json_object_get(report, "priority"))
        tell_priority(story, json_object_get(report, "priority"));
    tell_outlook(story, json_object_get(report, "promise"));
    tell_remedies(story, json_object_get(report, "would_start_now"), is_capped);
}

static void tell_past(Story *story, const json_t *outcome)
{
    Page *page = &story->page;
    Instant start = json_instant_at(story->job, "start_time");
    Duration limit = json_duration_at(story->job, "time_limit_seconds");
    const char *job = page_format(page, "Job %" PRId64 " (%s) is not waiting:", story->id,
                                  json_text_at(story->job, "name"));
    if (!outcome) {
        page_say("", "%s it has been running since %s, %s.", job, page_time(page, start),
                 is(story->job, "state", "COMPLETING") ? "and is being stopped"
                 : limit == UNLIMITED
                     ? "with no time limit"
                     : page_format(page, "until %s at the latest", page_time(page, start + limit)));
        return;
    }
    const char *how =
        json_text_at(outcome, "failure")
            ? page_format(page, ": %s", json_text_at(outcome, "failure"))
        : json_count_at(outcome, "signal")
            ? page_format(page, ", on signal %" PRId64, json_count_at(outcome, "signal"))
        : start
            ? page_format(page, ", with exit code %" PRId64, json_count_at(outcome, "exit_code"))
            : ", before it started";
    page_say("", "%s it ended at %s as %s%s.", job,
             page_time(page, json_instant_at(story->job, "end_time")),
             json_text_at(story->job, "state"), how);
}

bool command_why(const Invocation *invocation, GError **error)
{
    if (!job_id_parse(invocation->arguments[0]))
        return fail(error, ERROR_USAGE, "'%s' is not a job id; squeue lists them",
                    invocation->arguments[0]);
    g_autoptr(json_t) report =
        client_report(MESSAGE_WHY, &(JobFilter){.ids = invocation->arguments}, error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    const json_t *job = json_object_get(report, "job");
    Story story = {page_open(report), job, json_count_at(job, "id")};
    story.owners = whose(&story, job);
    story.owner_is = is(job, "user", story.page.reader)
                         ? "you are"
                         : page_format(&story.page, "%s is", json_text_at(job, "user"));
    if (is(job, "state", "PENDING"))
        tell_wait(&story);
    else
        tell_past(&story, json_object_get(report, "outcome"));
    page_close(&story.page);
    return true;
}
