/* On random sites, each account and member gets what their shares, demand and caps allow. Each seed
 * is one site; FATIA_TEST_SEEDS asks for more of them, and prints how far off they are. */
#include "world.h"

#include <stdlib.h>

enum { DEFAULT_SEEDS = 5, MAX_PARTIES = 700 };
#define WARM_UP (20 * DAY)
#define MEASURED (365 * DAY)
#define MAX_POINTS_OFF 5

typedef enum {
    QUEUE_DEEP,    /* more jobs wait than could ever start at once */
    QUEUE_SHALLOW, /* one job waits, and the next comes when it starts */
    QUEUE_LIGHT,   /* a job comes now and then, whatever became of the last */
} Workload;

/* An account or a member. Amounts are GPUs, averaged over the measured time. */
typedef struct {
    char name[16];
    int parent, shares;
    bool is_user;
    Workload workload;
    int gpus, waiting;
    Duration limit, interval, longest_gap;
    Instant next_arrival, last_start;
    double demand, entitled, used;
} Party;

typedef struct {
    GRand *rng;
    int gpus, cap, largest_job;
    Party parties[MAX_PARTIES]; /* the first is root, and each comes after its parent */
    int count;
} Site;

#define FOR_EACH_PARTY(party, site)                                                                \
    for (Party * (party) = (site)->parties + 1; (party) < (site)->parties + (site)->count;         \
         (party)++)

static int roll(Site *site, int least, int most)
{
    return g_rand_int_range(site->rng, least, most + 1);
}

static int add_party(Site *site, int parent, bool is_user, int shares)
{
    Party *party = &site->parties[site->count];
    *party = (Party){.parent = parent, .shares = shares, .is_user = is_user};
    g_snprintf(party->name, sizeof party->name, "%c%d", is_user ? 'u' : 'a', site->count);
    return site->count++;
}

static Party *party_of(Site *site, const Job *job)
{
    return &site->parties[strtol(job->user + 1, NULL, 10)];
}

static void add_members(Site *site, int account)
{
    static const int sizes[] = {1, 1, 2, 3, 5, 10, 20, 40};
    static const int hours[] = {1, 4, 12, 24, 48, 96, 168};
    bool are_alike = roll(site, 0, 1);
    bool have_equal_shares = roll(site, 0, 2);
    Party model = {0};
    for (int left = sizes[roll(site, 0, 7)]; left > 0; left--) {
        if (!model.gpus || !are_alike) {
            model.gpus = roll(site, 1, MIN(site->cap, site->largest_job));
            model.limit = hours[roll(site, 0, 6)] * HOUR;
        }
        Party *user = &site->parties[add_party(site, account, true,
                                               have_equal_shares ? 1 : roll(site, 1, 4))];
        user->gpus = model.gpus;
        user->limit = model.limit;
        user->workload = roll(site, 0, 4) ? roll(site, QUEUE_DEEP, QUEUE_SHALLOW) : QUEUE_LIGHT;
        int slots = site->cap / user->gpus;
        user->demand = slots * user->gpus;
        if (user->workload == QUEUE_LIGHT) {
            user->interval = MAX(user->limit * roll(site, 4, 20), DAY);
            user->demand = 0.9 * user->gpus * (double)user->limit / (double)user->interval;
        }
    }
}

static char *make_site(Site *site, bool has_large_jobs)
{
    site->gpus = (int[]){6, 8, 12, 16}[roll(site, 0, 3)];
    site->cap = (int[]){2, 4, site->gpus}[roll(site, 0, 2)];
    site->largest_job = site->gpus / (has_large_jobs ? 2 : 3) + has_large_jobs;
    add_party(site, -1, false, 1);
    for (int groups = roll(site, 2, 5); groups > 0; groups--) {
        int group = add_party(site, 0, false, roll(site, 0, 1) ? 1 : roll(site, 1, 8));
        int teams = roll(site, 0, 2) ? 0 : roll(site, 2, 3);
        if (teams == 0)
            add_members(site, group);
        while (teams-- > 0)
            add_members(site, add_party(site, group, false, roll(site, 1, 3)));
    }

    GString *text = g_string_new(NULL);
    g_autoptr(GString) users = g_string_new("users:\n");
    g_string_printf(text,
                    "nodes: {gpu1: {cpus: 192, memory: 512G, gpus: %d}}\n"
                    "qos: {normal: {per_user: {gpus: %d}}}\naccounts:\n",
                    site->gpus, site->cap);
    FOR_EACH_PARTY(party, site)
    {
        GString *section = party->is_user ? users : text;
        g_string_append_printf(section, "  %s: {shares: %d", party->name, party->shares);
        if (party->parent)
            g_string_append_printf(section, ", %s: %s", party->is_user ? "account" : "parent",
                                   site->parties[party->parent].name);
        g_string_append(section, "}\n");
    }
    return g_string_free(g_string_append(text, users->str), FALSE);
}

static void submit_one(World *world, Party *user)
{
    assert_non_null(submit(world, user->name, .cpus = user->gpus, .gpus = user->gpus,
                           .limit = user->limit,
                           .runs_for = user->limit / 100 * roll(world->context, 80, 100)));
    if (user->waiting++ == 0)
        user->last_start = world->now;
}

