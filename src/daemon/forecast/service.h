/* service.h - the daemon's forecasts, as the event loop sees them: the outlook of the last round,
 * and when to have another. */
#pragma once

#include "daemon/daemon.h"

ForecastService *forecast_service_create(Daemon *daemon);

/* Cancels a batch that is under way, and waits for it. */
void forecast_service_destroy(ForecastService *service);

/* Writes some of the new forecasts to the store. */
void forecast_service_save(ForecastService *service);

/* Starts a batch if one is due. The batch sees only what has been committed. */
void forecast_service_dispatch(ForecastService *service);

/* For what the store does not show: a new policy, or a new past. */
void forecast_service_invalidate(ForecastService *service, bool has_new_history);

/* For a question about waiting jobs. NULL if it should be answered at once: the outlook is up to
 * date, or the queue is so long that a new one would be slow. */
ForecastRequest *forecast_service_ask_queue(ForecastService *service);

/* Takes over the jobs, which engine_dry_run has filled in. */
ForecastRequest *forecast_service_ask_candidates(ForecastService *service, GPtrArray *candidates);

/* Of the job's first task. False if no round has seen it wait, or if events have overtaken that. */
bool forecast_service_start_range(const ForecastService *service, const Job *job,
                                  const QueueStatus *status, StartRange *start_range);

/* The same QueueStatus, with its likely starts. */
QueueStatus forecast_service_add_starts(const ForecastService *service, const Job *job,
                                        const QueueStatus *status, Instant now);

/* For a job without a StartRange: from the time that those ahead of it ask for, and what part of
 * that is usual for their users. */
StartRange forecast_service_first_guess(const ForecastService *service, const Job *job,
                                        const Explanation *explanation);
