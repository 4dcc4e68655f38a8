/* fatia top - the GPUs and the running jobs, live. */
#include "base/foreach.h"
#include "cmd/fatia/commands.h"
#include "os/fd.h"
#include "os/signals.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

enum { REFRESH_MILLISECONDS = 2000, BAR_WIDTH = 10, MAX_NAME_LENGTH = 20, OTHER_LINES = 7 };

/* Full-screen mode uses the terminal's alternate screen, without a cursor or wrapping. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

static const char *size_at(Output *out, const json_t *object, const char *key)
{
    return pool_size(out->strings, json_number_or_nan_at(object, key));
}

static const char *number_at(Output *out, const json_t *object, const char *key, int decimals)
{
    double number = json_number_or_nan_at(object, key);
    return isnan(number) ? "-" : output_format(out, "%.*f", decimals, number);
}

static const char *describe_holder(Output *out, const json_t *gpu)
{
    const char *text = json_is_at(gpu, "state", "withheld") ? "withheld" : "free";
    if (json_is_object(json_object_get(gpu, "job")))
        text = "a private job";
    FOR_EACH_JSON(job, json_object_get(out->report, "jobs"))
        if (json_is_at(gpu, "job", json_text_at(job, "label")))
            text = output_format(out, "job %s, %s%s", json_text_at(job, "label"),
                                 json_text_at(job, "user"),
                                 json_is_at(gpu, "state", "withheld") ? "; withheld" : "");
    if (json_is_at(gpu, "state", "silent"))
        text = output_format(out, "%s; does not answer", text);
    FOR_EACH_JSON(process, json_object_get(gpu, "outsiders"))
        text = output_format(out, "%s; %s is outside the queue", text,
                             output_fill(out, process, "{user}'s process {pid}"));
    return text;
}

static void print_gpus(Output *out, const json_t *gpus)
{
    Table *table = TEXT_TABLE(">GPU", "TYPE", "BUSY", "> ", ">MEMORY", ">WATTS", "HELD BY");
    const char *last_node = json_text_at(json_array_get(gpus, json_array_size(gpus) - 1), "node");
    bool has_one_node = json_is_at(json_array_get(gpus, 0), "node", last_node);
    FOR_EACH_JSON(gpu, gpus) {
        const char *index = number_at(out, gpu, "index", 0);
        double utilisation = json_number_or_nan_at(gpu, "utilisation");
        TABLE_ADD(table,
                  has_one_node ? index
                               : output_format(out, "%s:%s", json_text_at(gpu, "node"), index),
                  json_text_at(gpu, "type"), spark_bar(out, utilisation, BAR_WIDTH),
                  pool_percent(out->strings, utilisation),
                  output_format(out, "%s/%s", size_at(out, gpu, "memory_bytes"),
                                size_at(out, gpu, "total_memory_bytes")),
                  number_at(out, gpu, "watts", 0), describe_holder(out, gpu));
    }
    table_finish(table);
    putchar('\n');
}

static void add_job(Output *out, Table *table, const json_t *job)
{
    const json_t *use = json_object_get(job, "use");
    const char *name = json_text_at(job, "name");
    Duration limit = json_duration_at(job, "time_limit_seconds");
    int64_t gpus = json_count_at(job, "gpus");
    const char *busy = pool_percent(out->strings, json_number_or_nan_at(use, "gpu_utilisation"));
    TABLE_ADD(
        table, json_text_at(job, "label"), json_text_at(job, "user"),
        output_keep(out, g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_NAME_LENGTH))),
        output_format(out, "%s/%s",
                      output_duration(out, out->now - json_instant_at(job, "start_time")),
                      limit == UNLIMITED ? "-" : output_duration(out, limit)),
        output_format(out, "%s/%" PRId64, number_at(out, use, "cpus", 1),
                      json_count_at(job, "cpus")),
        output_format(out, "%s/%s", size_at(out, use, "memory_bytes"),
                      size_at(out, job, "memory_bytes")),
        gpus ? output_format(out, "%s of %" PRId64, busy, gpus) : NULL,
        size_at(out, use, "read_bytes_per_second"), size_at(out, use, "written_bytes_per_second"));
}

static int by_size(const json_t *a, const json_t *b)
{
    int order = COMPARE(json_count_at(b, "gpus"), json_count_at(a, "gpus"));
    if (order == 0)
        order = COMPARE(json_count_at(b, "cpus"), json_count_at(a, "cpus"));
    return order ? order : COMPARE(json_count_at(a, "id"), json_count_at(b, "id"));
}

static json_t *choose_jobs(const json_t *report, const CommandRequest *command)
{
    const char *user = command_request_option(command, "user");
    json_t *jobs = json_array();
    FOR_EACH_JSON(job, json_object_get(report, "jobs"))
        if (!user || json_is_at(job, "user", user))
            json_array_append(jobs, (json_t *)job);
    json_sort(jobs, by_size);
    return jobs;
}

/* Prints one screen of at most `lines` lines, or of any length if that is 0. */
static void print_view(const json_t *report, const CommandRequest *command, size_t lines)
{
    g_auto(Output) out = output_open(report);
    const json_t *gpus = json_object_get(report, "gpus");
    g_autoptr(json_t) jobs = choose_jobs(report, command);
    size_t count = json_array_size(jobs);

    print_text("%s at %s: %s running.%s", json_text_at(report, "cluster"),
               output_clock(&out, out.now, "%T"), pool_count(out.strings, count, "job"),
               lines ? " Press q to quit." : "");
    putchar('\n');
    if (json_array_size(gpus) > 0)
        print_gpus(&out, gpus);
    size_t fixed_lines = json_array_size(gpus) + OTHER_LINES;
    size_t shown = lines ? MIN(count, MAX(lines, fixed_lines + 1) - fixed_lines) : count;
    Table *table = TEXT_TABLE(">JOB", "USER", "NAME", ">TIME", ">CPUS", ">MEMORY", ">GPUS",
                              ">READ/S", ">WRITE/S");
    for (size_t i = 0; i < shown; i++)
        add_job(&out, table, json_array_get(jobs, i));
    table_finish(table);
    if (shown < count)
        printf("and %zu more; see --user and --once\n", count - shown);
}

