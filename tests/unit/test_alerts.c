/* Sets off every rule, and checks the values that it gives against the table of wordings. */
#include "alerts/rules.h"
#include "base/size.h"
#include "check.h"
#include "model/mail.h"
#include "store/space.h"
#include "text/alert_text.h"

#include <string.h>
#include <unistd.h>

#define BEGINNING (2230200000 * SECOND) /* 2040-09-02 12:00 UTC */
#define POLICY                                                                                     \
    "version: 1\nengine: slurm\ntimezone: UTC\n"                                                   \
    "nodes: {gpu1: {cpus: 8, memory: 64G, gpus: 2}}\n"                                             \
    "accounts: {vision: {ends: 2040-09-10}}\n"                                                     \
    "users: {ana: {account: vision, expires: 2040-09-10}}\n"

static Policy *policy;
static AlertContext context;
static GPtrArray *raised; /* Alerts */
static Gpu gpu = {.uuid = "GPU-a", .model = "L40S"};

/* Each alert comes two hours after the last, so that few are folded into digests. */
static const AlertContext *later(void)
{
    context.now += 2 * HOUR;
    return &context;
}

static Job job_in(JobState state)
{
    static int64_t key;
    key++;
    return (Job){
        .key = key,
        .id = key,
        .uid = geteuid() + 1,
        .user = "ana",
        .spec = {.kind = KIND_BATCH, .name = "train", .work_dir = "/work", .mail_types = ~0U},
        .shape = {.nodes = 1, .each = {.cpus = 2, .memory = GIB, .gpus = 1}, .time_limit = DAY},
        .state = state,
        .submit_time = context.now - HOUR,
        .start_time = context.now,
        .promised_start = context.now,
    };
}

static void end(const Job *job)
{
    alert_job_ended(later(), job,
                    &(ResourceUse){.seconds = 9, .cpu_seconds = 3, .peak_memory = 1e6});
}

static void raise_for_ended_jobs(void)
{
    for (JobState state = JOB_COMPLETED; state < JOB_STATE_COUNT; state++) {
        Job job = job_in(state);
        job.superseded = state == JOB_REQUEUED;
        end(&job);
        job.superseded = true;
        job.exit_signal = 9;
        job.short_runs = 5;
        job.end_time = job.start_time + 1;
        job.cancelled_by = job.uid;
        end(&job);
        job.hold = HOLD_USER;
        job.cancelled_by = geteuid();
        end(&job);
        job.canceller = "gil";
        job.array = (ArrayPart){.id = 900, .tasks = "1"};
        end(&job);
        job.failure = "the machine restarted";
        end(&job);

        Job task = job_in(state);
        task.array = (ArrayPart){.id = 1000 + state, .tasks = "1"};
        task.spec.mail_types = MAIL_BEGIN | MAIL_END;
        task.end_time = context.now;
        store_add_job(context.store, &task, &(Payload){0});
        alert_job_began(later(), &task);
        alert_array_ended(later(), &task);
    }
}

static void raise_for_other_jobs(void)
{
    Job job = job_in(JOB_RUNNING);
    Job endless = job_in(JOB_RUNNING);
    endless.shape.time_limit = UNLIMITED;
    alert_job_began(later(), &job);
    alert_job_began(later(), &endless);
    alert_dependency_failed(later(), &job);
    alert_wait_without_date(later(), &job, &endless);
    alert_promise_moved(later(), &job, NEVER, NULL);
    alert_promise_moved(later(), &job, context.now, &(TimeExtension){"gil", &endless});
    alert_on_shm_files(later(), &job, &(Sample){.shm_left = GIB, .shm_of_owner = 9 * GIB});
    for (job.owner_state = USER_UNKNOWN; job.owner_state <= USER_EXPIRED; job.owner_state++)
        alert_invalid_owner(later(), &job);
    for (ChangeKind kind = CHANGE_CANCEL; kind <= CHANGE_UPDATE; kind++)
        alert_jobs_changed(later(), "ana", "gil", kind, "4, 5",
                           kind == CHANGE_UPDATE ? "Nice=1" : NULL);

    job.start_time = context.now - 23 * HOUR;
    job.gpu_uuids = (char *[]){gpu.uuid, NULL};
    g_autoptr(RunStats) stats = run_stats_create(&job, &(Machine){0});
    stats->sample = (Sample){.elapsed = 23 * HOUR, .memory = GIB};
    stats->activity[0].seen_at = 23 * HOUR;
    alert_on_running_job(&context, &job, stats);
    stats->is_interactive = true;
    alert_on_running_job(&context, &job, stats);
}

