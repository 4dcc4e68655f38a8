/* What a job's user may send to its monitor, which is root. Each line is a packet from one of four
 * connections, like "0 ask|cpus=2|gpus=1". Steps that do not overlap never share a CPU or a GPU. */
#include "fuzz.h"
#include "monitor/internal.h"
#include "os/fd.h"
#include "protocol/packet.h"
#include "protocol/steps.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { VISITOR_COUNT = 4, CPUS = 8, GPUS = 3 };

typedef struct {
    int fd;
    StepRequest request; /* its first, which is the one that counts */
    bool has_asked, is_granted;
    GpuSet gpus;
} Visitor;

/* The linker puts this in place of monitor_stop, which would signal processes. */
void only_note_stop(Monitor *monitor, StopReason stop) __asm__("__wrap_monitor_stop");

void only_note_stop(Monitor *monitor, StopReason stop)
{
    monitor->is_stopping = true;
}

static Message *compose(Visitor *visitor, const char *line)
{
    g_auto(GStrv) items = g_strsplit(line, "|", -1);
    if (g_str_has_prefix(line, "ask")) {
        StepRequest request = {0};
        fuzz_fill(step_request_fields, &request, items);
        Message *message = message_of(MESSAGE_ASK_STEP, step_request_fields, &request);
        record_clear(step_request_fields, &request);
        visitor->request = visitor->has_asked ? visitor->request : request;
        visitor->has_asked = true;
        return message;
    }
    if (g_str_has_prefix(line, "release")) {
        Release release = {0};
        fuzz_fill(release_fields, &release, items);
        return message_of(MESSAGE_RELEASE, release_fields, &release);
    }
    /* Any other kind by its number, and the line as its body. */
    MessageKind kind = g_str_has_prefix(line, "attend") ? MESSAGE_ATTACH : strtoul(line, NULL, 10);
    return g_byte_array_append(message_create(kind), (const uint8_t *)line, strlen(line));
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1;
}

static void listen_to_monitor(Visitor *visitor)
{
    while (is_readable(visitor->fd)) {
        g_auto(Packet) packet = packet_receive(visitor->fd);
        StepGrant grant = {0};
        if (!packet.message) {
            fd_close(&visitor->fd);
            *visitor = (Visitor){-1};
        } else if (message_kind(packet.message) == MESSAGE_STEP_GRANTED) {
            require(message_read(packet.message, step_grant_fields, &grant, NULL));
            visitor->is_granted = true;
            visitor->gpus = grant.gpus;
        }
    }
}

static void check_grants(Visitor *visitors)
{
    int64_t cpus = 0;
    GpuSet taken = 0;
    for (Visitor *visitor = visitors; visitor < visitors + VISITOR_COUNT; visitor++) {
        listen_to_monitor(visitor);
        if (!visitor->is_granted)
            continue;
        require(visitor->gpus < 1 << GPUS && gpu_set_count(visitor->gpus) == visitor->request.gpus);
        if (visitor->request.overlaps)
            continue;
        require(visitor->request.cpus > 0 && !(taken & visitor->gpus));
        cpus += visitor->request.cpus;
        taken |= visitor->gpus;
    }
    require(cpus <= CPUS);
}

void fuzz_monitor(const GString *input)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/srun", fuzz_folder());
    unlink(address.sun_path);
    auto_fd listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    require(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    Launch launch = {.kind = KIND_INTERACTIVE, .size = {.cpus = CPUS, .gpus = GPUS}};
    Monitor monitor = {.launch = &launch, .fds = {.folder = -1, .srun = listener}};
    steps_open(&monitor);

    Visitor visitors[VISITOR_COUNT] = {{-1}, {-1}, {-1}, {-1}};
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", -1);
    for (char **line = lines; *line && strlen(*line) > 2; line++) {
        Visitor *visitor = &visitors[(unsigned char)**line % VISITOR_COUNT];
        if (visitor->fd < 0) {
            visitor->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
            require(connect(visitor->fd, (void *)&address, sizeof address) == 0);
        }
        packet_send(visitor->fd, compose(visitor, *line + 2), NULL, 0);
        while (is_readable(monitor.step_events))
            steps_serve(&monitor);
        check_grants(visitors);
        require(monitor.outcome.exit_code <= UINT8_MAX && monitor.outcome.exit_signal < NSIG);
    }
    for (int i = 0; i < VISITOR_COUNT; i++)
        fd_close(&visitors[i].fd);
    steps_close(&monitor);
}
