/* import.c - adding the runs of a log to the history, and reading the history back.
 *
 * A run that is in the history already is skipped. It may have come from a copy of the log that a
 * spreadsheet saved without seconds, or that was read in another time zone. It may also be one of
 * the daemon's own runs, from its sacct. */
#include "base/idset.h"
#include "daemon/auth/directory.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "joblog/log.h"
#include "model/array.h"
#include "os/clock.h"
#include "store/space.h"

#include <inttypes.h>

enum { PAGE_LENGTH = 4000, NOBODY = 65534 };

#define ZONE_STEP (15 * MINUTE)
#define MAX_SHIFT (26 * HOUR + MINUTE)

/* Returns the log's account if the policy has it, and otherwise one in which the use will count. */
static const char *choose_account(const Policy *policy, const ImportedRun *run)
{
    const Account *account = name_table_find_renamed(&policy->accounts, run->account);
    if (account)
        return account->name;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, run->user);
    if (accounts->len > 0)
        return accounts->pdata[0];
    return run->account ? run->account : run->user;
}

/* Fills `owners` with the UserIds of each name, before anything is stored. It goes on after a
 * failure, so that all the lookups are under way together. */
static bool find_owners(Daemon *daemon, const Caller *caller, Cursor body, GHashTable *owners,
                        GError **error)
{
    if (!directory_await_names(daemon->directory, error))
        return false;
    Duration since = caller->connected_at - MINUTE; /* The pages of a log share the answers. */
    bool has_all = true;
    for (bool is_read = true; is_read && body.left > 0;) {
        ImportedRun run = {0};
        is_read = record_read(&body, imported_run_fields, &run, NULL);
        if (is_read && run.user && !g_hash_table_contains(owners, run.user)) {
            UserIds *ids = g_new0(UserIds, 1);
            has_all &= directory_find_user(daemon->directory, since, run.user, ids,
                                           has_all ? error : NULL);
            g_hash_table_insert(owners, g_strdup(run.user), ids);
        }
        record_clear(imported_run_fields, &run);
    }
    return has_all;
}

static Job *job_of(const Policy *policy, const ImportedRun *run)
{
    const Qos *qos = name_table_find_renamed(&policy->qos, run->qos);
    Job *job =
        NEW(Job, .user = run->user, .spec.account = (char *)choose_account(policy, run),
            .spec.qos = run->qos ? name_table_current_name(&policy->qos, run->qos)
                                 : policy->default_qos->name,
            .spec.partition = run->partition
                                  ? name_table_current_name(&policy->partitions, run->partition)
                                  : policy->default_partition->name,
            .spec.name = run->name ? run->name : "", .spec.work_dir = "/",
            .node_list = run->start_time ? "(imported)" : NULL,
            .spec.request = {.memory = run->size.memory, .gpus = run->size.gpus},
            .shape = {.nodes = 1,
                      .each = {MAX(run->size.cpus, 1), run->size.memory, run->size.gpus},
                      .time_limit = CLAMP(run->time_limit, SECOND, UNLIMITED),
                      .gpu_type = run->gpu_type},
            .spec.requeue = REQUEUE_NEVER, .state = run->state, .submit_time = run->submit_time,
            .eligible_time = run->submit_time, .start_time = run->start_time,
            .end_time = run->end_time, .billing = resources_cost(&run->size, &policy->billing),
            .usage_factor = qos ? qos->usage_factor : 1);
    record_dup_strings(job_fields, job);
    job->id = CLAMP(g_ascii_strtoll(run->label, NULL, 10), 0, UINT32_MAX);
    g_autoptr(GArray) tasks = job->id ? run_tasks(run->label) : NULL;
    if (tasks && tasks->len > 0)
        job->array = (ArrayPart){job->id, idset_format(tasks)};
    return job;
}

static bool is_valid(const ImportedRun *run, Instant now)
{
    const Resources *size = &run->size;
    return run->label && run->user && run->state >= JOB_COMPLETED && run->state < JOB_STATE_COUNT &&
           run->submit_time > 0 && (!run->start_time || run->start_time >= run->submit_time) &&
           run->end_time >= MAX(run->start_time, run->submit_time) && run->end_time <= now &&
           MIN(size->cpus, MIN(size->memory, size->gpus)) >= 0 &&
           MAX(size->cpus, size->gpus) <= MAX_LOG_CPUS && (double)size->memory <= MAX_LOG_MEMORY;
}

/* Returns the key under which the store keeps an imported run. The end is padded, so that the runs
 * of one job sort by it. */
static char *source_key(const ImportedRun *run, Instant end)
{
    g_autofree char *name =
        run->occurrence
            ? g_strdup_printf("#%" PRId64 "@%" PRId64, run->occurrence, run->submit_time / SECOND)
            : g_strdup(run->label);
    return g_strdup_printf("import %s %s %011" PRId64 " %" PRId64, name, run->user,
                           MAX(end, 0) / SECOND, run->start_time / SECOND);
}

