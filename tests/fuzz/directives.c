/* A batch script, read as sbatch does, and then admitted. */
#include "admission/admit.h"
#include "client/environment.h"
#include "client/gpu_binding.h"
#include "client/script.h"
#include "client/submission.h"
#include "fuzz.h"

#include <string.h>

static void describe(JobOptions *options)
{
    /* For these it would ask the daemon. */
    options->value[OPT_BEGIN] = options->value[OPT_DEADLINE] = options->value[OPT_EXCLUDE] = NULL;
    g_auto(JobSpec) spec = {0};
    g_auto(Payload) payload = {0};
    if (options->value[OPT_EXPORT])
        payload.environment = export_environment(options->value[OPT_EXPORT]);
    if (!succeeds(binding_pass_on(options, &payload.environment, &error)) ||
        !succeeds(submission_read_open_mode(options, &payload.open_mode, &error)) ||
        !succeeds(
            submission_describe(&spec, &payload, options, (char *[]){"sbatch", NULL}, &error)))
        return;
    const Policy *policy = fuzz_site(ENGINE_SLURM);
    g_autoptr(Decisions) decisions = decisions_create();
    g_autoptr(Job) job = job_create(&spec);
    job->user = g_strdup("ana");
    if (succeeds(admit(policy, decisions, job, NULL, NOW, &error)))
        fuzz_check_admitted(policy, job);
}

void fuzz_directives(const GString *input)
{
    g_auto(Script) script = {0};
    if (!succeeds(script_read(&script, fuzz_file(input), &error)))
        return;
    require(g_str_has_prefix(script.text->str, "#!") && script.words->len == script.lines->len);
    require(strchr(input->str, '\r') || g_str_has_suffix(input->str, script.text->str));

    JobOptions options = {SBATCH};
    int count = (int)script.words->len;
    int stray = 0;
    if (succeeds((stray = job_options_read(&options, FROM_SCRIPT, count,
                                           (char **)script.words->pdata, &error)) >= 0))
        describe(&options);
    require(stray <= count);
}
