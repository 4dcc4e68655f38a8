/* service.h - the daemon's forecasts, as the event loop sees them: the outlook of the last round,
 * and when to have another. */
#pragma once

#include "daemon/daemon.h"

ForecastService *forecast_service_create(Daemon *daemon, uv_loop_t *loop, const char *store_path);

/* Waits for a round that is under way. */
void forecast_service_destroy(ForecastService *forecast_service);

/* The first takes up a round that has finished, and the second starts one that is due. Each needs
 * every change to have been committed. */
void forecast_service_collect(ForecastService *forecast_service);
void forecast_service_dispatch(ForecastService *forecast_service);

/* For what the store does not show: a new policy, or a new past. */
void forecast_service_invalidate(ForecastService *forecast_service, bool has_new_history);

/* For a question about waiting jobs. NULL if it should be answered at once: the outlook is up to
 * date, or the queue is so long that a new one would be slow. */
ForecastRequest *forecast_service_ask_queue(ForecastService *forecast_service);

/* Takes over the jobs, which engine_dry_run has filled in. */
ForecastRequest *forecast_service_ask_candidates(ForecastService *forecast_service,
                                                 GPtrArray *candidates);

/* Of the job's first task. False if no round has seen it wait, or if events have overtaken that. */
bool forecast_service_start_range(const ForecastService *forecast_service, const Job *job,
                                  const QueueStatus *status, StartRange *start_range);

/* The same QueueStatus, with its likely starts. */
QueueStatus forecast_service_add_starts(const ForecastService *forecast_service, const Job *job,
                                        const QueueStatus *status, Instant now);

/* For a job without a StartRange: from the time that those ahead of it ask for, and what part of
 * that is usual for their users. */
StartRange forecast_service_first_guess(const ForecastService *forecast_service, const Job *job,
                                        const Explanation *explanation);
