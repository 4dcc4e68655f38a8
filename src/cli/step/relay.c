#include "cli/step/relay.h"

#include "base/each.h"
#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

enum {
    BLOCK = 64 << 10, /* also the longest line that is kept whole */
    LAST_READS = 32,  /* more than a pipe holds: what is left of a step may write for ever */
};

typedef struct {
    int from, to;
    char *label;
    bool by_lines, is_mid_line;
    GString *held;
} Output;

typedef struct {
    int to;
    size_t sent; /* of the block */
} Input;

/* The next block is read only once every task has this one, so memory stays bounded. */
struct Relay {
    GPtrArray *outputs, *inputs;
    int source;
    char block[BLOCK];
    size_t block_size;
};

Relay *relay_create(void)
{
    Relay *relay = g_new0(Relay, 1);
    relay->outputs = g_ptr_array_new_with_free_func(g_free);
    relay->inputs = g_ptr_array_new_with_free_func(g_free);
    relay->source = -1;
    return relay;
}

void relay_add_output(Relay *relay, int from, int to, const char *label, bool by_lines)
{
    fcntl(from, F_SETFL, O_NONBLOCK);
    Output output = {from, to, g_strdup(label), by_lines, .held = g_string_new(NULL)};
    g_ptr_array_add(relay->outputs, g_memdup2(&output, sizeof output));
}

void relay_add_input(Relay *relay, int from, int to)
{
    fcntl(to, F_SETFL, O_NONBLOCK);
    relay->source = from;
    g_ptr_array_add(relay->inputs, g_memdup2(&(Input){to}, sizeof(Input)));
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    for (ssize_t count = 0; size > 0; bytes += count, size -= count) {
        count = write(fd, bytes, size);
        if (count < 0 && errno != EAGAIN)
            return false;
        if (count < 0)
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        count = MAX(count, 0);
    }
    return true;
}

/* A reader that has gone closes the task's pipe in turn, as in a shell's pipeline. */
static void pass_on(Output *output, size_t size)
{
    g_autoptr(GString) text = g_string_sized_new(size);
    for (const char *at = output->held->str, *end = at + size, *next; at < end; at = next) {
        const char *newline = output->label ? memchr(at, '\n', end - at) : NULL;
        next = newline ? newline + 1 : end;
        if (output->label && !output->is_mid_line)
            g_string_append(text, output->label);
        g_string_append_len(text, at, next - at);
        output->is_mid_line = !newline;
    }
    g_string_erase(output->held, 0, (gssize)size);
    if (!write_all(output->to, text->str, text->len))
        fd_close(&output->from);
}

static void finish(Output *output)
{
    if (output->label && output->held->len > 0)
        g_string_append_c(output->held, '\n');
    pass_on(output, output->held->len);
    fd_close(&output->from);
}

/* False if there was nothing to read. */
static bool take_output(Output *output)
{
    char bytes[BLOCK];
    ssize_t count = read(output->from, bytes, sizeof bytes);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        finish(output);
    if (count <= 0)
        return false;
    GString *held = g_string_append_len(output->held, bytes, count);
    const char *last = memrchr(held->str, '\n', held->len);
    pass_on(output, !output->by_lines || (!last && held->len >= BLOCK) ? held->len
                    : last ? (size_t)(last + 1 - held->str)
                           : 0);
    return true;
}

void relay_destroy(Relay *relay)
{
    FOR_EACH(Output, output, relay->outputs) {
        for (int reads = 0; reads < LAST_READS && take_output(output); reads++)
            continue;
        finish(output);
        g_string_free(output->held, TRUE);
        g_free(output->label);
    }
    FOR_EACH(Input, input, relay->inputs)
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
    FOR_EACH(const Output, output, relay->outputs)
        watch(watched, output->from, POLLIN);
    bool has_reader = false;
    bool is_owed = false;
    FOR_EACH(const Input, input, relay->inputs) {
        bool waits = input->to >= 0 && input->sent < relay->block_size;
        watch(watched, waits ? input->to : -1, POLLOUT);
        has_reader |= input->to >= 0;
        is_owed |= waits;
    }
    watch(watched, has_reader && !is_owed ? relay->source : -1, POLLIN);
}

static void take_input(Relay *relay)
{
    ssize_t count = read(relay->source, relay->block, sizeof relay->block);
    if (count < 0 && errno == EAGAIN)
        return;
    relay->block_size = MAX(count, 0);
    FOR_EACH(Input, input, relay->inputs) {
        input->sent = 0;
        if (count <= 0)
            fd_close(&input->to);
    }
}

void relay_act(Relay *relay, const GArray *watched, guint first)
{
    const struct pollfd *next = &g_array_index(watched, struct pollfd, first);
    FOR_EACH(Output, output, relay->outputs)
        if (next++->revents)
            take_output(output);
    FOR_EACH(Input, input, relay->inputs) {
        if (!next++->revents)
            continue;
        ssize_t count =
            write(input->to, relay->block + input->sent, relay->block_size - input->sent);
        input->sent += MAX(count, 0);
        if (count < 0 && errno != EAGAIN)
            fd_close(&input->to);
    }
    if (next->revents)
        take_input(relay);
}
