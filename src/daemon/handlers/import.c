#include "daemon/handlers/import.h"
#include "daemon/forecast/service.h"

#include "base/error.h"
#include "base/idset.h"
#include "daemon/auth/directory.h"
#include "daemon/handlers/import_dedup.h"
#include "daemon/handlers/json.h"
#include "joblog/log.h"
#include "model/array.h"
#include "os/clock.h"
#include "protocol/requests.h"
#include "store/space.h"

enum { PAGE_LENGTH = 4000, NOBODY = 65534 };

/* The log's account if the policy has it too. Or else the use must go where it will count. */
static const char *choose_account(const Policy *policy, const ImportedRun *past)
{
    const Account *account = name_table_find_renamed(&policy->accounts, past->account);
    if (account)
        return account->name;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, past->user);
    if (accounts->len > 0)
        return accounts->pdata[0];
    return past->account ? past->account : past->user;
}

static void read_label(const char *label, Job *job)
{
    job->id = CLAMP(g_ascii_strtoll(label, NULL, 10), 0, UINT32_MAX);
    g_autoptr(GArray) tasks = job->id ? run_tasks(label) : NULL;
    if (tasks && tasks->len > 0)
        job->array = (ArrayPart){job->id, idset_format(tasks)};
}

/* Fills `owners` with the UserIds of each name, before anything is stored. It goes on after a
 * failure, so that all the lookups are under way together. */
static bool find_owners(Daemon *daemon, const Caller *caller, Cursor body, GHashTable *owners,
                        GError **error)
{
    if (!directory_await_names(daemon->directory, error))
        return false;
    Duration since = caller->connected_at - MINUTE; /* the pages of one log share their answers */
    bool is_whole = true;
    for (bool is_read = true; is_read && body.left > 0;) {
        ImportedRun past = {0};
        is_read = record_read(&body, imported_run_fields, &past, NULL);
        if (is_read && past.user && !g_hash_table_contains(owners, past.user)) {
            UserIds *ids = g_new0(UserIds, 1);
            is_whole &= directory_find_user(daemon->directory, since, past.user, ids,
                                            is_whole ? error : NULL);
            g_hash_table_insert(owners, g_strdup(past.user), ids);
        }
        record_clear(imported_run_fields, &past);
    }
    return is_whole;
}

static Job *job_of(const Policy *policy, const ImportedRun *past)
{
    const Qos *qos = name_table_find_renamed(&policy->qos, past->qos);
    Job *job = g_new(Job, 1);
    *job = (Job){
        .user = past->user,
        .spec.account = (char *)choose_account(policy, past),
        .spec.qos = past->qos ? name_table_current_name(&policy->qos, past->qos)
                              : policy->default_qos->name,
        .spec.partition = past->partition
                              ? name_table_current_name(&policy->partitions, past->partition)
                              : policy->default_partition->name,
        .spec.name = past->name ? past->name : "",
        .spec.work_dir = "/",
        .node_list = past->start_time ? "(imported)" : NULL,
        .spec.request = {.memory = past->size.memory, .gpus = past->size.gpus},
        .shape = {1,
                  {MAX(past->size.cpus, 1), past->size.memory, past->size.gpus},
                  CLAMP(past->time_limit, SECOND, UNLIMITED),
                  .gpu_type = past->gpu_type},
        .spec.requeue = REQUEUE_NEVER,
        .state = past->state,
        .submit_time = past->submit_time,
        .eligible_time = past->submit_time,
        .start_time = past->start_time,
        .end_time = past->end_time,
        .billing = resources_cost(&past->size, &policy->billing),
        .usage_factor = qos ? qos->usage_factor : 1,
    };
    record_dup_strings(job_fields, job);
    read_label(past->label, job);
    return job;
}

static bool is_fit(const ImportedRun *past, Instant now)
{
    const Resources *size = &past->size;
    return past->label && past->user && past->state >= JOB_COMPLETED &&
           past->state < JOB_STATE_COUNT && past->submit_time > 0 &&
           (!past->start_time || past->start_time >= past->submit_time) &&
           past->end_time >= MAX(past->start_time, past->submit_time) && past->end_time <= now &&
           MIN(size->cpus, MIN(size->memory, size->gpus)) >= 0 &&
           MAX(size->cpus, size->gpus) <= MAX_LOG_CPUS && (double)size->memory <= MAX_LOG_MEMORY;
}

static bool add_if_new(Daemon *daemon, const ImportedRun *past, Job *job, GHashTable *owners)
{
    if (import_is_duplicate(daemon->store, past, job))
        return false;
    g_autofree char *source = import_source(past);
    const UserIds *ids = g_hash_table_lookup(owners, job->user);
    job->uid = job->cancelled_by = ids->exists ? ids->uid : NOBODY;
    job->gid = ids->exists ? ids->gid : NOBODY;
    return engine_import(daemon->engine, job, source);
}

Message *handle_import(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    if (!caller_is_admin(daemon, caller)) {
        fail(error, ERROR_DENIED,
             "only an admin may import a log; 'fatia analyze' reads one for anyone");
        return NULL;
    }
    if (!store_check_room(daemon->store, 2 * (int64_t)body.left, error))
        return NULL;
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!find_owners(daemon, caller, body, owners, error))
        return NULL;
    Instant now = clock_now();
    json_int_t added = 0;
    json_int_t known = 0;
    json_int_t unfit = 0;
    for (bool is_read = true; is_read && body.left > 0;) {
        ImportedRun past = {0};
        is_read = record_read(&body, imported_run_fields, &past, NULL);
        g_autoptr(Job) job = is_read && is_fit(&past, now) ? job_of(daemon->policy, &past) : NULL;
        if (job)
            *(add_if_new(daemon, &past, job, owners) ? &added : &known) += array_size(job);
        unfit += !job;
        record_clear(imported_run_fields, &past);
    }
    g_autofree char *detail = g_strdup_printf("%" JSON_INTEGER_FORMAT " runs of a log", added);
    forecast_service_invalidate(daemon->forecast_service, added > 0);
    if (added)
        store_add_audit(daemon->store,
                        &(AuditEntry){0, now, caller->name, "import", "history", detail});
    return json_reply(json_pack("{sI sI sI sI}", "added", added, "known", known, "unfit", unfit,
                                "next_key", (json_int_t)store_next_key(daemon->store)));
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
    HistoryCursor place = {0};
    g_autoptr(Message) reply = message_create(MESSAGE_DONE);
    return record_read(&body, history_cursor_fields, &place, error) &&
                   store_visit_page(daemon->store, place.after_key, PAGE_LENGTH, write_run, reply,
                                    error)
               ? g_steal_pointer(&reply)
               : NULL;
}
