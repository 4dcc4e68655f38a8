#include "store/logins.h"

#include "store/sql.h"

#define F(member, name) NAMED_FIELD(Login, member, name)
const Field login_fields[] = {F(digest, "digest"),
                              F(kind, "kind"),
                              F(user, "user"),
                              F(uid, "uid"),
                              F(expires, "expires"),
                              F(locks, "locks"),
                              {0}};

void store_add_login(Store *store, const Login *login, int64_t most, Instant now)
{
    sql_write(store, sql_with_number(store, PURGE_LOGINS, now));
    sqlite3_bind_int64(sql_with_text(store, TRIM_LOGINS, login->user, login->kind), 3, most - 1);
    sql_write(store, store->prepared[TRIM_LOGINS]);
    sql_write_record(store, ADD_LOGIN, 1, login);
}

Login *store_find_login(Store *store, const char *digest, Instant now)
{
    sql_with_text(store, FIND_LOGIN, digest, now);
    return sql_read_first(store, FIND_LOGIN, sizeof(Login));
}

void store_drop_login(Store *store, const char *digest)
{
    sql_write(store, sql_with_text(store, DROP_LOGIN, digest, 0));
}

int64_t store_drop_logins(Store *store, const char *user)
{
    sql_write(store, sql_with_text(store, DROP_LOGINS, user, LOGIN_METRICS));
    return sqlite3_changes(store->db);
}

void login_destroy(Login *login)
{
    record_clear(login_fields, login);
    g_free(login);
}
