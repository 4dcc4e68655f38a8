/* group_first.h - the default algorithm: a factor that falls along a walk of the tree of accounts.
 *
 * At each level, whoever has used least of their share goes first. Use includes the next hours of
 * each running job, so that one group does not take every slot that comes free at once.
 *
 * Among its siblings, an association scores 2^(-use/share), which is 0.5 for exactly its share. At
 * the top that score is the factor. Each account then owns a range around its own factor, which
 * does not reach a sibling's range, and the scores of its members are scaled into that range. So
 * comparing two factors gives the same answer as walking the tree.
 *
 * Over weeks of contention, balance.h corrects what decayed use leaves unfair. */
#pragma once

#include "fairshare/shares.h"

/* Returns the factor at `shares->now`. It sorts the siblings of each account on the way up. */
double group_first_factor(const Shares *shares, Association *association);