static void raise_for_decisions(void)
{
    Grant grant = {.id = 1,
                   .user = "ana",
                   .qos = "long",
                   .reason = "thesis",
                   .decided_by = "gil",
                   .until = date_of(context.now, policy->zone) + 1};
    g_autoptr(Reservation) reservation = reservation_create();
    reservation->requester = g_strdup("ana");
    reservation->group = g_strdup("vision");
    reservation->period = (Period){context.now + 12 * HOUR, context.now + 3 * DAY};
    ReservedPart *part = g_new0(ReservedPart, 1);
    part->size = (Resources){.cpus = 4, .memory = GIB};
    g_ptr_array_add(reservation->parts, part);
    alert_on_grant(&context, &grant);
    alert_reservation_asked(&context, reservation);
    alert_reservation_decided(&context, reservation, "rejected", "gil", "too long");

    grant.decided = GRANT_GRANTED;
    reservation->approved_at = context.now;
    g_autoptr(GPtrArray) grants = g_ptr_array_new();
    g_autoptr(GPtrArray) reservations = g_ptr_array_new();
    g_ptr_array_add(grants, &grant);
    g_ptr_array_add(reservations, reservation);
    for (int day = 0; day < 2; day++, context.now += DAY)
        alert_on_dates(&context, &(Decisions){.grants = grants, .reservations = reservations});

    const GrantState answers[] = {GRANT_GRANTED, GRANT_DENIED, GRANT_REVOKED};
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        grant.decided = answers[i];
        alert_on_grant(later(), &grant);
    }
    const char *verdicts[] = {"approved", "renewed", "not_renewed",
                              reservation_state_name(RESERVATION_RELEASED),
                              reservation_state_name(RESERVATION_REVOKED)};
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        policy->engine = i % 2 ? ENGINE_SLURM : ENGINE_LOCAL;
        alert_reservation_decided(later(), reservation, verdicts[i], "gil", NULL);
    }
    reservation->renewal_until = context.now + 9 * DAY;
    alert_reservation_asked(later(), reservation);
    alert_reservation_refused(later(), reservation);
    reservation->renewals++;
    reservation->slurm = (SlurmReservation){.name = g_strdup("fatia-1"), .until = context.now};
    alert_reservation_refused(later(), reservation);
    alert_on_underuse(later(), reservation, 0.1, 0);
    context.now += policy->reservations.underuse.grace;
    alert_on_underuse(later(), reservation, 0, 0);
    alert_on_quota(later(), "ana", 49.57, 50);
}

static void raise_for_the_machine(void)
{
    Job job = job_in(JOB_RUNNING);
    for (GpuCause cause = CAUSE_NO_ANSWER; cause < CAUSE_CHECKING; cause++)
        alert_gpu_withheld(later(), &gpu, cause, "GPU 0 has a fault");
    alert_gpu_withheld(later(), &(Gpu){.uuid = "none"}, CAUSE_MISSING, "GPU 0 is missing");
    alert_job_gpu_withheld(later(), &job, CAUSE_HANG, "GPU 0 hangs");
    const unsigned xids[] = {13, 31, 68, 94, 79};
    for (size_t i = 0; i < G_N_ELEMENTS(xids); i++)
        alert_job_xid(later(), &job, &gpu, xids[i], xids[i] == 79);
    alert_gpu_fails_jobs(later(), &gpu, 10, 7);
    alert_gpu_returned(later(), &gpu);
    alert_hardware_fault(later(), "The driver does not load");
    alert_foreign_process(later(), &gpu,
                          &(ForeignProcess){.pid = 77, .user = "ana", .name = "{pid} %s"});
    alert_on_health_check(later(), &(HealthCheck){.name = "drift", .text = "A.", .fix = "B."});
    alert_on_health_check(later(), &(HealthCheck){.name = "slurm", .text = "C."});
    alert_on_disk(later(), "/state", 1e6, 1e9);
    for (int i = 0; i < 2; i++) {
        policy->engine = i ? ENGINE_SLURM : ENGINE_LOCAL;
        alert_on_write_fault(later(), "/state", "disk I/O error");
        alert_on_write_fault(later(), "/state", NULL);
    }
}

static int raise_every_alert(void **state)
{
    g_autoptr(GString) text = g_string_new(POLICY);
    g_autoptr(GPtrArray) problems = NULL;
    policy = policy_read(&(PolicySource){.text = text, .machine = &(Machine){0}}, &problems);
    assert_non_null(policy);
    context = (AlertContext){.store = store_open_in_memory(NULL),
                             .policy = policy,
                             .default_admin = "root",
                             .now = BEGINNING,
                             .strings = string_pool_create()};
    raise_for_decisions();
    raise_for_ended_jobs();
    raise_for_other_jobs();
    raise_for_the_machine();
    raised = g_ptr_array_new_with_free_func((GDestroyNotify)alert_destroy);
    for (Alert *alert; (alert = store_find_alert(context.store, raised->len + 1));)
        g_ptr_array_add(raised, alert);
    return store_commit(context.store, NULL) ? 0 : -1;
}

