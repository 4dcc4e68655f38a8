#include "protocol/web.h"

#include <string.h>

#define F(member) FIELD(WebSetup, member)
const Field web_setup_fields[] = {
    F(socket_path), F(listen), F(url), F(certificate), F(key), F(is_behind_tls_proxy), {0},
};

const Field web_address_fields[] = {FIELD(WebAddress, url), {0}};

const Field credentials_fields[] = {FIELD(Credentials, user),
                                    FIELD(Credentials, password),
                                    FIELD(Credentials, address),
                                    FIELD(Credentials, service),
                                    {0}};

const Field user_query_fields[] = {FIELD(UserQuery, kind),
                                   FIELD(UserQuery, user),
                                   FIELD(UserQuery, uid),
                                   FIELD(UserQuery, service),
                                   {0}};

const Field user_status_fields[] = {FIELD(UserStatus, state), FIELD(UserStatus, locks),
                                    FIELD(UserStatus, user),  FIELD(UserStatus, uid),
                                    FIELD(UserStatus, gid),   {0}};

const Field token_auth_fields[] = {
    FIELD(TokenAuth, token), FIELD(TokenAuth, is_for_metrics), FIELD(TokenAuth, kind), {0}};

void credentials_clear(Credentials *credentials)
{
    if (credentials->password)
        explicit_bzero(credentials->password, strlen(credentials->password));
    record_clear(credentials_fields, credentials);
}
