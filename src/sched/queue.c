#include "sched/queue.h"

#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "admission/shape.h"
#include "base/foreach.h"

#include <string.h>

static int64_t throttled_array(const Job *job)
{
    return job->array.throttle ? job->array.id : 0;
}

static guint hash_kind(const void *key)
{
    const Job *job = key;
    const Shape *shape = &job->shape;
    const int64_t values[] = {shape->nodes,        shape->each.cpus,  shape->each.memory,
                              shape->each.gpus,    shape->time_limit, job->spec.nice,
                              throttled_array(job)};
    guint64 hash = g_str_hash(job->user);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        hash = hash * 1000003 + values[i];
    return hash ^ (hash >> 32);
}

static bool same_shape(const Shape *a, const Shape *b)
{
    return a->nodes == b->nodes && memcmp(&a->each, &b->each, sizeof a->each) == 0 &&
           a->time_limit == b->time_limit && a->exclusive == b->exclusive &&
           g_strcmp0(a->gpu_type, b->gpu_type) == 0 && g_strcmp0(a->only_node, b->only_node) == 0;
}

static gboolean same_kind(const void *first, const void *second)
{
    const Job *a = first;
    const Job *b = second;
    return a->spec.nice == b->spec.nice && throttled_array(a) == throttled_array(b) &&
           a->array.throttle == b->array.throttle && same_shape(&a->shape, &b->shape) &&
           g_str_equal(a->user, b->user) && g_str_equal(a->spec.account, b->spec.account) &&
           g_str_equal(a->spec.qos, b->spec.qos) &&
           g_str_equal(a->spec.partition, b->spec.partition) &&
           g_strcmp0(a->spec.reservation, b->spec.reservation) == 0;
}

static void bucket_destroy(void *item)
{
    Bucket *bucket = item;
    record_clear(job_fields, &bucket->prototype);
    g_tree_unref(bucket->jobs);
    g_clear_error(&bucket->refusal);
    g_free(bucket);
}

static void check_admission(const Queue *queue, Bucket *bucket, const Job *job, Instant now)
{
    g_clear_error(&bucket->refusal);
    if (!admit_again(queue->policy, queue->decisions, job, now, &bucket->refusal))
        return;
    bucket->quota_cost = quota_cost(queue->policy, &bucket->owner->quota, job);
    bucket->is_over_limits = !job_is_within_limits(queue->policy, job);
}

static Bucket *bucket_create(Queue *queue, const Job *job, Instant now)
{
    Bucket *bucket =
        NEW(Bucket,
            .prototype = {.user = g_strdup(job->user),
                          .spec.account = g_strdup(job->spec.account),
                          .spec.qos = g_strdup(job->spec.qos),
                          .spec.partition = g_strdup(job->spec.partition),
                          .spec.reservation = g_strdup(job->spec.reservation),
                          .shape = job->shape,
                          .spec.nice = job->spec.nice,
                          .array = {.id = throttled_array(job), .throttle = job->array.throttle}},
            .jobs = g_tree_new((GCompareFunc)job_compare_age),
            .association = shares_association(queue->shares, job->spec.account, job->user),
            .owner = queue_of_user(queue, job->user),
            .partition = name_table_find(&queue->policy->partitions, job->spec.partition),
            .limits = queue_limits_of(queue, job));
    const NameTable *qos_table = &queue->policy->qos;
    guint qos = 0;
    if (g_ptr_array_find(qos_table->all, name_table_find(qos_table, job->spec.qos), &qos))
        bucket->qos_queue = &bucket->owner->by_qos[qos];
    bucket->prototype.shape.gpu_type = g_strdup(job->shape.gpu_type);
    bucket->prototype.shape.only_node = g_strdup(job->shape.only_node);
    check_admission(queue, bucket, job, now);
    g_hash_table_add(queue->by_kind, bucket);
    bucket->index = queue->buckets->len;
    g_ptr_array_add(queue->buckets, bucket);
    return bucket;
}

static void limit_state_destroy(void *item)
{
    LimitState *state = item;
    timeline_clear(&state->base);
    timeline_clear(&state->timeline);
    g_free((char *)state->limit.user);
    g_free(state);
}

Queue *queue_create(const Policy *policy, const Decisions *decisions, Shares *shares)
{
    return NEW(Queue, .policy = policy, .decisions = decisions, .shares = shares,
               .limits =
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, limit_state_destroy),
               .limit_lists = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                    (GDestroyNotify)g_ptr_array_unref),
               .by_kind = g_hash_table_new_full(hash_kind, same_kind, bucket_destroy, NULL),
               .buckets = g_ptr_array_new(),
               .owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
               .waiting_owners = g_hash_table_new(NULL, NULL));
}

void queue_destroy(Queue *queue)
{
    FOR_EACH_VALUE(UserQueue, owner, queue->owners) {
        g_tree_unref(owner->eligible);
        g_clear_pointer(&owner->promise, g_rc_box_release);
    }
    g_hash_table_unref(queue->waiting_owners);
    g_hash_table_unref(queue->owners);
    g_ptr_array_unref(queue->buckets);
    g_hash_table_unref(queue->by_kind);
    g_hash_table_unref(queue->limit_lists);
    g_hash_table_unref(queue->limits);
    g_free(queue);
}

Bucket *queue_bucket(const Queue *queue, const Job *job)
{
    return g_hash_table_lookup(queue->by_kind, job);
}

