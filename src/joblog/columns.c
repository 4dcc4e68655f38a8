#include "joblog/columns.h"

#include "base/size.h"

#include <string.h>

enum { MIN_NAME_LENGTH = 2, MAX_NAME_LENGTH = 32 }; /* Every known name fits, with a unit. */

// clang-format off
static const struct {
    LogColumn column;
    const char *names; /* each between spaces */
} known[] = {
    {{COLUMN_ID}, " jobid id job jobnumber jobno "},
    {{COLUMN_RAW_ID}, " jobidraw "},
    {{COLUMN_TITLE}, " jobname name "},
    {{COLUMN_FOLDER}, " workdir "},
    {{COLUMN_FREE_TEXT}, " comment admincomment systemcomment constraints submitline command extra "
                         "stdin stdout stderr container wckey notes description "},
    {{COLUMN_USER}, " user username owner login "},
    {{COLUMN_UID}, " uid userid "},
    {{COLUMN_ACCOUNT}, " account project projectid accountname "},
    {{COLUMN_GROUP}, " group groupname groupid "},
    {{COLUMN_PARTITION}, " partition queue queuename "},
    {{COLUMN_QOS}, " qos "},
    {{COLUMN_CLUSTER}, " cluster "},
    {{COLUMN_STATE}, " state status jobstate jobstatus "},
    {{COLUMN_NODE_LIST}, " nodelist "},
    {{COLUMN_SUBMIT}, " submit submittime submitted submittedat submission submissiontime submitdate "
                      "timesubmit arrival arrivaltime queued queuedat queuedtimestamp "},
    {{COLUMN_START}, " start starttime started startedat startdate timestart starttimestamp "},
    {{COLUMN_END}, " end endtime ended endedat enddate timeend finish finished finishedat finishtime "
                   "endtimestamp "},
    {{COLUMN_WAIT, 1}, " wait waittime waiting waitingtime queuewait "},
    {{COLUMN_LENGTH, 1}, " elapsed elapsedraw elapsedtime run runtime duration executiontime "},
    {{COLUMN_LIMIT, 60}, " timelimitraw "},
    {{COLUMN_LIMIT}, " timelimit limit requestedtime reqtime timereq timerequested walltime "
                     "reqwalltime requestedwalltime "},
    {{COLUMN_NODES}, " nnodes allocnodes reqnodes numnodes nodes nodecount "},
    {{COLUMN_CPUS}, " ncpus alloccpus cpus cpu numcpus cpucount cpunum cores ncores numcores procs "
                    "nprocs processors "},
    {{COLUMN_ASKED_CPUS}, " reqcpus requestedcpus cpusreq cpusrequested reqcores requestedcores "
                          "requestedprocessors "},
    {{COLUMN_MEMORY}, " reqmem mem memory requestedmemory memreq "},
    {{COLUMN_GPUS}, " gpus gpu ngpus numgpus gpucount gpunum reqgpus requestedgpus allocgpus "},
    {{COLUMN_GPU_TYPE}, " gputype gpumodel "},
    {{COLUMN_ASKED_GRES}, " reqgres gres "},
    {{COLUMN_GRES}, " allocgres "},
    {{COLUMN_ASKED_TRES}, " reqtres "},
    {{COLUMN_TRES}, " alloctres tres "},
    {{COLUMN_OTHER}, " eligible exitcode derivedexitcode gid maxrss maxvmsize totalcpu cputime "
                     "cputimeraw usercpu systemcpu ntasks priority reason suspended reserved planned "},
};

static const struct {
    const char *suffix;
    int64_t unit;
    bool is_size;
} units[] = {
    {"seconds", 1}, {"secs", 1}, {"sec", 1}, {"s", 1}, {"minutes", 60}, {"mins", 60}, {"min", 60},
    {"hours", 3600}, {"h", 3600}, {"bytes", 1, true}, {"kb", 1024, true}, {"mb", MIB, true},
    {"mib", MIB, true}, {"gb", GIB, true}, {"gib", GIB, true},
};
// clang-format on

static LogColumn find(const char *word, size_t length)
{
    g_autofree char *padded = g_strdup_printf(" %.*s ", (int)length, word);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strstr(known[i].names, padded))
            return known[i].column;
    return (LogColumn){0};
}

LogColumn column_named(const char *name)
{
    g_autoptr(GString) word = g_string_new(NULL);
    for (; *name && *name != '%'; name++)
        if (g_ascii_isalnum(*name))
            g_string_append_c(word, g_ascii_tolower(*name));
    if (word->len < MIN_NAME_LENGTH || word->len > MAX_NAME_LENGTH)
        return (LogColumn){0};
    LogColumn column = find(word->str, word->len);
    for (size_t i = 0; !column.kind && i < G_N_ELEMENTS(units); i++) {
        if (!g_str_has_suffix(word->str, units[i].suffix))
            continue;
        ColumnKind kind = find(word->str, word->len - strlen(units[i].suffix)).kind;
        bool is_time =
            kind >= (units[i].unit == 1 ? COLUMN_SUBMIT : COLUMN_WAIT) && kind <= COLUMN_LIMIT;
        if (units[i].is_size ? kind == COLUMN_MEMORY : is_time)
            column = (LogColumn){kind, units[i].unit};
    }
    return column;
}

bool column_is_elastic(ColumnKind kind, const char *delimiter)
{
    bool has_commas = kind == COLUMN_NODE_LIST || kind >= COLUMN_ASKED_GRES;
    return kind == COLUMN_FREE_TEXT || kind == COLUMN_FOLDER || kind == COLUMN_TITLE ||
           (has_commas && g_str_equal(delimiter, ","));
}
