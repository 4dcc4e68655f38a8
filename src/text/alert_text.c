/* The keys and the names of the values are stored for a year. So a sentence may be reworded freely,
 * but a row keeps its key, and a sentence that needs a new value must be optional.
 *
 * An alert about a job has these values too: {job} and {name}, both cut to fit a title; {job_id},
 * to put in a command; and {array} for a task. Times are written in full, since an alert may be
 * read days later. */
#include "text/alert_text.h"

// clang-format off
#define JOB_USE                                                                                    \
    {"It ran for {elapsed:duration}.", "elapsed"},                                                 \
    {"It kept {cpu_use:percent} of {cpus|CPU|CPUs} busy.", "cpu_use"},                             \
    {"It used {peak_memory:rounded_size} of its {memory:rounded_size} of memory.", "peak_memory"}, \
    {"'fatia job {job_id}' shows more.", "elapsed"}
#define JOB_CHARGE                                                                                 \
    {"You are charged for its {cpus|CPU|CPUs} and {memory:size} of memory, and others cannot "     \
     "use them."},                                                                                 \
    {"It also holds {gpus|GPU|GPUs}.", "gpus"}
#define JOB_CHANGED                                                                                \
    .digest = "Admins made {count} changes to your jobs",                                          \
    .message = {{"An admin made this change. Ask {admin} for the reason."},                                    \
                {"It applies to job {all_jobs}."},                                                     \
                {"The change is {all_settings}.", "all_settings"}}
#define REASON {"The reason given is: \"{reason}\".", "reason"}
#define DECIDED_BY {"The decision was made by {actor}."}, REASON
#define GRANT_LOST .message = {DECIDED_BY, {"'fatia whoami' lists each QoS that you may use."}}
#define RESERVATION_ASKED                                                                          \
    .digest = "{count} reservations need your approval",                                           \
    .message = {{"Group {group} asks for {cpus|CPU|CPUs} and {gpus|GPU|GPUs} from {first_day} to " \
                 "{last_day}."},                                                                   \
                {"The reservation includes {memory:rounded_size} of memory.", "memory"},                                \
                REASON,                                                                            \
                {"'fatia reservation show {id}' shows more."},                                     \
                {"Answer with 'fatia reservation approve {id}' or 'fatia reservation reject "     \
                 "{id}'."}}
#define RESERVATION_DECIDED                                                                        \
    .digest = "{count} reservations were decided",                                                 \
    .message = {{"The final decision was made by {actor}."}, REASON,                               \
                {"It holds no hardware, and jobs use the ordinary queue.", "holds=nothing"},       \
                {"It holds its hardware from {from:datetime} to {until:datetime}.",                \
                 "holds=hardware"},                                                                \
                {"If Slurm accepts that, it holds its hardware from {from:datetime} to "           \
                 "{until:datetime}.", "holds=if_accepted"},                                        \
                {"'fatia reservation show {id}' shows more."}}
#define RESERVATION_USE                                                                            \
    {"Over the last {period:duration}, jobs had {allocated:percent} of it."},                      \
    {"They kept {busy:percent} of it busy.", "busy"},                                              \
    {"The policy asks for {required:percent}."}
#define DISK_FAULT {DISK_FAULT_ON_CLUSTER, "slurm"}, {DISK_FAULT_ON_SERVER, "!slurm"}

