/* resolve.h - the checks between keys, and the defaults that depend on other keys.
 *
 * Each runs even after errors, so that one reading reports them all. */
#pragma once

#include "policy/reader.h"

typedef enum { GPUS_MUST_WORK, GPUS_MAY_BE_MISSING } GpuFit;

/* Former names; it comes first, so that other errors can give the present ones. */
void resolve_renames(Reader *reader, Policy *policy);

/* Accounts and users. */
void resolve_people(Reader *reader, Policy *policy);

/* Adds the users of a log that the file does not name, with their accounts. */
void resolve_log_members(Reader *reader, Policy *policy, const GArray *members);

/* Nodes, partitions and funding. */
void resolve_hardware(Reader *reader, Policy *policy, const PolicySource *source);

/* QoS and the site-wide settings; needs the partitions. */
void resolve_settings(Reader *reader, Policy *policy);

/* Fills `node->machine` from the node's keys and, where they are silent, from `detected`, which
 * is NULL for a node elsewhere. With `must_fit`, what the keys claim must have been detected. */
void resolve_node(Reader *reader, Node *node, const Machine *detected, bool must_fit, GpuFit fit);

/* The one item of `named` whose bool at `offset` is set, or the only item. */
const void *resolve_default(Reader *reader, const NameTable *named, size_t offset,
                            const char *kind);
