/* service.h - the daemon's forecasts, as the event loop sees them: the results of the last batch,
 * and when to start another. */
#pragma once

#include "daemon/daemon.h"

ForecastService *forecast_service_create(Daemon *daemon);

/* Cancels a batch that is under way, and waits for it. */
void forecast_service_destroy(ForecastService *service);

/* Writes some of the new forecasts to the store. */
void forecast_service_save(ForecastService *service);

/* Starts a batch if one is due. The batch sees only what has been committed. */
void forecast_service_dispatch(ForecastService *service);

/* Marks the forecasts as stale after a new policy or an import, which no revision shows. */
void forecast_service_invalidate(ForecastService *service, bool has_new_history);

/* Orders a forecast of the queue. Returns NULL if the caller should not wait for one: the last is
 * up to date, or the queue is so long that a new one would be slow. */
ForecastRequest *forecast_service_ask_queue(ForecastService *service);

/* Orders a forecast of jobs that engine_dry_run has filled in. Takes ownership of `candidates`. */
ForecastRequest *forecast_service_ask_candidates(ForecastService *service, GPtrArray *candidates);

/* Releases the client's reference. What has not been worked out for it yet is skipped. */
void forecast_request_abandon(ForecastRequest *request);

/* Finds when the job's first task is expected to start. Returns false if no batch has seen the job
 * wait, or if its forecast is out of date. */
bool forecast_service_start_range(const ForecastService *service, const Job *job,
                                  const QueueStatus *status, StartRange *start_range);

/* Returns a copy of `status` with the likely starts filled in. */
QueueStatus forecast_service_add_starts(const ForecastService *service, const Job *job,
                                        const QueueStatus *status, Instant now);

/* Estimates the start of a job without a forecast, from the time limits of the jobs ahead of it and
 * the fraction of a limit that their users' jobs use. */
StartRange forecast_service_first_guess(const ForecastService *service, const Job *job,
                                        const Explanation *explanation);