const AlertWording alert_wordings[] = {
    /* A job's start and end */
    {"job_began", "Job {job} ({name}) began",
     "{count} jobs began", "{count} tasks of array {array} ({name}) began",
     {{"It waited for {wait:duration}."},
      {"It may run until {end:datetime}.", "end"},
      {"It has no time limit.", "!end"},
      {"'fatia top' shows what it uses."}}},
    {"job_began.array", "Array {array} ({name}) began", .message =
     {{"Its first task waited for {wait:duration}."},
      {"That task may run until {end:datetime}.", "end"},
      {"It has no time limit.", "!end"},
      {"'fatia top' shows what it uses."}}},
    {"job_ended", "Job {job} ({name}) completed",
     "{count} jobs completed", "{count} tasks of array {array} ({name}) completed",
     {{"It exited with code 0."}, JOB_USE}},
    {"job_cancelled", "Job {job} ({name}) was cancelled",
     "{count} jobs were cancelled", "{count} tasks of array {array} ({name}) were cancelled",
     {{"Fatia cancelled it: {failure}.", "cause=failure"},
      {"You cancelled it.", "cause=owner"},
      {"It was cancelled on the dashboard.", "cause=dashboard"},
      {"It was cancelled by {admin}, an admin, who can tell you why.", "cause=admin"},
      JOB_USE}},
    {"job_failed", "Job {job} ({name}) failed",
     "{count} jobs failed", "{count} tasks of array {array} ({name}) failed",
     {{"It could not start: {failure}.", "cause=failure"},
      {"It was killed by signal {signal} ({signal_name}).", "cause=signal"},
      {"It exited with code {code}.", "cause=exit"},
      {"Its log is {log}.", "log"},
      JOB_USE}},
    {"job_failed.deadline", "Job {job} ({name}) missed its deadline",
     "{count} jobs missed their deadline",
     "{count} tasks of array {array} ({name}) missed their deadline",
     {{"It could no longer end by its --deadline."},
      {"Submit it again with a later deadline, or with less --time."},
      JOB_USE}},
    {"job_timed_out", "Job {job} ({name}) timed out",
     "{count} jobs timed out", "{count} tasks of array {array} ({name}) timed out",
     {{"It reached its time limit of {limit:duration}."},
      {"Ask for more with --time, or use --signal to save its work before the end."},
      JOB_USE}},
    {"job_out_of_memory", "Job {job} ({name}) ran out of memory",
     "{count} jobs ran out of memory", "{count} tasks of array {array} ({name}) ran out of memory",
     {{"It needed more than its {memory_limit:rounded_size}."},
      {"Ask for more with --mem."},
      JOB_USE}},
    {"job_node_lost", "Job {job} ({name}) lost its node",
     "{count} jobs lost their node", "{count} tasks of array {array} ({name}) lost their node",
     {{"The job was lost: {failure}.", "failure"},
      {"It is back in the queue.", "requeued"},
      {"Submit it again. With --requeue, that is automatic.", "!requeued"},
      JOB_USE}},
    {"job_requeued", "Job {job} ({name}) was requeued",
     "{count} jobs were requeued", "{count} tasks of array {array} ({name}) were requeued",
     {{"It is back in the queue, and is held until 'scontrol release' frees it.", "cause=hold"},
      {"It is back in the queue, and will run its script from the start.", "cause=requeue"},
      {"It has been requeued many times within seconds, so it now waits {delay:duration} before "
       "it starts. Its log may say why.", "cause=loop"},
      JOB_USE}},
    {"job_preempted", "Job {job} ({name}) was preempted",
     "{count} jobs were preempted", "{count} tasks of array {array} ({name}) were preempted",
     {{"It was stopped so that a job of higher priority could run."},
      {"It is back in the queue.", "requeued"},
      {"Submit it again.", "!requeued"},
      JOB_USE}},
    {"array_ended", "Array {job} ({name}) ended: {completed} of {tasks|task|tasks} completed",
     "{count} arrays ended", .message =
     {{"{FAILED|task|tasks} failed.", "FAILED"},
      {"{CANCELLED|task was|tasks were} cancelled.", "CANCELLED"},
      {"{TIMEOUT|task|tasks} timed out.", "TIMEOUT"},
      {"{OUT_OF_MEMORY|task|tasks} ran out of memory.", "OUT_OF_MEMORY"},
      {"{DEADLINE|task|tasks} missed the deadline.", "DEADLINE"},
      {"{NODE_FAIL|task|tasks} lost the node.", "NODE_FAIL"},
      {"{PREEMPTED|task was|tasks were} preempted.", "PREEMPTED"},
      {"{REQUEUED|task was|tasks were} requeued.", "REQUEUED"},
      {"'sacct -X -j {job_id}' lists its tasks."}}},
    {"dependency_failed", "Job {job} ({name}) can never start",
     "{count} jobs can never start", "{count} tasks of array {array} ({name}) can never start",
     {{"Its dependency ({dependency}) can never be met."},
      {"Cancel the job, or remove the dependency with 'scontrol update JobId={job_id} "
       "Dependency='."}}},
    {"gpu_xid", "Job {job} ({name}): GPU {gpu} reported Xid {xid}",
     "{count} jobs had an error on a GPU",
     "{count} tasks of array {array} ({name}) had an error on a GPU",
     {{"That is an exception in a GPU kernel, which is usually a bug of the program.", "xid=13"},
      {"That is an illegal memory access, which is usually a bug of the program.", "xid=31"},
      {"That is an exception in the video decoder.", "xid=68"},
      {"That is a memory error, which the GPU contained.", "xid=94"},
      {"That is a fault of the GPU, and not of the program.", "hardware"},
      {"The program may have failed, or its results may be wrong."},
      {"Check its output, and run it again."}}},
    {"shm_left", "Job {job} ({name}) left {left:rounded_size} in /dev/shm",
     "{count} jobs left files in /dev/shm",
     "{count} tasks of array {array} ({name}) left files in /dev/shm",
     {{"Your files there hold {total:rounded_size} of memory, which Fatia may give to other jobs."},
      {"List them with 'ls -l /dev/shm', and remove those that no running program uses."},
      {"Files in $TMPDIR are removed for you when a job ends."}}},
    {"job_changed.cancel", "{admin} cancelled your job {jobs}", JOB_CHANGED},
    {"job_changed.signal", "{admin} sent a signal to your job {jobs}", JOB_CHANGED},
    {"job_changed.hold", "{admin} held your job {jobs}", JOB_CHANGED},
    {"job_changed.release", "{admin} released your job {jobs}", JOB_CHANGED},
    {"job_changed.requeue", "{admin} requeued your job {jobs}", JOB_CHANGED},
    {"job_changed.update", "{admin} changed your job {jobs}: {settings}", JOB_CHANGED},

    /* A running job */
    {"near_time_limit", "Job {job} ({name}) has used {used:percent} of its time limit",
     "{count} jobs are near their time limit",
     "{count} tasks of array {array} ({name}) are near their time limit",
     {{"It will be stopped at {end:datetime}."},
      {"Make it save its work, or ask an admin to run 'scontrol update JobId={job_id} "
       "TimeLimit+=60'."}}},
    {"near_memory_limit", "Job {job} ({name}) is near its memory limit",
     "{count} jobs are near their memory limit",
     "{count} tasks of array {array} ({name}) are near their memory limit",
     {{"It uses {used:rounded_size} of its {limit:rounded_size}, and will be stopped if it needs "
       "more."},
      {"Make it save its work, and ask for more --mem next time."}}},
    {"idle_gpu", "Job {job} ({name}) holds an idle GPU",
     "{count} jobs hold an idle GPU", "{count} tasks of array {array} ({name}) hold an idle GPU",
     {{"GPU {gpu} has been under {threshold:percent} busy for {idle:duration}."},
      {"You are still charged for it."},
      {"'fatia job {job_id}' shows the use of each GPU."},
      {"If the job needs fewer GPUs, run 'scancel {job_id}' and submit it again."}}},
    {"stalled", "Job {job} ({name}) has stalled",
     "{count} jobs have stalled", "{count} tasks of array {array} ({name}) have stalled",
     {{"It has used almost no CPU, GPU or storage for {idle:duration}."},
      JOB_CHARGE,
      {"Look at its log. If it hangs, run 'scancel {job_id}'."}}},
    {"forgotten_shell", "Job {job} ({name}) looks like a forgotten shell",
     "{count} jobs look like forgotten shells", .message =
     {{"Nothing has run in it for {idle:duration}."},
      JOB_CHARGE,
      {"Exit the shell, or run 'scancel {job_id}'."}}},

    /* A waiting job */
    {"wait_without_date",
     "Job {job} ({name}) of {user} waits for job {other_job}, which has no time limit",
     "{count} jobs wait for a job that has no time limit", .message =
     {{"Its start has no date, so nothing is kept free for it, and smaller jobs may keep starting "
       "before it."},
      {"{other_user} can give job {other_job} a limit with 'scontrol update JobId={other_job} "
       "TimeLimit=HH:MM:SS'."},
      {"An admin can give every new job a limit with the partition's 'default_time' in the "
       "policy."}}},
    {"promise_moved", "Job {job} ({name}) will start later than promised", .message =
     {{"It was promised a start by {promised:datetime}."},
      {"Since then, {admin}, an admin, gave {other_user}'s job {other_job} more time.", "admin"},
      {"Since then, hardware has been lost, reserved, or held for too long.", "!admin"},
      {"It is still first in the queue, and should now start by {start:datetime}.", "start"},
      {"It is still first in the queue, but its start now has no date.", "!start"}}},

    /* People and reservations */
    {"quota_nearly_used", "Your quota is nearly used up", .message =
     {{"You have used {used} of {limit} GPU-hours."},
      {"A job starts only if its whole time limit fits in what is left."},
      {"Ask for less --time, or ask an admin for a top-up."}}},
    {"access_expiring", "{user}'s access ends on {last_day}", .message =
     {{"After that day, no job of {user} starts."},
      {"To extend it, ask an admin to change 'expires' in the policy."}}},
    {"owner_invalid", "The jobs of {user} cannot start",
     "The jobs of {count} users cannot start", .message =
     {{"The Unix account of {user} has expired.", "cause=expired"},
      {"The name {user} and the uid {uid} no longer belong to the same user.", "cause=replaced"},
      {"The user {user} has been deleted, or the user directory does not answer.", "cause=gone"},
      {"The jobs wait until that is fixed."},
      {"'squeue -u {user}' lists them, and scancel removes them."}}},
    {"account_expiring", "Account {account} ends on {last_day}", .message =
     {{"After that day, no job starts on it."},
      {"To extend it, ask an admin to change 'ends' in the policy."}}},
    {"grant_requested", "{user} asks for QoS {qos}", .message =
     {{"The grant would last until {last_day}.", "last_day"},
      REASON,
      {"Answer with 'fatia grant add {user} --qos {qos}' or 'fatia grant deny {user} --qos "
       "{qos}'."}}},
    {"grant_decided.granted", "You were granted QoS {qos}", .message =
     {{"The grant lasts until {last_day}.", "last_day"},
      DECIDED_BY,
      {"To use it, submit with --qos={qos}."}}},
    {"grant_decided.denied", "Your request for QoS {qos} was denied", GRANT_LOST},
    {"grant_decided.revoked", "Your grant of QoS {qos} was revoked", GRANT_LOST},
    {"grant_ending", "Your grant of QoS {qos} ends on {last_day}", .message =
     {{"After that day, running jobs go on, but no new job starts with this QoS."},
      {"Ask for more time with 'fatia grant request --qos {qos} --reason ...'."}}},
    {"reservation_requested", "Reservation {id} needs your approval", RESERVATION_ASKED},
    {"reservation_requested.renewal", "A renewal of reservation {id} needs your approval",
     RESERVATION_ASKED},
    {"reservation_decided.approved", "Reservation {id} was approved", RESERVATION_DECIDED},
    {"reservation_decided.renewed", "Reservation {id} was renewed", RESERVATION_DECIDED},
    {"reservation_decided.not_renewed", "Reservation {id} will not be renewed",
     RESERVATION_DECIDED},
    {"reservation_decided.rejected", "Reservation {id} was rejected", RESERVATION_DECIDED},
    {"reservation_decided.released", "Reservation {id} was released", RESERVATION_DECIDED},
    {"reservation_decided.revoked", "Reservation {id} was revoked", RESERVATION_DECIDED},
    {"reservation_decided.refused", "Slurm refused reservation {id}", .message =
     {{"It is approved, but it still ends at {until:datetime}.", "until"},
      {"It is approved, but it holds no hardware yet.", "!until"},
      {"Fatia keeps trying, and an admin can remove the cause."},
      {"'fatia reservation show {id}' shows more."}}},
    {"reservation_starting", "Reservation {id} starts on {day}", .message =
     {{"Your jobs will use it automatically."},
      {"If you no longer need it, give it back with 'fatia reservation release {id}'."}}},
    {"reservation_ending", "Reservation {id} ends on {day}", .message =
     {{"After that day, running jobs go on, and waiting jobs join the ordinary queue."},
      {"Ask for more time with 'fatia reservation renew {id} --end DATE'."}}},
    {"reservation_underused", "Reservation {id} is underused", .message =
     {RESERVATION_USE,
      {"Use it, or give it back with 'fatia reservation release {id}'."},
      {"If it is still underused after {grace:duration}, the admins are asked whether to revoke "
       "it."}}},
    {"reservation_still_underused", "Reservation {id} is still underused", .message =
     {RESERVATION_USE,
      {"Its holders were warned at {warned:datetime}."},
      {"It stays unless you run 'fatia reservation revoke {id} --reason TEXT'."}}},

    /* The machine */
    {"outside_process", "{user}'s process {pid} ({program}) uses GPU {gpu} outside the queue",
     "{count} processes of {user} used a GPU outside the queue", .message =
     {{"Jobs that get that GPU may fail, and no job gets it while its memory is over half full."},
      {"End the process with 'kill {pid}', and run it through sbatch or srun."},
      {"An admin can prevent this with 'fence_gpus: true' in the policy."}}},
    {"gpu_withheld", "GPU {gpu} is withheld", "A GPU was withheld {count} times", .message =
     {{"{fault}."},
      {"The card is {uuid} ({model}).", "model"},
      {"The policy expects this GPU.", "!model"},
      {"It is withheld for as long as this lasts.", "until=fixed"},
      {"It is withheld for {trial:duration}, or until such a job fails on another GPU too.",
       "until=trial"},
      {"It is withheld until the machine restarts, or an admin runs 'fatia admin resume'.",
       "until=reboot"},
      {"It is withheld until an admin runs 'fatia admin resume'.", "until=resume"},
      {"{fix}"}}},
    {"gpu_withheld.job", "Job {job} ({name}): its GPU has a fault", .message =
     {{"{fault}."},
      {"The job has not been stopped, but it may be unable to use that GPU."},
      {"Run 'scontrol requeue {job_id}' to start it again on another GPU."},
      {"The admins have been told."}}},
    {"gpu_returned", "GPU {gpu} is back", "A GPU came back {count} times", .message =
     {{"{uuid} is no longer withheld, and jobs can get it."}}},
    {"gpu_fails_jobs", "GPU {gpu} may be making jobs fail",
     "A GPU was suspected {count} times of making jobs fail", .message =
     {{"Its last {jobs} jobs each ended with an error within a minute."},
      {"The last was job {last_job}."},
      {"Fatia cannot tell whether the card or the jobs are at fault, so jobs still get the GPU."},
      {"Read their output. To take the GPU out of use, run 'fatia admin withhold {gpu}'."}}},
    {"hardware_fault", "Some hardware cannot be used", .message =
     {{"{fault}."},
      {"Jobs run on the hardware that works. A GPU that comes back is used without a restart."}}},
    {"shm_large", "{user}'s files in /dev/shm hold {total:rounded_size}", .message =
     {{"Job {last_job} ({last_name}) ended and left {left:rounded_size} of them."},
      {"Fatia counts that memory as free, so jobs may run out of memory."},
      {"The owner has been told. 'find /dev/shm -uid {uid}' lists the files."}}},
    {"slurm_drift", "Slurm differs from the policy",
     "{count} settings of Slurm differ from the policy", .message =
     {{"{fault}"}, {"{fix}", "fix"}}},
    {"slurm_fault", "Slurm needs an admin",
     "Slurm has {count} faults", .message = {{"{fault}"}, {"{fix}", "fix"}}},
    {"disk_nearly_full", "The state disk is nearly full", .message =
     {{"The disk of {path} has {free:rounded_size} free, of {size:rounded_size}."},
      {"Free some space. When it is full, no job is accepted or started."}}},
    {"disk_full", "The state disk is full", "The state disk was full {count} times", .message =
     {{"The disk of {path} is full."}, DISK_FAULT, {"Free some space, and Fatia continues."}}},
    {"store_unwritable", "The store cannot be written",
     "The store could not be written {count} times", .message =
     {{"Nothing can be saved in {path} ({fault})."},
      DISK_FAULT,
      {"Check that its disk works and has free space."}}},

    {"test", "A test for {user}", "{count} tests", .message =
     {{"Alerts reach you this way. There is nothing to do."}}},
    /* Format 5 stored the English, and store/migrations.c turns that into these values. */
    {"format_5", "{title}", "{count} {plural}", .message = {{"{message}"}}},
    {.title = "An alert that this version of Fatia cannot show"},
};
// clang-format on

