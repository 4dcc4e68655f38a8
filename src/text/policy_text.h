/* policy_text.h - a policy in plain words, for the people who work under it. */
#pragma once

#include "model/decisions.h"
#include "policy/privacy.h"
#include "text/sentence.h"

/* Returns a list of sections, each with a "title", "paragraphs", and a "table" whose first row has
 * the headings. `Backquotes` mark what is typed. It names no address, URL or ordinary user, and
 * nothing that is hidden from `viewer`. `live` is what the engine has in force, or `policy` itself;
 * it gives the prices, and who may not use a partition. */
json_t *policy_text(const Policy *policy, const Policy *live, const Decisions *decisions,
                    const Viewer *viewer, Instant now, Language language);