UserQueue *queue_of_user(Queue *queue, const char *user)
{
    UserQueue *owner = g_hash_table_lookup(queue->owners, user);
    if (owner)
        return owner;
    owner = g_malloc0(sizeof(UserQueue) + queue->policy->qos.all->len * sizeof(QosQueue));
    owner->eligible = g_tree_new((GCompareFunc)job_compare_age);
    owner->quota.limit = quota_limit(queue->policy, queue->decisions, user);
    g_hash_table_insert(queue->owners, g_strdup(user), owner);
    return owner;
}

static LimitState *limit_state_of(Queue *queue, const Limit *limit)
{
    g_autofree char *key =
        g_strjoin("\n", limit_scopes[limit->scope].key, limit->subject, limit->user, NULL);
    LimitState *state = g_hash_table_lookup(queue->limits, key);
    if (state)
        return state;
    state = g_new0(LimitState, 1);
    state->limit = *limit;
    state->limit.user = g_strdup(limit->user);
    ResourceVector size = {0};
    memcpy(size.of, limit->amounts, RESOURCE_COUNT * sizeof *limit->amounts);
    timeline_reset(&state->base, ALWAYS, &size);
    g_hash_table_insert(queue->limits, g_steal_pointer(&key), state);
    return state;
}

const GPtrArray *queue_limits_of(Queue *queue, const Job *job)
{
    g_autofree char *key = g_strjoin("\n", job->user, job->spec.account, job->spec.qos, NULL);
    GPtrArray *states = g_hash_table_lookup(queue->limit_lists, key);
    if (states)
        return states;
    states = g_ptr_array_new();
    g_autoptr(GArray) limits =
        policy_limits_of(queue->policy, job->user, job->spec.account, job->spec.qos);
    FOR_EACH_ELEMENT(const Limit, limit, limits)
        g_ptr_array_add(states, limit_state_of(queue, limit));
    g_hash_table_insert(queue->limit_lists, g_steal_pointer(&key), states);
    return states;
}

/* A job with a positive nice is meant to wait for others, so it earns no promise. */
static bool may_earn_promise(const Bucket *bucket)
{
    return bucket->prototype.spec.nice <= 0;
}

static void set_eligible(Queue *queue, const Bucket *bucket, Job *job, bool is_eligible)
{
    for (Association *at = bucket->association; at; at = at->parent)
        at->waiting_jobs += is_eligible ? 1 : -1;
    if (!may_earn_promise(bucket))
        return;
    UserQueue *owner = bucket->owner;
    if (is_eligible)
        g_tree_insert(owner->eligible, job, job);
    else
        g_tree_remove(owner->eligible, job);
    if (g_tree_nnodes(owner->eligible) > 0)
        g_hash_table_add(queue->waiting_owners, owner);
    else
        g_hash_table_remove(queue->waiting_owners, owner);
}

void queue_add(Queue *queue, Job *job, Instant now)
{
    Bucket *bucket = queue_bucket(queue, job);
    if (!bucket)
        bucket = bucket_create(queue, job, now);
    g_tree_insert(bucket->jobs, job, job);
    bucket->first = g_tree_node_value(g_tree_node_first(bucket->jobs));
    if (!may_earn_promise(bucket))
        job->oldest_since = job->promised_start = 0;
    if (bucket->refusal)
        return;

    UserQueue *owner = bucket->owner;
    set_eligible(queue, bucket, job, true);
    if (job->oldest_since && !(owner->oldest && owner->oldest->promised_start)) {
        owner->oldest = job;
        owner->bucket_of_oldest = bucket;
    }
}

static void end_promise(UserQueue *owner, const Job *job)
{
    if (owner->oldest != job)
        return;
    owner->oldest = NULL;
    g_clear_pointer(&owner->promise, g_rc_box_release);
}

void queue_reset_promise(UserQueue *owner, Job *job)
{
    end_promise(owner, job);
    job->oldest_since = job->promised_start = 0;
}

void queue_admit_again(Queue *queue, Instant now)
{
    FOR_EACH(Bucket, bucket, queue->buckets) {
        GTreeNode *at = g_tree_node_first(bucket->jobs);
        bool was_refused = bucket->refusal;
        check_admission(queue, bucket, g_tree_node_value(at), now);
        for (; at && was_refused != (bucket->refusal != NULL); at = g_tree_node_next(at)) {
            Job *job = g_tree_node_value(at);
            queue_reset_promise(bucket->owner, job);
            set_eligible(queue, bucket, job, !bucket->refusal);
        }
    }
}

void queue_remove(Queue *queue, const Job *job)
{
    Bucket *bucket = queue_bucket(queue, job);
    if (!bucket->refusal)
        set_eligible(queue, bucket, (Job *)job, false);
    end_promise(bucket->owner, job);
    g_tree_remove(bucket->jobs, job);
    if (g_tree_nnodes(bucket->jobs) > 0) {
        bucket->first = g_tree_node_value(g_tree_node_first(bucket->jobs));
        return;
    }
    ((Bucket *)queue->buckets->pdata[queue->buckets->len - 1])->index = bucket->index;
    g_ptr_array_remove_index_fast(queue->buckets, bucket->index);
    g_hash_table_remove(queue->by_kind, job);
}

bool bucket_may_use(const Bucket *bucket, const Node *node)
{
    return g_ptr_array_find(bucket->partition->nodes, node, NULL) &&
           shape_fits_node(&bucket->prototype.shape, bucket->partition, node);
}
