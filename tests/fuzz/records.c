/* The bytes of a message, read as each record that crosses a socket; and the files of the spool. */
#include "base/foreach.h"
#include "base/record_delta.h"
#include "fuzz.h"
#include "model/change.h"
#include "model/decisions.h"
#include "model/job_filter.h"
#include "os/fd.h"
#include "protocol/channel.h"
#include "protocol/launch.h"
#include "protocol/report.h"
#include "protocol/requests.h"
#include "protocol/steps.h"
#include "protocol/web.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

static const Field *const tables[] = {
    job_spec_fields,        job_fields,          payload_fields,         job_filter_fields,
    change_fields,          drain_fields,        command_request_fields, token_auth_fields,
    credentials_fields,     imported_run_fields, launch_fields,          fence_fields,
    monitor_command_fields, notice_fields,       step_request_fields,    release_fields,
    hello_fields,           sample_fields,       queue_status_fields,    step_fields,
};

static bool are_same(const Field *fields, const void *one, const void *other)
{
    g_autoptr(Message) a = message_of(MESSAGE_DONE, fields, one);
    g_autoptr(Message) b = message_of(MESSAGE_DONE, fields, other);
    return a->len == b->len && memcmp(a->data, b->data, a->len) == 0;
}

/* What has been read is written as bytes that read the same. */
static void read_record(Cursor body, const Field *fields)
{
    Job storage[2] = {0}; /* none is larger */
    if (succeeds(record_read(&body, fields, &storage[0], &error))) {
        g_autoptr(Message) written = message_of(MESSAGE_DONE, fields, &storage[0]);
        require(message_read(written, fields, &storage[1], NULL));
        require(are_same(fields, &storage[0], &storage[1]));
    }
    record_clear(fields, &storage[0]);
    record_clear(fields, &storage[1]);
}

/* Each job of a list is written as changes that give it again. */
static void read_series(Cursor body)
{
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Job) last = g_new0(Job, 1);
    Job job = {0};
    Job again = {0};
    for (int i = 0; i < 4 && succeeds(record_read_delta(&body, job_fields, &job, strings, &error));
         i++) {
        g_autoptr(GByteArray) changes = g_byte_array_new();
        record_write_delta(changes, job_fields, &job, last);
        Cursor written = {changes->data, changes->len};
        require(record_read_delta(&written, job_fields, &again, strings, NULL) && !written.left);
        require(are_same(job_fields, &job, &again));
    }
}

static void read_body(Cursor body)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        read_record(body, tables[i]);
    read_series(body);
    g_autoptr(Decisions) decisions = NULL;
    succeeds(decisions = decisions_read(body, &error));

    g_auto(CommandRequest) command = {0};
    record_read(&body, command_request_fields, &command, NULL);
    g_auto(GStrv) items = command_request_list(&command, "for");
    require(!items || command_request_option(&command, "for"));
}

static void read_frame(const GString *input)
{
    auto_fd fd = open(fuzz_file(input), O_RDONLY | O_CLOEXEC);
    Message *message = NULL;
    if (!succeeds(message = message_receive(fd, 1 << 16, &error)))
        return;
    require(message->len <= input->len && memcmp(message->data, input->str, message->len) == 0);
    g_autoptr(json_t) json = NULL;
    succeeds(message_check_reply(message, &error));
    succeeds(json = message_json(message, &error));
    g_auto(ReportReply) reply = {0};
    succeeds(report_reply_read(message, &reply, &error));
}

static void on_message(void *heard, const Message *message)
{
    if (message)
        g_byte_array_append(heard, message->data, message->len);
}

/* As the daemon gets them, here in two pieces. It hands over whole messages, and in order. */
static void read_stream(const GString *input)
{
    int sockets[2];
    uv_loop_t loop;
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && uv_loop_init(&loop) == 0);
    auto_fd client = sockets[0];
    g_autoptr(GByteArray) heard = g_byte_array_sized_new(1);
    Channel *channel = channel_create(&loop, sockets[1], on_message, heard);
    size_t half = input->len / 2;
    require(send(client, input->str, half, MSG_NOSIGNAL) >= 0);
    uv_run(&loop, UV_RUN_NOWAIT);
    send(client, input->str + half, input->len - half, MSG_NOSIGNAL);
    uv_run(&loop, UV_RUN_NOWAIT);
    require(heard->len <= input->len && memcmp(heard->data, input->str, heard->len) == 0);
    channel_destroy(channel);
    uv_run(&loop, UV_RUN_DEFAULT);
    require(uv_loop_close(&loop) == 0);
}

static void read_spool(const GString *input)
{
    RunName run;
    if (spool_parse_name(input->str, &run))
        require(run.id > 0 && run.attempt >= 0);

    auto_fd folder = open(fuzz_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    require(symlinkat(fuzz_file(input), folder, "outcome") == 0 || errno == EEXIST);
    require(symlinkat(fuzz_file(input), folder, "steps") == 0 || errno == EEXIST);
    Outcome outcome = {0};
    if (spool_read_outcome(folder, &outcome))
        require(!outcome.failure || g_utf8_validate(outcome.failure, -1, NULL));
    g_free(outcome.failure);
    g_autoptr(GPtrArray) steps = spool_read_steps(folder, NOW);
    FOR_EACH(const Step, step, steps)
        require(step->number >= NO_STEP && step->state < JOB_STATE_COUNT);
}

void fuzz_records(const GString *input)
{
    if (g_ascii_isdigit(*input->str) || *input->str == '[')
        read_spool(input);
    read_frame(input);
    read_stream(input);
    read_body((Cursor){(const uint8_t *)input->str, input->len});
}
