/* dry_run.c - asking about a job that is not submitted, for `fatia when` and `fatia cost`.
 *
 * On a cluster, `sbatch --test-only` first says whether Slurm accepts the job, and on which nodes.
 * The daemon then prices and forecasts a job of that size. */
#include "client/batch.h"
#include "cmd/fatia/commands.h"
#include "slurmctl/config.h"
#include "slurmctl/job_size.h"
#include "syntax/hostlist.h"

#include <string.h>

/* Each test is a request to the controller, and uses up a job id. */
enum { MAX_RESERVATION_TESTS = 8 };

#define OVER_A_LIMIT "violates accounting/QOS policy"

typedef struct {
    Batch *batch;
    char **argv;
    int first;            /* the index of the first word after the options */
    const json_t *caller; /* the report of `whoami` */
} ClusterDryRun;

/* Returns the index in `argv` of the first word after the options, or -1. */
static int read_options(Batch *batch, char **argv, bool is_for_slurm, GError **error)
{
    batch->options = (JobOptions){.submitter = COST, .is_for_slurm = is_for_slurm};
    return job_options_read(&batch->options, FROM_COMMAND_LINE, (int)g_strv_length(argv), argv,
                            error);
}

/* Returns the command line's arguments, without those that would fail or silence the test. The
 * options in `more` override them. */
static char **sbatch_arguments(const ClusterDryRun *run, const char *const *more)
{
    static const char *const dropped[] = {"--json", "--quiet", "-Q", "--", NULL};
    char **argv = run->argv;
    char **arguments = g_new0(char *, 1);
    for (int i = 1; i < run->first; i++)
        if (!g_strv_contains(dropped, argv[i]))
            strv_add(&arguments, argv[i]);
    for (; more && *more; more++)
        strv_add(&arguments, *more);
    if (argv[run->first])
        strv_add(&arguments, "--");
    else if (!run->batch->options.value[OPT_WRAP])
        strv_add(&arguments, "--wrap=true");
    for (int i = run->first; argv[i]; i++)
        strv_add(&arguments, argv[i]);
    return arguments;
}

static bool test_with(const ClusterDryRun *run, const char *const *more, SlurmTest *test,
                      GError **error)
{
    g_auto(GStrv) arguments = sbatch_arguments(run, more);
    return slurm_test_job((const char *const *)arguments, test, error);
}

/* Tests a short job without licences, far in the future, which no reservation or quota blocks.
 * That shows the job's nodes, but gives no start time. */
static bool test_without_obstacles(const ClusterDryRun *run, SlurmTest *test)
{
    const char *const options[] = {"--time=1", "--time-min=1", "--licenses=", "--begin=now+300days",
                                   NULL};
    bool is_accepted = test_with(run, options, test, NULL);
    test->start = 0;
    return is_accepted;
}

/* Tests the job. The test fails for lack of nodes while they are reserved or a licence is in use,
 * though Slurm would accept the job, so such a job is tested again. */
