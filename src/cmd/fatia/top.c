/* fatia top - the GPUs and the running jobs, live. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/table.h"
#include "client/client.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/sparkline.h"
#include "os/fd.h"
#include "os/signals.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

enum { REFRESH_MILLISECONDS = 2000, BAR_WIDTH = 10, MAX_NAME_LENGTH = 20, OTHER_LINES = 7 };

/* Another screen, without a cursor or wrapping; and back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

static const char *size_at(Output *out, const json_t *object, const char *key)
{
    return pool_size(out->strings, json_number_or_nan_at(object, key));
}

static const char *figure_at(Output *out, const json_t *object, const char *key, int decimals)
{
    double figure = json_number_or_nan_at(object, key);
    return isnan(figure) ? "-" : output_format(out, "%.*f", decimals, figure);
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
        text = output_format(out, "%s; %s's process %" PRId64 " is outside the queue", text,
                             json_text_at(process, "user"), json_count_at(process, "pid"));
    return text;
}

static void print_gpus(Output *out, const json_t *gpus)
{
    Table *table = TEXT_TABLE(">GPU", "TYPE", "BUSY", "> ", ">MEMORY", ">WATTS", "HELD BY");
    const char *last_node = json_text_at(json_array_get(gpus, json_array_size(gpus) - 1), "node");
    bool has_one_node = json_is_at(json_array_get(gpus, 0), "node", last_node);
    FOR_EACH_JSON(gpu, gpus) {
        const char *index = figure_at(out, gpu, "index", 0);
        double utilisation = json_number_or_nan_at(gpu, "utilisation");
        TABLE_ADD(table,
                  has_one_node ? index
                               : output_format(out, "%s:%s", json_text_at(gpu, "node"), index),
                  json_text_at(gpu, "type"), spark_bar(out, utilisation, BAR_WIDTH),
                  pool_percent(out->strings, utilisation),
                  output_format(out, "%s/%s", size_at(out, gpu, "memory_bytes"),
                                size_at(out, gpu, "total_memory_bytes")),
                  figure_at(out, gpu, "watts", 0), describe_holder(out, gpu));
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
    TABLE_ADD(
        table, json_text_at(job, "label"), json_text_at(job, "user"),
        output_keep(out, g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_NAME_LENGTH))),
        output_format(out, "%s/%s",
                      output_duration(out, out->now - json_instant_at(job, "start_time")),
                      limit == UNLIMITED ? "-" : output_duration(out, limit)),
        output_format(out, "%s/%" PRId64, figure_at(out, use, "cpus", 1),
                      json_count_at(job, "cpus")),
        output_format(out, "%s/%s", size_at(out, use, "memory_bytes"),
                      size_at(out, job, "memory_bytes")),
        gpus ? output_format(
                   out, "%s of %" PRId64,
                   pool_percent(out->strings, json_number_or_nan_at(use, "gpu_utilisation")), gpus)
             : NULL,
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

static void print_chosen_as_json(json_t *report, const CommandRequest *command)
{
    json_object_set_new(report, "jobs", choose_jobs(report, command));
    print_json(report);
}

/* `lines` is how many the screen has; 0 for no limit. */
static void print_view(const json_t *report, const CommandRequest *command, size_t lines)
{
    g_auto(Output) out = output_open(report);
    const json_t *gpus = json_object_get(report, "gpus");
    g_autoptr(json_t) jobs = choose_jobs(report, command);
    size_t count = json_array_size(jobs);

    output_print("", "%s at %s: %s running.%s", json_text_at(report, "cluster"),
                 output_clock(&out, out.now, "%T"), pool_count(out.strings, count, "job"),
                 lines ? " Press q to leave." : "");
    putchar('\n');
    if (json_array_size(gpus) > 0)
        print_gpus(&out, gpus);
    size_t taken = json_array_size(gpus) + OTHER_LINES;
    size_t shown = lines ? MIN(count, MAX(lines, taken + 1) - taken) : count;
    Table *table = TEXT_TABLE(">JOB", "USER", "NAME", ">TIME", ">CPUS", ">MEMORY", ">GPUS",
                              ">READ/S", ">WRITE/S");
    for (size_t i = 0; i < shown; i++)
        add_job(&out, table, json_array_get(jobs, i));
    table_finish(table);
    if (shown < count)
        printf("and %zu more; see --user and --once\n", count - shown);
}

/* False when it is time to go. */
static bool pause_for_a_moment(int signals)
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

/* It outlasts a restart of the daemon, as the jobs do. */
static void keep_showing(const CommandRequest *command)
{
    auto_fd signals =
        signals_watch((int[]){SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP, SIGWINCH, 0});
    struct termios usual;
    bool has_keys = tcgetattr(STDIN_FILENO, &usual) == 0;
    struct termios direct = usual;
    direct.c_lflag &= ~(ICANON | ECHO);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &direct);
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
            output_print("", "%s", error->message);
        fflush(stdout);
    } while (pause_for_a_moment(signals));
    fputs(LEAVE_SCREEN, stdout);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual);
}

bool command_top(const Invocation *invocation, GError **error)
{
    const CommandRequest *command = &invocation->command;
    g_autoptr(json_t) report = client_command(command, error);
    if (report && invocation->json)
        print_chosen_as_json(report, command);
    else if (report && (command_request_option(command, "once") || !isatty(STDOUT_FILENO)))
        print_view(report, command, 0);
    else if (report)
        keep_showing(command);
    return report;
}