static void submit_jobs(World *world)
{
    Site *site = world->context;
    FOR_EACH_PARTY(user, site)
    {
        int wanted = user->workload == QUEUE_DEEP ? site->cap / MAX(user->gpus, 1) + 1 : 1;
        while (user->is_user && user->workload != QUEUE_LIGHT && user->waiting < wanted)
            submit_one(world, user);
        if (user->interval && user->next_arrival <= world->now) {
            submit_one(world, user);
            user->next_arrival = world->now + user->interval;
        }
    }
}

static void note_starts(World *world)
{
    Site *site = world->context;
    FOR_EACH(const Job, job, world->started) {
        Party *user = party_of(site, job);
        user->waiting--;
        user->longest_gap = MAX(user->longest_gap, world->now - user->last_start);
        user->last_start = world->now;
        if (user->workload == QUEUE_SHALLOW)
            world->due = MIN(world->due, world->now + SECOND);
    }
    FOR_EACH_PARTY(user, site)
    if (user->interval)
        world->due = MIN(world->due, user->next_arrival);
}

static void measure_use(Site *site, const World *world)
{
    Instant from = world->now - MEASURED;
    FOR_EACH(const Job, job, world->jobs) {
        Instant end = job->end_time ? job->end_time : world->now;
        Duration time = job->start_time ? MAX(end - MAX(job->start_time, from), 0) : 0;
        for (int at = (int)(party_of(site, job) - site->parties); at >= 0;
             at = site->parties[at].parent)
            site->parties[at].used += (double)(time * job->shape.each.gpus) / MEASURED;
    }
    for (int at = site->count - 1; at > 0; at--)
        site->parties[site->parties[at].parent].demand += site->parties[at].demand;
}

/* Divides an account's part by shares, and passes on what one does not want to the others. */
static void divide(Site *site, int account)
{
    double low = 0;
    double high = site->gpus;
    for (int step = 0; step < 50; step++) {
        double level = (low + high) / 2;
        double sum = 0;
        FOR_EACH_PARTY(party, site)
        if (party->parent == account)
            sum += party->entitled = fmin(party->demand, level * party->shares);
        *(sum < site->parties[account].entitled ? &low : &high) = level;
    }
}

/* A member waits at most until their share has covered two of the site's largest jobs. */
static void check_waits(const Site *site, const Party *user, Instant now, unsigned seed)
{
    double level = user->workload == QUEUE_LIGHT ? 0 : user->entitled;
    if (user->workload == QUEUE_LIGHT) { /* its share is not its demand */
        level = site->parties[0].used;
        for (const Party *at = user; at->parent >= 0; at = &site->parties[at->parent]) {
            int all = 0;
            for (int i = 1; i < site->count; i++)
                all += site->parties[i].parent == at->parent ? site->parties[i].shares : 0;
            level *= (double)at->shares / all;
        }
    }
    double days = (double)MAX(user->longest_gap, user->waiting ? now - user->last_start : 0) / DAY;
    double most = 30 + 2 * 7 * site->largest_job / level;
    if (days > most)
        fail_msg("seed %u: %s waited %.0f days for a start, over %.0f", seed, user->name, days,
                 most);
}

/* Returns how many points the account or member that is furthest off is from its entitlement. */
static double live_through_a_year(unsigned seed, bool has_large_jobs)
{
    g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
    g_autofree Site *site = g_new0(Site, 1);
    site->rng = rng;
    g_autofree char *policy = make_site(site, has_large_jobs);
    g_autoptr(World) world = world_create(policy);
    world->context = site;
    world->before_pass = submit_jobs;
    world->after_pass = note_starts;
    world_run(world, WARM_UP + MEASURED);

    measure_use(site, world);
    double all = site->parties[0].entitled = site->parties[0].used;
    assert_true(all > 0.9 * fmin(site->gpus - site->largest_job + 1, site->parties[0].demand));
    double worst = 0;
    divide(site, 0);
    FOR_EACH_PARTY(party, site)
    {
        if (party->is_user)
            check_waits(site, party, world->now, seed);
        else
            divide(site, (int)(party - site->parties));
        worst = fmax(worst, 100 * fabs(party->used - party->entitled) / all);
    }
    return worst;
}

/* Returns the fraction of the sites that are too far off. */
static double try_sites(bool has_large_jobs, unsigned usual)
{
    const char *asked = g_getenv("FATIA_TEST_SEEDS");
    unsigned count = asked ? strtoul(asked, NULL, 10) : usual;
    unsigned within_two = 0;
    unsigned too_far = 0;
    double worst = 0;
    for (unsigned seed = 1; seed <= count; seed++) {
        double points = live_through_a_year(seed, has_large_jobs);
        within_two += points <= 2;
        too_far += points > MAX_POINTS_OFF;
        worst = fmax(worst, points);
        if (points > MAX_POINTS_OFF)
            print_message("# seed %u is %.1f points off\n", seed, points);
    }
    print_message("# of %u sites, %u are within 2 points and %u within 5; the worst is %.1f off\n",
                  count, within_two, count - too_far, worst);
    return (double)too_far / count;
}

static void everyone_gets_their_share_within_five_points(void **state)
{
    assert_true(try_sites(false, DEFAULT_SEEDS) == 0);
}

/* Beside a job of over half the machine, only small jobs fit. Their owners may then get more than
 * their share, so this asserts only the waits and the use of the machine. */
static void waits_are_bounded_beside_large_jobs(void **state)
{
    try_sites(true, 1);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everyone_gets_their_share_within_five_points),
        cmocka_unit_test(waits_are_bounded_beside_large_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