static Duration shift_of(Instant a, Instant b)
{
    return (a / MINUTE - b / MINUTE) * MINUTE;
}

/* Whether two times differ by `shift`. Their seconds must agree, unless one has lost them. */
static bool is_shifted_by(Instant a, Instant b, Duration shift)
{
    int64_t seconds[] = {a % MINUTE / SECOND, b % MINUTE / SECOND};
    if (!a || !b)
        return a == b;
    return shift_of(a, b) == shift && (seconds[0] == seconds[1] || !seconds[0] || !seconds[1]);
}

typedef struct {
    const Job *job;
    int64_t first_key;
    bool is_found;
} DuplicateSearch;

static void check_candidate(void *context, const Job *stored)
{
    DuplicateSearch *search = context;
    const Job *job = search->job;
    Duration shift = shift_of(job->submit_time, stored->submit_time);
    search->is_found |= stored->key < search->first_key && g_str_equal(job->user, stored->user) &&
                        g_strcmp0(job->array.tasks, stored->array.tasks) == 0 &&
                        shift % ZONE_STEP == 0 && ABS(shift) < MAX_SHIFT &&
                        is_shifted_by(job->submit_time, stored->submit_time, shift) &&
                        is_shifted_by(job->start_time, stored->start_time, shift) &&
                        is_shifted_by(job->end_time, stored->end_time, shift);
}

static bool is_duplicate(Store *store, const ImportedRun *run, const Job *job)
{
    g_autofree char *first = source_key(run, run->end_time - MAX_SHIFT);
    g_autofree char *last = source_key(run, run->end_time + MAX_SHIFT);
    DuplicateSearch search = {job, run->first_key};
    store_visit_same_id(store, run->occurrence ? &(Job){0} : job, first, last, check_candidate,
                        &search);
    return search.is_found;
}

static bool add_if_new(Daemon *daemon, const ImportedRun *run, Job *job, GHashTable *owners)
{
    if (is_duplicate(daemon->store, run, job))
        return false;
    g_autofree char *source = source_key(run, run->end_time);
    const UserIds *ids = g_hash_table_lookup(owners, job->user);
    job->uid = job->cancelled_by = ids->exists ? ids->uid : NOBODY;
    job->gid = ids->exists ? ids->gid : NOBODY;
    return engine_import(daemon->engine, job, source);
}

Message *handle_import(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    if (!caller_is_admin(daemon, caller))
        return fail_null(error, ERROR_DENIED,
                         "only an admin may import a log; 'fatia analyze' reads one for anyone");
    if (!store_check_space(daemon->store, 2 * (int64_t)body.left, error))
        return NULL;
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!find_owners(daemon, caller, body, owners, error))
        return NULL;
    Instant now = clock_now();
    json_int_t added = 0;
    json_int_t known = 0;
    json_int_t unfit = 0;
    for (bool is_read = true; is_read && body.left > 0;) {
        ImportedRun run = {0};
        is_read = record_read(&body, imported_run_fields, &run, NULL);
        g_autoptr(Job) job = is_read && is_valid(&run, now) ? job_of(daemon->policy, &run) : NULL;
        if (!job)
            unfit++;
        else if (add_if_new(daemon, &run, job, owners))
            added += array_size(job);
        else
            known += array_size(job);
        record_clear(imported_run_fields, &run);
    }
    g_autofree char *detail = g_strdup_printf("%" JSON_INTEGER_FORMAT " runs of a log", added);
    forecast_service_invalidate(daemon->forecast_service, added > 0);
    if (added)
        store_add_audit(daemon->store, &(AuditEntry){.time = now,
                                                     .actor = caller->name,
                                                     .action = "import",
                                                     .subject = "history",
                                                     .detail = detail});
    return json_reply(JSON_OF({"added", json_integer(added)}, {"known", json_integer(known)},
                              {"unfit", json_integer(unfit)},
                              {"next_key", json_integer(store_next_key(daemon->store))}));
}

static void write_run(void *reply, const Job *job)
{
    Job brief = *job;
    brief.spec.name = brief.spec.comment = brief.spec.command = brief.spec.submit_line =
        brief.spec.work_dir = brief.spec.dependency = brief.spec.mail_user = NULL;
    record_write(reply, job_fields, &brief);
}

Message *handle_history(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    HistoryCursor cursor = {0};
    g_autoptr(Message) reply = message_create(MESSAGE_DONE);
    if (!record_read(&body, history_cursor_fields, &cursor, error) ||
        !store_visit_page(daemon->store, cursor.after_key, PAGE_LENGTH, write_run, reply, error))
        return NULL;
    return g_steal_pointer(&reply);
}