const AlertWording *alert_wording_find(const char *key)
{
    const AlertWording *wording = alert_wordings;
    while (wording->key && g_strcmp0(wording->key, key) != 0)
        wording++;
    return wording;
}

static const AlertWording *wording_of(const json_t *item)
{
    return alert_wording_find(json_text_at(item, "wording"));
}

static bool is_shown(const char *when, const json_t *item)
{
    if (!when)
        return true;
    if (*when == '!')
        return !json_object_get(item, when + 1);
    g_auto(GStrv) sides = g_strsplit(when, "=", 2);
    const json_t *value = json_object_get(item, sides[0]);
    if (sides[1] && json_is_number(value))
        return json_number_value(value) == g_ascii_strtod(sides[1], NULL);
    return sides[1] ? json_is_at(item, sides[0], sides[1]) : value != NULL;
}

/* Takes ownership of `part`. */
static void append(GString *text, const char *separator, char *part)
{
    g_string_append_printf(text, "%s%s", text->len ? separator : "", part);
    g_free(part);
}

static char *format_message(const Locale *locale, const json_t *item)
{
    const AlertSentence *sentences = wording_of(item)->message;
    GString *text = g_string_new(NULL);
    for (int i = 0; i < MAX_ALERT_SENTENCES && sentences[i].text; i++)
        if (is_shown(sentences[i].when, item))
            append(text, " ", sentence_format(locale, sentences[i].text, item));
    return g_string_free(text, FALSE);
}

