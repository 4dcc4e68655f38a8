/* reservation_list.c - listing the reservations, and the funded hardware that can be reserved. */
#include "daemon/auth/visibility.h"
#include "daemon/handlers/reservation_json.h"
#include "reservations/funding.h"
#include "reservations/rules.h"

bool handle_reservation_list(Context *ctx, GError **error)
{
    json_t *list = json_array();
    FOR_EACH(const Reservation, reservation, ctx->decisions->reservations) {
        bool is_active = reservation_state(reservation, ctx->now) == RESERVATION_ACTIVE;
        if (caller_sees_reservation_details(ctx->daemon, ctx->client, reservation))
            json_array_append_new(list, reservation_details_to_json(ctx, reservation, is_active));
    }
    JSON_SET(ctx->report, {"reservations", list});
    return true;
}

static json_t *funding_to_json(const Policy *policy, const Funding *funding)
{
    Resources size = funding_size(policy, funding);
    return JSON_OF({"node", json_of_text(funding->node)},
                   {"partition", json_of_text(funding->partition)},
                   {"gpus", json_integer(size.gpus)}, {"gpu_type", json_of_text(funding->gpu_type)},
                   {"cpus", json_integer(size.cpus)}, {"by", names_to_json(funding->by)});
}

bool handle_reservation_funding(Context *ctx, GError **error)
{
    json_t *list = json_array();
    FOR_EACH(const Funding, funding, ctx->policy->funding)
        if (viewer_sees_funding(ctx->viewer, funding))
            json_array_append_new(list, funding_to_json(ctx->policy, funding));
    Date start = ctx->today + (ctx->policy->reservations.notice + DAY - 1) / DAY;
    Days earliest = {start, reservation_allowed_ends(ctx->policy, start).first};
    JSON_SET(ctx->report, {"funding", list}, {"earliest_with_notice", days_to_json(earliest)});
    return true;
}
