#include "store/logins.h"

#include "store/sql.h"

#define F(member, name) NAMED_FIELD(Login, member, name)
static const Field login_fields[] = {
    F(digest, "digest"),
    F(kind, "kind"),
    F(user, "user"),
    F(uid, "uid"),
    F(expires, "expires"),
    F(locks, "locks"),
    {0},
};

void store_add_login(Store *store, const Login *login, int64_t limit, Instant now)
{
    QUERY purge = {"DELETE FROM logins WHERE expires <= ?"};
    QUERY trim = {"DELETE FROM logins WHERE digest IN (SELECT digest FROM logins"
                  " WHERE user = ? AND kind = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)"};
    QUERY add = {"INSERT INTO logins" VALUES, login_fields};
    sql_write(BIND(store, &purge, NUMBER(now)));
    sql_write(BIND(store, &trim, TEXT(login->user), NUMBER(login->kind), NUMBER(limit - 1)));
    sql_write(BIND(store, &add, RECORD(login)));
}

Login *store_find_login(Store *store, const char *digest, Instant now)
{
    QUERY find = {"SELECT COLUMNS FROM logins WHERE digest = ? AND expires > ?", login_fields};
    return sql_read_first(BIND(store, &find, TEXT(digest), NUMBER(now)), sizeof(Login));
}

void store_drop_login(Store *store, const char *digest)
{
    QUERY drop = {"DELETE FROM logins WHERE digest = ?"};
    sql_write(BIND(store, &drop, TEXT(digest)));
}

int64_t store_drop_logins(Store *store, const char *user)
{
    QUERY drop = {"DELETE FROM logins WHERE user = ? AND kind != ?"};
    sql_write(BIND(store, &drop, TEXT(user), NUMBER(LOGIN_METRICS)));
    return sqlite3_changes(store->db);
}

void login_destroy(Login *login)
{
    record_clear(login_fields, login);
    g_free(login);
}
