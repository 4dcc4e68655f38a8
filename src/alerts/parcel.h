/* parcel.h - one attempt to send one letter, through libcurl. It blocks, and shares nothing. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
    PARCEL_SENT,
    PARCEL_UNHEARD,  /* the server is the trouble, so no other would get through either */
    PARCEL_DEFERRED, /* this one may be taken later */
    PARCEL_REFUSED,  /* and this one never */
} ParcelFate;

typedef struct {
    char *url, *letter;
    char *sender, *address;  /* both NULL for a webhook */
    atomic_bool is_recalled; /* another thread may set it, to end the attempt within a second */

    ParcelFate fate;
    char *fault;
} Parcel;

void parcel_send(Parcel *parcel);
void parcel_destroy(Parcel *parcel);
