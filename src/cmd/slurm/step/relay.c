#include "cmd/slurm/step/relay.h"

#include "base/foreach.h"
#include "os/fd.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>

enum {
    BLOCK = 64 << 10, /* also the longest line that is kept whole */
    LAST_READS = 32,  /* more than a pipe holds; a process that remains may write for ever */
};

typedef struct {
    int from, to;
    char *label;
    bool by_lines, is_mid_line;
    GString *held;
} RelayOutput;

typedef struct {
    int to;
    size_t sent; /* of the block */
} RelayInput;

typedef struct {
    RelayOutput *output;
    GString *text;
    size_t sent;
} Chunk;

/* More input is read only once every task has this block, and more output only once the backlog
 * has gone. So memory stays bounded, and a slow reader never keeps srun from its signals. */
struct Relay {
    GPtrArray *outputs, *inputs;
    GQueue backlog; /* Chunks */
    int source;
    char block[BLOCK];
    size_t block_size;
};

Relay *relay_create(void)
{
    return NEW(Relay, .outputs = g_ptr_array_new_with_free_func(g_free),
               .inputs = g_ptr_array_new_with_free_func(g_free), .source = -1);
}

void relay_add_output(Relay *relay, int from, int to, const char *label, bool by_lines)
{
    fcntl(from, F_SETFL, O_NONBLOCK);
    RelayOutput output = {from, to, g_strdup(label), by_lines, .held = g_string_new(NULL)};
    g_ptr_array_add(relay->outputs, g_memdup2(&output, sizeof output));
}

void relay_add_input(Relay *relay, int from, int to)
{
    fcntl(to, F_SETFL, O_NONBLOCK);
    relay->source = from;
    g_ptr_array_add(relay->inputs, NEW(RelayInput, to));
}

static void chunk_destroy(void *item)
{
    Chunk *chunk = item;
    g_string_free(chunk->text, TRUE);
    g_free(chunk);
}

/* The descriptor is shared with other programs, so it must stay blocking; PIPE_BUF bytes always
 * fit one that polls as writable. A reader that has gone closes the task's pipe in turn. */
static void send_backlog(Relay *relay)
{
    for (Chunk *chunk; (chunk = g_queue_peek_head(&relay->backlog));) {
        if (poll(&(struct pollfd){chunk->output->to, POLLOUT}, 1, 0) != 1)
            return;
        ssize_t count = write(chunk->output->to, chunk->text->str + chunk->sent,
                              MIN(chunk->text->len - chunk->sent, PIPE_BUF));
        bool has_failed = count < 0 && errno != EAGAIN;
        chunk->sent += MAX(count, 0);
        if (has_failed)
            fd_close(&chunk->output->from);
        if (has_failed || chunk->sent == chunk->text->len)
            chunk_destroy(g_queue_pop_head(&relay->backlog));
    }
}

static void enqueue(Relay *relay, RelayOutput *output, size_t size)
{
    if (size == 0)
        return;
    GString *text = g_string_sized_new(size);
    for (const char *at = output->held->str, *end = at + size, *next; at < end; at = next) {
        const char *newline = output->label ? memchr(at, '\n', end - at) : NULL;
        next = newline ? newline + 1 : end;
        if (output->label && !output->is_mid_line)
            g_string_append(text, output->label);
        g_string_append_len(text, at, next - at);
        output->is_mid_line = !newline;
    }
    g_string_erase(output->held, 0, (gssize)size);
    g_queue_push_tail(&relay->backlog, NEW(Chunk, output, text));
}

static void finish(Relay *relay, RelayOutput *output)
{
    if (output->label && output->held->len > 0)
        g_string_append_c(output->held, '\n');
    enqueue(relay, output, output->held->len);
    fd_close(&output->from);
}

/* Reads from a task. Returns false if there was nothing to read. */
static bool read_output(Relay *relay, RelayOutput *output)
{
    char bytes[BLOCK];
    ssize_t count = read(output->from, bytes, sizeof bytes);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        finish(relay, output);
    if (count <= 0)
        return false;
    GString *held = g_string_append_len(output->held, bytes, count);
    const char *last = memrchr(held->str, '\n', held->len);
    if (!output->by_lines || (!last && held->len >= BLOCK))
        enqueue(relay, output, held->len);
    else if (last)
        enqueue(relay, output, last + 1 - held->str);
    return true;
}

bool relay_finish(Relay *relay)
{
    relay->source = -1;
    FOR_EACH(RelayOutput, output, relay->outputs) {
        for (int reads = 0; reads < LAST_READS && output->from >= 0 && read_output(relay, output);
             reads++)
            continue;
        finish(relay, output);
    }
    send_backlog(relay);
    return relay->backlog.length == 0;
}

void relay_destroy(Relay *relay)
{
    g_queue_clear_full(&relay->backlog, chunk_destroy);
    FOR_EACH(RelayOutput, output, relay->outputs) {
        fd_close(&output->from);
        g_string_free(output->held, TRUE);
        g_free(output->label);
    }
    FOR_EACH(RelayInput, input, relay->inputs)
        fd_close(&input->to);
    g_ptr_array_unref(relay->outputs);
    g_ptr_array_unref(relay->inputs);
    g_free(relay);
}

static void watch(GArray *watched, int fd, short events)
{
    g_array_append_vals(watched, &(struct pollfd){fd, events}, 1);
}

void relay_prepare(const Relay *relay, GArray *watched)
{
    const Chunk *first = relay->backlog.head ? relay->backlog.head->data : NULL;
    watch(watched, first ? first->output->to : -1, POLLOUT);
    FOR_EACH(const RelayOutput, output, relay->outputs)
        watch(watched, first ? -1 : output->from, POLLIN);
    bool has_reader = false;
    bool has_unsent = false;
    FOR_EACH(const RelayInput, input, relay->inputs) {
        bool waits = input->to >= 0 && input->sent < relay->block_size;
        watch(watched, waits ? input->to : -1, POLLOUT);
        has_reader |= input->to >= 0;
        has_unsent |= waits;
    }
    watch(watched, has_reader && !has_unsent ? relay->source : -1, POLLIN);
}

static void read_input(Relay *relay)
{
    ssize_t count = read(relay->source, relay->block, sizeof relay->block);
    if (count < 0 && errno == EAGAIN)
        return;
    relay->block_size = MAX(count, 0);
    FOR_EACH(RelayInput, input, relay->inputs) {
        input->sent = 0;
        if (count <= 0)
            fd_close(&input->to);
    }
}

void relay_act(Relay *relay, const GArray *watched, guint first)
{
    const struct pollfd *next = &g_array_index(watched, struct pollfd, first + 1);
    FOR_EACH(RelayOutput, output, relay->outputs)
        if (next++->revents)
            read_output(relay, output);
    send_backlog(relay);
    FOR_EACH(RelayInput, input, relay->inputs) {
        if (!next++->revents)
            continue;
        ssize_t count =
            write(input->to, relay->block + input->sent, relay->block_size - input->sent);
        input->sent += MAX(count, 0);
        if (count < 0 && errno != EAGAIN)
            fd_close(&input->to);
    }
    if (next->revents)
        read_input(relay);
}
