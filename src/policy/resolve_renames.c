/* resolve_renames.c - the former names of accounts, QoS and partitions.
 *
 * A former name belongs to one thing, and nothing else has that name. That makes a rename mean the
 * same however often it is applied. */
#include "base/foreach.h"
#include "policy/reader.h"

static void add_former_name(Reader *reader, NameTable *table, NameKind kind, char **item,
                            char *name)
{
    const char *word = name_kind_words[kind];
    char *const *claimant = g_hash_table_lookup(table->by_former_name, name);
    if (kind == NAME_ACCOUNT && g_str_equal(name, ROOT))
        reader_error(reader, name,
                     "'root' is the account above all others; remove it from 'formerly'");
    else if (g_str_equal(*item, name))
        reader_error(reader, name, "'%s' is its present name; remove it from 'formerly'", name);
    else if (name_table_find(table, name))
        reader_error(reader, name,
                     "%s '%s' still exists; remove that %s, or remove this 'formerly' if the "
                     "rename is already in force; to swap names, go through a third name",
                     word, name, word);
    else if (claimant && claimant != item)
        reader_error(reader, name, "%s '%s' is already formerly '%s'; keep it on one of them", word,
                     *claimant, name);
    else
        g_hash_table_insert(table->by_former_name, name, item);
}

static void index_former_names(Reader *reader, NameTable *table, NameKind kind, size_t offset)
{
    table->by_former_name = reader_new_index(reader);
    FOR_EACH(char *, item, table->all)
        FOR_EACH(char, name, G_STRUCT_MEMBER(GPtrArray *, item, offset))
            add_former_name(reader, table, kind, item, name);
}

void resolve_renames(Reader *reader, Policy *policy)
{
    index_former_names(reader, &policy->accounts, NAME_ACCOUNT, offsetof(Account, former_names));
    index_former_names(reader, &policy->qos, NAME_QOS, offsetof(Qos, former_names));
    index_former_names(reader, &policy->partitions, NAME_PARTITION,
                       offsetof(Partition, former_names));
}