/* Waits until the next refresh is due. Returns false if the user has asked to quit. */
static bool wait_for_refresh(int signals)
{
    struct pollfd watched[] = {{signals, POLLIN},
                               {isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN}};
    struct signalfd_siginfo signal;
    char key = 0;
    poll(watched, G_N_ELEMENTS(watched), REFRESH_MILLISECONDS);
    if (watched[0].revents)
        return read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGWINCH;
    return !watched[1].revents || (read(STDIN_FILENO, &key, 1) == 1 && key != 'q');
}

/* Refreshes the screen until the user quits, even across a restart of the daemon. */
static void run_live(const CommandRequest *command)
{
    auto_fd signals =
        signals_watch((int[]){SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP, SIGWINCH, 0});
    struct termios original;
    bool has_keys = tcgetattr(STDIN_FILENO, &original) == 0;
    struct termios raw = original;
    raw.c_lflag &= ~(ICANON | ECHO);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    setvbuf(stdout, NULL, _IOFBF, 0);
    fputs(ENTER_SCREEN, stdout);
    do {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) report = client_command(command, &error);
        struct winsize screen = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
        fputs(CLEAR_SCREEN, stdout);
        if (report)
            print_view(report, command, screen.ws_row ? screen.ws_row : G_MAXUSHORT);
        else
            print_text("%s", error->message);
        fflush(stdout);
    } while (wait_for_refresh(signals));
    fputs(LEAVE_SCREEN, stdout);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

bool command_top(const Invocation *invocation, GError **error)
{
    const CommandRequest *command = &invocation->command;
    g_autoptr(json_t) report = client_command(command, error);
    if (!report)
        return false;
    if (invocation->json)
        print_json(JSON_SET(report, {"jobs", choose_jobs(report, command)}));
    else if (command_request_option(command, "once") || !isatty(STDOUT_FILENO))
        print_view(report, command, 0);
    else
        run_live(command);
    return true;
}
