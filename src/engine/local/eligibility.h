/* eligibility.h - holding a job back until its --begin time and its dependency are met, and while
 * its owner is not a valid user. */
#pragma once

#include "engine/engine.h"

/* Reviews the dirty jobs (see waiters.h). It ends those that are past their deadline, and those
 * that can never start and have asked to be cancelled then. */
void eligibility_update(LocalEngine *local, Instant now);

/* Sets the eligibility of a job that is only being tried, as a review would. */
void eligibility_predict(LocalEngine *local, Job *job, Instant now);

/* Decides aftercorr for the job's tasks whose counterparts are in `ended`. If `ended` is NULL, it
 * uses all the counterparts that have ended. */
void eligibility_pair_tasks(LocalEngine *local, Job *job, const Job *ended);

/* Gives each waiting job the owner_state that `check` returns, which may be the one that it has. */
typedef UserState OwnerCheck(void *context, const Job *job);
void local_review_owners(LocalEngine *local, OwnerCheck *check, void *context);