char *alert_title(const Locale *locale, const Alert *alert)
{
    g_autoptr(json_t) items = alert_items(alert);
    json_t *first = json_array_get(items, 0);
    const AlertWording *wording = wording_of(first);
    if (alert->count <= 1 || !wording->digest)
        return sentence_format(locale, wording->title, first);
    json_object_set_new(first, "count", json_integer(alert->count));
    bool names_array = alert->array && wording->array_digest;
    return sentence_format(locale, names_array ? wording->array_digest : wording->digest, first);
}

char *alert_message(const Locale *locale, const Alert *alert)
{
    g_autoptr(json_t) items = alert_items(alert);
    const json_t *first = json_array_get(items, 0);
    if (alert->count <= 1)
        return format_message(locale, first);
    g_autofree char *title = sentence_format(locale, wording_of(first)->title, first);
    json_int_t unlisted = alert->count - (json_int_t)json_array_size(items);
    g_autoptr(json_t) values = json_pack("{ss sI}", "title", title, "unlisted", unlisted);
    GString *text = g_string_new(NULL);
    append(text, "\n", sentence_format(locale, "The first: {title}.", values));
    append(text, "\n", format_message(locale, first));
    append(text, "\n", sentence_format(locale, "The others:", values));
    FOR_EACH_JSON(item, items)
        if (item_index > 0)
            append(text, "\n- ", sentence_format(locale, wording_of(item)->title, item));
    if (unlisted > 0)
        append(text, "\n- ", sentence_format(locale, "and {unlisted} more", values));
    return g_string_free(text, FALSE);
}

json_t *alert_to_json(const Locale *locale, const Alert *alert)
{
    g_autofree char *title = alert_title(locale, alert);
    g_autofree char *message = alert_message(locale, alert);
    return JSON_OF({"id", json_integer(alert->id)}, {"time", json_of_instant(alert->time)},
                   {"kind", json_of_text(alert->kind)},
                   {"recipients", json_of_strv(alert->recipients)},
                   {"job", json_of_text(alert->job)}, {"count", json_integer(alert->count)},
                   {"title", json_of_text(title)}, {"message", json_of_text(message)});
}
