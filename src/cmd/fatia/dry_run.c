#include "cmd/fatia/dry_run.h"

#include "base/error.h"
#include "client/client.h"
#include "protocol/requests.h"
#include "slurmctl/config.h"
#include "slurmctl/job_size.h"
#include "syntax/hostlist.h"

#include <string.h>

/* Each test is a request to the controller, and uses up a job id. */
enum { MAX_RESERVATION_TESTS = 8 };

#define OVER_A_LIMIT "violates accounting/QOS policy"

/* A job that is asked about on a cluster. */
typedef struct {
    Batch *batch;
    char **argv;
    int first;            /* of the words after the options */
    const json_t *caller; /* the report of `whoami` */
} ClusterDryRun;

int draft_read_options(Batch *batch, char **argv, GError **error)
{
    batch->options = (JobOptions){.submitter = COST, .is_for_slurm = true};
    return job_options_read(&batch->options, FROM_COMMAND_LINE, (int)g_strv_length(argv), argv,
                            error);
}

static json_t *ask_server(Batch *batch, char **argv, int first, MessageKind kind, GError **error)
{
    batch->options = (JobOptions){.submitter = COST};
    if (job_options_read(&batch->options, FROM_COMMAND_LINE, (int)g_strv_length(argv), argv,
                         error) < 0 ||
        !batch_read(batch, argv, first, error))
        return NULL;
    return client_ask_json(message_of(kind, job_spec_fields, &batch->spec), error);
}

/* Those of the command line, less what would fail or silence the test. `more` overrides them. */
static char **sbatch_arguments(const ClusterDryRun *draft, const char *const *more)
{
    static const char *const dropped[] = {"--json", "--quiet", "-Q", "--", NULL};
    char **argv = draft->argv;
    char **arguments = g_new0(char *, 1);
    for (int i = 1; i < draft->first; i++)
        if (!g_strv_contains(dropped, argv[i]))
            strv_add(&arguments, argv[i]);
    for (; more && *more; more++)
        strv_add(&arguments, *more);
    if (argv[draft->first])
        strv_add(&arguments, "--");
    else if (!draft->batch->options.value[OPT_WRAP])
        strv_add(&arguments, "--wrap=true");
    for (int i = draft->first; argv[i]; i++)
        strv_add(&arguments, argv[i]);
    return arguments;
}

static bool test_with(const ClusterDryRun *draft, const char *const *more, SlurmTest *test,
                      GError **error)
{
    g_auto(GStrv) arguments = sbatch_arguments(draft, more);
    return slurm_test_job((const char *const *)arguments, test, error);
}

/* A short job without licences in a distant future meets no reservation and no quota. It shows the
 * job's nodes, but gives no start. */
static bool test_without_obstacles(const ClusterDryRun *draft, SlurmTest *test)
{
    const char *const options[] = {"--time=1", "--time-min=1", "--licenses=", "--begin=now+300days",
                                   NULL};
    bool is_accepted = test_with(draft, options, test, NULL);
    test->start = 0;
    return is_accepted;
}

/* The test fails for want of nodes while they are reserved, or while a licence is in use, though
 * Slurm would accept the job. */