static bool test_job(const ClusterDryRun *run, SlurmTest *test, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (test_with(run, NULL, test, &refusal) ||
        (refusal->code == ERROR_HARDWARE && test_without_obstacles(run, test)))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

/* A job uses its owner's magnetic reservations without naming them, but Slurm's test does not. So
 * each is tested by name, and one that starts the job no later replaces `test`. */
static void test_in_reservations(const ClusterDryRun *run, SlurmTest *test)
{
    if (run->batch->spec.reservation)
        return;
    int count = 0;
    FOR_EACH_JSON(reservation, json_object_get(run->caller, "reservations")) {
        const char *name = json_text_at(reservation, "slurm_name");
        Instant to_beat = test->start ? MAX(test->start, g_get_real_time()) : NEVER;
        if (!name || !json_true_at(reservation, "magnetic") ||
            json_instant_at(reservation, "start_time") > to_beat ||
            count++ >= MAX_RESERVATION_TESTS)
            continue;
        g_autofree char *option = g_strconcat("--reservation=", name, NULL);
        g_auto(SlurmTest) inside = {0};
        if (!test_with(run, (const char *[]){option, NULL}, &inside, NULL) ||
            inside.start > MAX(to_beat, g_get_real_time()))
            continue;
        slurm_test_clear(test);
        *test = inside;
        inside = (SlurmTest){0};
    }
}

/* Asks the daemon about the job, after giving it the size that it has on the nodes of `test`. */
static json_t *ask_about_tested(const ClusterDryRun *run, JobSpec *spec, const SlurmTest *test,
                                MessageKind kind, json_t *rates, GError **error)
{
    const JobOptions *options = &run->batch->options;
    JobQuestion question = {spec, options->value[OPT_GRES], options->licenses, test};
    g_autoptr(TestedJob) tested =
        slurm_size_job(&question, json_text_at(run->caller, "user"), rates, error);
    if (!tested)
        return NULL;
    const char *nodes = spec->initial.only_node;
    tested->needs_slurms_estimate |= options->needs_slurm || g_getenv("SBATCH_CONSTRAINT") ||
                                     (nodes && strchr(nodes, ',')) ||
                                     g_regex_match_simple("gres/(?!gpu[:=])", tested->tres, 0, 0);
    Message *request = message_of(kind, job_spec_fields, spec);
    record_write(request, tested_job_fields, tested);
    return client_ask_json(request, error);
}

/* Stands in for a test that Slurm refuses, with the size that the daemon gave the job. */
static bool guess_test(const json_t *report, SlurmTest *test)
{
    const json_t *job = json_object_get(report, "job");
    const char *name = json_text_at(job, "partition");
    g_autoptr(json_t) shown = name ? slurm_show("partition", name, NULL) : NULL;
    test->nodes = hostlist_expand(item_get(json_array_get(shown, 0), "Nodes"), NULL);
    test->partition = g_strdup(name);
    test->cpus = json_count_at(job, "cpus");
    return name && test->nodes && test->nodes->len > 0;
}

/* Returns the limit that the job exceeds at Slurm's prices, or NULL. `own` is the daemon's report
 * on the untested job, or NULL. */
static char *find_limit(const ClusterDryRun *run, JobSpec *held, const json_t *own,
                        bool is_for_billing)
{
    g_auto(SlurmTest) test = {0};
    if (!test_without_obstacles(run, &test)) {
        if (!guess_test(own, &test))
            return NULL;
        g_ptr_array_set_size(test.nodes, (int)CLAMP(held->request.nodes, 1, test.nodes->len));
    }
    g_autoptr(json_t) rates = json_array();
    g_autoptr(json_t) report = ask_about_tested(run, held, &test, MESSAGE_DRY_RUN, rates, NULL);
    if (is_for_billing && json_text_at(report, "over_quota"))
        return g_strdup(json_text_at(report, "over_quota"));
    if (json_true_at(report, "can_never_start"))
        return g_strdup(json_text_at(report, "obstacle"));
    return NULL;
}

static bool has_partition_association(const char *user)
{
    g_autoptr(json_t) config = slurm_show_config(NULL);
    const char *cluster = json_text_at(config, "ClusterName");
    g_autoptr(json_t) rows = cluster ? slurm_show_associations(user, cluster, NULL) : NULL;
    FOR_EACH_JSON(row, rows)
        if (!json_is_at(row, "Partition", ""))
            return true;
    return false;
}

/* Returns whether the daemon's own error explains Slurm's refusal. The daemon does not know the
 * associations of one partition, so it may be wrong about accounts and QoS, though not about dates.
 * A partition's QoS may have replaced a cap. */
static bool daemon_explains(const ClusterDryRun *run, const GError *own, const GError *refusal)
{
    if (!own || own->code < ERROR_ACCOUNT)
        return false;
    if (own->code == ERROR_QOS_TIME || own->code == ERROR_QUOTA ||
        limit_find_refusal(own->code, &(LimitScope){0}, &(Resource){0}))
        return strstr(refusal->message, OVER_A_LIMIT) != NULL;
    if (own->code != ERROR_ACCOUNT && own->code != ERROR_QOS)
        return true;
    return g_regex_match_simple(" (ended|expired) on ", own->message, 0, 0) ||
           !has_partition_association(json_text_at(run->caller, "user"));
}

/* Returns the cause of a refusal, which Slurm does not state; NULL if the daemon does not know. */
static char *explain_refusal(const ClusterDryRun *run, const GError *refusal)
{
    if (refusal->code == ERROR_UNREACHABLE)
        return NULL;
    g_auto(JobSpec) held = run->batch->spec;
    record_dup_strings(job_spec_fields, &held);
    held.initial.hold = true; /* so that it needs no forecast */
    g_autoptr(GError) own = NULL;
    g_autoptr(json_t) report = client_dry_run(&held, &own);
    bool is_explained = daemon_explains(run, own, refusal);
    if (is_explained && own->code != ERROR_QUOTA)
        return g_strdup(own->message);
    char *limit = strstr(refusal->message, OVER_A_LIMIT)
                      ? find_limit(run, &held, report, strstr(refusal->message, "BillingMinutes"))
                      : NULL;
    return !limit && is_explained ? g_strdup(own->message) : limit;
}

static void add_rates(json_t *report, json_t *rates, const JobSpec *spec)
{
    json_t *billing = json_pack("{sf sf sf}", "cpu", 0.0, "gpu", 0.0, "memory_gb", 0.0);
    double gpu_rate = 0;
    FOR_EACH_JSON(row, rates) {
        const char *tres = json_text_at(row, "tres");
        double rate = json_number_at(row, "rate");
        if (g_str_equal(tres, "cpu") || g_str_equal(tres, "mem"))
            json_object_set_new(billing, *tres == 'c' ? "cpu" : "memory_gb", json_real(rate));
        else if (spec->request.gpus && g_regex_match_simple("^gres/gpu($|:)", tres, 0, 0))
            gpu_rate += rate * json_number_at(row, "amount") / (double)spec->request.gpus;
    }
    json_object_set_new(billing, "gpu", json_real(gpu_rate));
    JSON_SET(report, {"billing", billing}, {"rates", json_incref(rates)});
}

/* Fails with the limit that blocks the job. A smaller job does not help against a limit of zero,
 * or a limit on the number of jobs. */
static json_t *refuse_over_limit(const json_t *report, GError **error)
{
    const char *obstacle = json_text_at(report, "obstacle");
    if (json_text_at(report, "over_quota") && strstr(obstacle, "of QoS " QUOTA_QOS_PREFIX) &&
        strstr(obstacle, "GrpTRESMins billing"))
        return fail_null(error, ERROR_FAILED, "Slurm would accept the job but never start it: %s",
                         json_text_at(report, "over_quota"));
    bool stops_every_job = g_regex_match_simple("limit (Grp|Max)Jobs|=0M? of ", obstacle, 0, 0);
    return fail_null(error, ERROR_FAILED, "Slurm would accept the job but never start it: %s; %s",
                     obstacle, stops_every_job ? "ask an admin" : "ask for less, or ask an admin");
}

static json_t *ask_cluster(const ClusterDryRun *run, MessageKind kind, GError **error)
{
    /* This refuses a job of several parts. */
    if (!batch_read(run->batch, run->argv, run->first, error))
        return NULL;
    g_auto(SlurmTest) test = {0};
    g_autoptr(GError) refusal = NULL;
    if (!test_job(run, &test, &refusal)) {
        g_autofree char *cause = explain_refusal(run, refusal);
        return fail_null(error, ERROR_FAILED, "%s%s%s", cause ? cause : "", cause ? ". " : "",
                         refusal->message);
    }
    test_in_reservations(run, &test);
    JobSpec *spec = &run->batch->spec;
    g_autoptr(json_t) rates = json_array();
    g_autoptr(json_t) report = ask_about_tested(run, spec, &test, kind, rates, error);
    if (!report)
        return NULL;
    if (json_true_at(report, "can_never_start"))
        return refuse_over_limit(report, error);
    json_object_set_new(report, "node", json_of_text(test.nodes->pdata[0]));
    add_rates(report, rates, spec);
    return g_steal_pointer(&report);
}

static json_t *ask(Batch *batch, char **argv, int first, MessageKind kind, GError **error)
{
    g_autoptr(json_t) caller = client_report("whoami", NULL, error);
    if (!caller)
        return NULL;
    if (json_is_at(caller, "engine", "slurm"))
        return ask_cluster(&(ClusterDryRun){batch, argv, first, caller}, kind, error);
    /* The options are read again, to refuse those that only Slurm supports. */
    if (read_options(batch, argv, false, error) < 0 || !batch_read(batch, argv, first, error))
        return NULL;
    return client_ask_json(message_of(kind, job_spec_fields, &batch->spec), error);
}

bool dry_run(const Invocation *invocation, MessageKind kind, Printer *print, GError **error)
{
    char **argv = invocation->command.args - 1;
    g_auto(Batch) batch = {0};
    int first = read_options(&batch, argv, true, error);
    if (first < 0)
        return false;
    if (batch.options.value[OPT_HELP]) {
        help_print(stdout, (char *[]){invocation->command.name, NULL});
        return true;
    }
    const char *script = argv[first];
    if (kind == MESSAGE_WHEN && script && g_ascii_isdigit(*script) &&
        !g_file_test(script, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_USAGE,
                    "give one job's id, such as 12 or 12_3, or else sbatch's options");
    json_t *report = ask(&batch, argv, first, kind, error);
    bool as_json = invocation->json || batch.options.value[OPT_JSON];
    return print_report(report, &(Invocation){invocation->command, as_json}, print);
}
