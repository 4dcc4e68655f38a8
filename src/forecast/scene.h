/* scene.h - a queue as an onlooker sees it, who knows its jobs but not its policy. From that come
 * the traits of each job that arrives. Times are seconds. */
#pragma once

#include "forecast/crowd.h"
#include "forecast/learner.h"

typedef struct {
    Size size;
    double limit, submit;
    uint32_t user, partition, qos; /* any numbers that tell them apart */
} Arrival;

/* What simulations under EASY expect of a wait. */
typedef struct {
    double by_limits, by_past_runs;
} Expectation;

typedef struct Scene Scene;

/* `machine` is 0 where it is not known. */
Scene *scene_create(Size machine);
void scene_destroy(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_destroy)

/* Describes a job, and then queues it. The member lasts until it is withdrawn or ends. */
Member *scene_submit(Scene *scene, const Arrival *arrival, Question *question,
                     Expectation *expectation);
void scene_withdraw(Scene *scene, Member *member);
void scene_start(Scene *scene, Member *member, double now);
void scene_end(Scene *scene, Member *member, double now);