static bool test_job(const ClusterDryRun *draft, SlurmTest *test, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (test_with(draft, NULL, test, &refusal) ||
        (refusal->code == ERROR_HARDWARE && test_without_obstacles(draft, test)))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

/* A job uses its owner's magnetic reservations without naming them, but Slurm's test does not. So
 * each is tested by name, and one that starts the job no later takes the place of `test`. */
static void test_in_reservations(const ClusterDryRun *draft, SlurmTest *test)
{
    if (draft->batch->spec.reservation)
        return;
    int count = 0;
    FOR_EACH_JSON(reservation, json_object_get(draft->caller, "reservations")) {
        const char *name = json_text_at(reservation, "slurm_name");
        Instant to_beat = test->start ? MAX(test->start, g_get_real_time()) : NEVER;
        if (!name || !json_is_true(json_object_get(reservation, "magnetic")) ||
            json_instant_at(reservation, "start_time") > to_beat ||
            count++ >= MAX_RESERVATION_TESTS)
            continue;
        g_autofree char *option = g_strconcat("--reservation=", name, NULL);
        g_auto(SlurmTest) inside = {0};
        if (!test_with(draft, (const char *[]){option, NULL}, &inside, NULL) ||
            inside.start > MAX(to_beat, g_get_real_time()))
            continue;
        slurm_test_clear(test);
        *test = inside;
        inside = (SlurmTest){0};
    }
}

/* Asks the daemon about the job, after giving it the size that it has on the nodes of `test`. */
static json_t *ask_about_tested(const ClusterDryRun *draft, JobSpec *spec, const SlurmTest *test,
                                MessageKind kind, json_t *rates, GError **error)
{
    const JobOptions *options = &draft->batch->options;
    JobQuestion question = {spec, options->value[OPT_GRES], options->licenses, test};
    g_autoptr(TestedJob) tested =
        slurm_size_job(&question, json_text_at(draft->caller, "user"), rates, error);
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

/* The limit that the job is over, at Slurm's prices; or NULL. `own` is the daemon's report on the
 * untested job, if it has one. */
static char *find_limit(const ClusterDryRun *draft, JobSpec *held, const json_t *own,
                        bool is_for_billing)
{
    g_auto(SlurmTest) test = {0};
    if (!test_without_obstacles(draft, &test)) {
        if (!guess_test(own, &test))
            return NULL;
        g_ptr_array_set_size(test.nodes, (int)CLAMP(held->request.nodes, 1, test.nodes->len));
    }
    g_autoptr(json_t) rates = json_array();
    g_autoptr(json_t) report = ask_about_tested(draft, held, &test, MESSAGE_DRY_RUN, rates, NULL);
    if (is_for_billing && json_text_at(report, "over_quota"))
        return g_strdup(json_text_at(report, "over_quota"));
    if (json_is_true(json_object_get(report, "can_never_start")))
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

/* The daemon does not know associations for one partition, so it may be wrong about accounts and
 * QoS, though not about dates. A partition's QoS may have replaced a cap. */
static bool explains(const ClusterDryRun *draft, const GError *own, const GError *refusal)
{
    if (!own || own->code < ERROR_ACCOUNT)
        return false;
    if ((own->code >= ERROR_QOS_TIME && own->code <= ERROR_QOS_GPUS) || own->code == ERROR_QUOTA)
        return strstr(refusal->message, OVER_A_LIMIT) != NULL;
    if (own->code != ERROR_ACCOUNT && own->code != ERROR_QOS)
        return true;
    return g_regex_match_simple(" (ended|expired) on ", own->message, 0, 0) ||
           !has_partition_association(json_text_at(draft->caller, "user"));
}

/* Slurm does not state the limit behind a refusal. NULL if the daemon cannot either. */
static char *explain_refusal(const ClusterDryRun *draft, const GError *refusal)
{
    if (refusal->code == ERROR_UNREACHABLE)
        return NULL;
    g_auto(JobSpec) held = draft->batch->spec;
    record_dup_strings(job_spec_fields, &held);
    held.initial.hold = true; /* so that it needs no forecast */
    g_autoptr(GError) own = NULL;
    g_autoptr(json_t) report = client_dry_run(&held, &own);
    bool is_explained = explains(draft, own, refusal);
    if (is_explained && own->code != ERROR_QUOTA)
        return g_strdup(own->message);
    char *limit = strstr(refusal->message, OVER_A_LIMIT)
                      ? find_limit(draft, &held, report, strstr(refusal->message, "BillingMinutes"))
                      : NULL;
    return !limit && is_explained ? g_strdup(own->message) : limit;
}

static void add_rates(json_t *report, json_t *rates, const JobSpec *spec)
{
    json_t *billing = json_pack("{sf sf sf}", "cpu", 0.0, "gpu", 0.0, "memory_gb", 0.0);
    FOR_EACH_JSON(row, rates) {
        const char *tres = json_text_at(row, "tres");
        double rate = json_number_at(row, "rate");
        if (g_str_equal(tres, "cpu") || g_str_equal(tres, "mem"))
            json_object_set_new(billing, *tres == 'c' ? "cpu" : "memory_gb", json_real(rate));
        else if (spec->request.gpus && g_regex_match_simple("^gres/gpu($|:)", tres, 0, 0))
            json_object_set_new(
                billing, "gpu",
                json_real(json_number_at(billing, "gpu") +
                          rate * json_number_at(row, "amount") / (double)spec->request.gpus));
    }
    json_object_set_new(report, "billing", billing);
    json_object_set(report, "rates", rates);
}

/* No smaller job passes a limit of zero, or one on the number of jobs. */
static bool refuse_over_limit(const json_t *report, GError **error)
{
    const char *obstacle = json_text_at(report, "obstacle");
    if (json_text_at(report, "over_quota") && strstr(obstacle, "of QoS " QUOTA_QOS_PREFIX) &&
        strstr(obstacle, "GrpTRESMins billing"))
        return fail(error, ERROR_FAILED, "Slurm would accept the job but never start it: %s",
                    json_text_at(report, "over_quota"));
    bool stops_every_job = g_regex_match_simple("limit (Grp|Max)Jobs|=0M? of ", obstacle, 0, 0);
    return fail(error, ERROR_FAILED, "Slurm would accept the job but never start it: %s; %s",
                obstacle, stops_every_job ? "ask an admin" : "ask for less, or ask an admin");
}

static json_t *ask_cluster(const ClusterDryRun *draft, MessageKind kind, GError **error)
{
    /* This refuses a job of several parts. */
    if (!batch_read(draft->batch, draft->argv, draft->first, error))
        return NULL;
    g_auto(SlurmTest) test = {0};
    g_autoptr(GError) refusal = NULL;
    if (!test_job(draft, &test, &refusal)) {
        g_autofree char *cause = explain_refusal(draft, refusal);
        fail(error, ERROR_FAILED, "%s%s%s", cause ? cause : "", cause ? ". " : "",
             refusal->message);
        return NULL;
    }
    test_in_reservations(draft, &test);
    JobSpec *spec = &draft->batch->spec;
    g_autoptr(json_t) rates = json_array();
    g_autoptr(json_t) report = ask_about_tested(draft, spec, &test, kind, rates, error);
    if (!report)
        return NULL;
    if (json_is_true(json_object_get(report, "can_never_start"))) {
        refuse_over_limit(report, error);
        return NULL;
    }
    json_object_set_new(report, "node", json_of_text(test.nodes->pdata[0]));
    add_rates(report, rates, spec);
    return g_steal_pointer(&report);
}

json_t *draft_ask(Batch *batch, char **argv, int first, MessageKind kind, GError **error)
{
    g_autoptr(json_t) caller = client_command(&(CommandRequest){.name = "whoami"}, error);
    if (!caller)
        return NULL;
    if (json_is_at(caller, "engine", "slurm"))
        return ask_cluster(&(ClusterDryRun){batch, argv, first, caller}, kind, error);
    return ask_server(batch, argv, first, kind, error);
}
