/* space.h - the store's space on its disk.
 *
 * The store and its log are each kept longer than their contents. That reserve is never returned
 * to the filesystem, so a program that fills the disk cannot take it, and the store can still be
 * written. Whatever adds much to the store must ask store_has_space first. */
#pragma once

#include "store/store.h"

/* Forecasts are kept for so many of the latest job ids. */
enum { JOBS_WITH_FORECASTS = 50000 };

/* Sizes are in bytes, and `size` is 0 if it is unknown. Without a free inode, nothing is free. */
typedef struct {
    int64_t size, free;
    bool is_remote;
} DiskSpace;

DiskSpace store_disk_space(const Store *store);

/* Whether the disk can take so many more bytes, and still leave a margin. With 0, false means that
 * the disk counts as full. */
bool store_has_space(const Store *store, int64_t bytes);

/* Fails unless store_has_space, with an error that a user can act on. */
bool store_check_space(const Store *store, int64_t bytes, GError **error);

/* Returns why the last commit failed, or NULL if something has been written since. */
const char *store_write_fault(const Store *store);

/* Frees space for the log if the disk is full. It is called before the store is opened. */
void reserve_release_for_start(const char *path);

/* Creates the reserve. It is called once the store is known to be sound. */
void reserve_set_up(Store *store);

/* Grows the reserve back to its size, as far as the disk allows. */
void store_refill_reserve(Store *store);

/* Returns some unused pages to the filesystem, and is true if more are left. There must be no open
 * transaction. */
bool store_shrink(Store *store);

/* Deletes some of the forecasts that nothing reads any more. */
void store_purge_forecasts(Store *store);

/* Counts the bytes of a job's texts and payload. */
int64_t store_job_bytes(const Job *job, const Payload *payload);

/* Whether a user's jobs have over `limit` such bytes. One counts until its payload is purged. */
bool store_user_exceeds(Store *store, uid_t uid, int64_t limit);

/* Returns an empty store that needs no disk, and is lost when it is closed. */
Store *store_open_in_memory(GError **error);
