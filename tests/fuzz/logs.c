/* A job log, in any format. Every run that is read must be one that the analyses can rely on. */
#include "fuzz.h"
#include "joblog/read.h"

static bool is_time(Seconds time)
{
    return time == NOT_KNOWN || ABS(time) <= 3 * LATEST_TIME; /* a submit time, wait and length */
}

static void check_runs(const Log *log)
{
    Seconds previous = NOT_KNOWN;
    require(log->runs->len > 0 && log->runs->len <= log->rows);
    FOR_EACH_RUN(run, log) {
        require(run->id && run->count > 0 && run->state < JOB_STATE_COUNT);
        require(is_time(run->submit) && is_time(run->start) && is_time(run->end));
        require(run->submit >= previous && (!run_has_wait(run) || run->start >= run->submit));
        require(run->length == NOT_KNOWN || (run->length >= 0 && is_time(run->length)));
        require(run->limit == NOT_KNOWN || (run->limit > 0 && run->limit <= LATEST_TIME));
        require(run->cpus >= 0 && run->cpus <= MAX_LOG_CPUS);
        require(run->gpus >= 0 && run->gpus <= MAX_LOG_CPUS);
        require(run->memory >= 0 && (double)run->memory <= MAX_LOG_MEMORY);
        require(log_name(log, run->user) && log_name(log, run->gpu_type));
        previous = run->submit;
    }
    require(log_peak_use(log).cpus >= 0);
}

void fuzz_logs(const GString *input)
{
    LogSource source = {fuzz_file(input), fuzz_site(ENGINE_LOCAL)->zone};
    g_autoptr(Log) log = NULL;
    if (!succeeds(log = log_read(&source, &error))) {
        source.columns = (char *[]){"JobID", "JobName", "User", "Submit", "Start", "End", NULL};
        source.order = ORDER_DAY_FIRST;
        succeeds(log = log_read(&source, &error));
    }
    if (log)
        check_runs(log);
}