static int clean_up(void **state)
{
    g_ptr_array_unref(raised);
    store_close(context.store);
    alert_context_clear(&context);
    policy_destroy(policy);
    return 0;
}

static Locale locale_at(Instant now)
{
    return (Locale){.language = ENGLISH, .now = now, .zone = policy->zone};
}

/* Returns the title, the message, and the title that a digest of such alerts would have. */
static char *words_of(const Alert *alert, Instant now)
{
    Locale locale = locale_at(now);
    Alert digest = *alert;
    digest.count = 30;
    g_autofree char *title = alert_title(&locale, alert);
    g_autofree char *message = alert_message(&locale, alert);
    g_autofree char *digest_title = alert_title(&locale, &digest);
    return g_strjoin("\n", title, message, digest_title, NULL);
}

static void every_placeholder_is_filled(void **state)
{
    FOR_EACH(const Alert, alert, raised) {
        g_autoptr(json_t) items = alert_items(alert);
        g_autofree char *words = words_of(alert, alert->time);
        const char *key = json_text_at(json_array_get(items, 0), "wording");
        if (!alert_wording_find(key)->key || strchr(words, '?'))
            fail_msg("%s reads: %s", key, words);
    }
}

static bool was_shown(const char *key, const char *sentence)
{
    bool is_found = false;
    FOR_EACH(const Alert, alert, raised) {
        g_autoptr(json_t) items = alert_items(alert);
        const json_t *item = json_array_get(items, 0);
        Locale locale = locale_at(alert->time);
        g_autofree char *words = words_of(alert, alert->time);
        g_autofree char *wanted = sentence_format(&locale, sentence, item);
        is_found |= (!key || json_is_at(item, "wording", key)) && strstr(words, wanted);
    }
    return is_found;
}

/* So the test above covers the whole table. The three wordings that it leaves out need a full disk,
 * a handler or an old store, and tests/commands has them. */
static void every_sentence_was_shown(void **state)
{
    const char *elsewhere[] = {"disk_full", "test", "format_5", NULL};
    for (const AlertWording *wording = alert_wordings; wording->key; wording++) {
        if (g_strv_contains(elsewhere, wording->key))
            continue;
        if (!was_shown(wording->key, wording->title))
            fail_msg("no rule raised %s", wording->key);
        for (int i = 0; i < MAX_ALERT_SENTENCES && wording->message[i].text; i++)
            if (!was_shown(NULL, wording->message[i].text))
                fail_msg("no alert said: %s", wording->message[i].text);
    }
}

static void an_alert_reads_the_same_days_later(void **state)
{
    FOR_EACH(const Alert, alert, raised) {
        g_autofree char *at_once = words_of(alert, alert->time);
        g_autofree char *days_later = words_of(alert, alert->time + 9 * DAY);
        assert_string_equal(at_once, days_later);
    }
}

static void assert_said(const char *text)
{
    FOR_EACH(const Alert, alert, raised) {
        g_autofree char *words = words_of(alert, alert->time);
        if (strstr(words, text))
            return;
    }
    fail_msg("no alert said: %s", text);
}

static void values_are_written_for_people(void **state)
{
    assert_said("It holds its hardware from 2040-09-03 00:00 to 2040-09-05 12:00.");
    assert_said("It kept 17% of 2 CPUs busy. It used 977K of its 1G of memory.");
    assert_said("You have used 49.6 of 50 GPU-hours.");
}

static void a_users_text_is_not_a_template(void **state)
{
    assert_said("process 77 ({pid} %s)");
}

static void assert_documented(const char *docs, const char *key)
{
    g_autofree char *kind = g_strdup_printf("`%.*s`", (int)strcspn(key, "."), key);
    if (!strstr(docs, kind))
        fail_msg("docs/alerts.md lacks %s", kind);
}

static void every_kind_is_documented(void **state)
{
    g_autofree char *docs = NULL;
    assert_true(g_file_get_contents(DOCS "/alerts.md", &docs, NULL, NULL));
    FOR_EACH(const Alert, alert, raised)
        assert_documented(docs, alert->kind);
    for (const AlertWording *wording = alert_wordings; wording->key; wording++) {
        assert_ptr_equal(alert_wording_find(wording->key), wording);
        if (!g_str_equal(wording->key, "format_5")) /* such an alert keeps its own kind */
            assert_documented(docs, wording->key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_placeholder_is_filled),
        cmocka_unit_test(every_sentence_was_shown),
        cmocka_unit_test(an_alert_reads_the_same_days_later),
        cmocka_unit_test(values_are_written_for_people),
        cmocka_unit_test(a_users_text_is_not_a_template),
        cmocka_unit_test(every_kind_is_documented),
    };
    return cmocka_run_group_tests(tests, raise_every_alert, clean_up);
}
