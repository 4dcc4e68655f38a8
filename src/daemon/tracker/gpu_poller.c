#include "daemon/tracker/gpu_poller.h"

#include "os/clock.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define HUNG_AFTER (2 * G_TIME_SPAN_SECOND)

/* What a thread shares with the loop, and may outlive it with. */
typedef struct {
    GAsyncQueue *answers;
    int bell;
    struct {
        char *uuid;
        unsigned index;
        _Atomic int64_t called_at; /* by GLib's monotonic clock; 0 outside a call */
    } poller[MAX_GPUS];
} Shared;

typedef struct {
    Shared *shared;
    int card;
} GpuQuery;

struct GpuPoller {
    Shared *shared;
    GThreadPool *pool;
    uv_poll_t bell;
    GpuSet open, hung;
    Duration asked[MAX_GPUS];
};

void gpu_result_destroy(GpuResult *answer)
{
    gpu_info_clear(&answer->info);
    g_free(answer);
}

static void shared_clear(void *item)
{
    Shared *shared = item;
    g_async_queue_unref(shared->answers);
    close(shared->bell);
    for (int i = 0; i < MAX_GPUS; i++)
        g_free(shared->poller[i].uuid);
}

static void put_question(void *item, void *unused)
{
    g_autofree GpuQuery *question = item;
    Shared *shared = question->shared;
    int card = question->card;
    GpuResult *answer = g_new(GpuResult, 1);
    *answer = (GpuResult){card, clock_uptime()};
    int64_t called_at = g_get_monotonic_time();
    shared->poller[card].called_at = called_at;
    answer->info = gpu_info_read(shared->poller[card].uuid, shared->poller[card].index);
    shared->poller[card].called_at = 0;
    if (g_get_monotonic_time() - called_at > HUNG_AFTER)
        answer->info.sample = GPU_SAMPLE_UNKNOWN;
    g_async_queue_push(shared->answers, answer);
    eventfd_write(shared->bell, 1);
    g_atomic_rc_box_release_full(shared, shared_clear);
}

static void on_bell(uv_poll_t *poll, int status, int events)
{
    eventfd_read(((GpuPoller *)poll->data)->shared->bell, &(eventfd_t){0});
}

GpuPoller *gpu_poller_create(uv_loop_t *loop, const Machine *machine)
{
    Shared *shared = g_atomic_rc_box_new0(Shared);
    shared->answers = g_async_queue_new_full((GDestroyNotify)gpu_result_destroy);
    shared->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    for (int i = 0; i < machine->size.gpus; i++) {
        shared->poller[i].uuid = g_strdup(machine->gpus[i].uuid);
        shared->poller[i].index = machine->gpus[i].index;
    }
    GpuPoller *poller = g_new(GpuPoller, 1);
    *poller = (GpuPoller){shared, g_thread_pool_new(put_question, NULL, 1, FALSE, NULL),
                          .bell.data = poller};
    uv_poll_init(loop, &poller->bell, shared->bell);
    uv_poll_start(&poller->bell, UV_READABLE, on_bell);
    return poller;
}

static void on_closed(uv_handle_t *bell)
{
    GpuPoller *poller = bell->data;
    g_atomic_rc_box_release_full(poller->shared, shared_clear);
    g_free(poller);
}

void gpu_poller_destroy(GpuPoller *poller)
{
    /* NVML's own clean-up at exit should not meet a call that is merely under way. */
    for (GpuResult *answer;
         (poller->open & ~poller->hung) &&
         (answer = g_async_queue_timeout_pop(poller->shared->answers, HUNG_AFTER));
         gpu_result_destroy(answer))
        poller->open &= ~gpu_set_of(answer->card);
    g_thread_pool_free(poller->pool, FALSE, !poller->open);
    uv_close((uv_handle_t *)&poller->bell, on_closed);
}

void gpu_poller_ask(GpuPoller *poller, int card)
{
    if (gpu_poller_is_asked(poller, card))
        return;
    poller->open |= gpu_set_of(card);
    poller->asked[card] = clock_uptime();
    GpuQuery question = {g_atomic_rc_box_acquire(poller->shared), card};
    g_thread_pool_push(poller->pool, g_memdup2(&question, sizeof question), NULL);
}

static void set_hung(GpuPoller *poller, GpuSet hung)
{
    if (hung != poller->hung)
        g_thread_pool_set_max_threads(poller->pool, 1 + gpu_set_count(hung), NULL);
    poller->hung = hung;
}

bool gpu_poller_has_results(const GpuPoller *poller)
{
    return poller->open && g_async_queue_length(poller->shared->answers) > 0;
}

GpuResult *gpu_poller_take_result(GpuPoller *poller, Duration timeout)
{
    GpuResult *answer = timeout ? g_async_queue_timeout_pop(poller->shared->answers, timeout)
                                : g_async_queue_try_pop(poller->shared->answers);
    if (answer) {
        poller->open &= ~gpu_set_of(answer->card);
        set_hung(poller, poller->hung & poller->open);
    }
    return answer;
}

Duration gpu_poller_silence(GpuPoller *poller, int card)
{
    int64_t called_at = poller->shared->poller[card].called_at;
    if (!called_at || g_get_monotonic_time() - called_at < HUNG_AFTER)
        return 0;
    set_hung(poller, poller->hung | gpu_set_of(card));
    return clock_uptime() - poller->asked[card];
}

bool gpu_poller_is_asked(const GpuPoller *poller, int card)
{
    return poller->open & gpu_set_of(card);
}
