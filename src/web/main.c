/* fatia-web - the dashboard: one more client of the daemon, which starts it. See protocol/web.h. */
#include "base/error.h"
#include "os/fd.h"
#include "os/file.h"
#include "protocol/message.h"
#include "web/connections.h"
#include "web/server.h"

#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { SWEEP_MILLISECONDS = 1000, STOP_TIMEOUT_SECONDS = 2, MAX_PEM_BYTES = 1 << 20 };

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

/* Listens on "HOST:PORT", where an IPv6 host is in brackets. Returns -1 on failure. */
static int listen_at(const char *address, GError **error)
{
    const char *port = strrchr(address, ':') + 1;
    bool has_brackets = *address == '[';
    g_autofree char *host =
        g_strndup(address + has_brackets, port - address - (has_brackets ? 3 : 1));
    g_autoptr(AddressList) found = NULL;
    int result = getaddrinfo(host, port, &(AddressList){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0) {
        fail(error, ERROR_FAILED, "cannot listen on %s: %s", address, gai_strerror(result));
        return -1;
    }
    auto_fd listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
        return fd_steal(&listener);
    fail_errno(error, "cannot listen on %s", address);
    return -1;
}

/* Returns the URL at which browsers will find the dashboard. */
static char *find_url(int listener, const WebSetup *setup, bool *is_loopback)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    *is_loopback = g_str_has_prefix(host, "127.") || g_str_equal(host, "::1");
    g_autofree char *named = g_strndup(setup->listen, strrchr(setup->listen, ':') - setup->listen);
    bool is_everywhere = g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::");
    return setup->url ? g_strdup(setup->url)
                      : g_strdup_printf("http%s://%s:%s", setup->certificate ? "s" : "",
                                        is_everywhere ? g_get_host_name() : named, port);
}

static bool serve(Service *service, GError **error)
{
    const WebSetup *setup = &service->setup;
    int listener = listen_at(setup->listen, error);
    if (listener < 0)
        return false;
    bool is_loopback = false;
    g_autofree char *url = find_url(listener, setup, &is_loopback);
    service->is_secure = setup->certificate || setup->is_behind_tls_proxy;
    service->takes_passwords = service->is_secure || is_loopback;
    g_autoptr(GString) certificate = NULL;
    g_autoptr(GString) key = NULL;
    if (setup->certificate &&
        (!(certificate = file_read(setup->certificate, MAX_PEM_BYTES, error)) ||
         !(key = file_read(setup->key, MAX_PEM_BYTES, error)))) {
        g_prefix_error(error, "as %s, it ", g_get_user_name());
        return false;
    }
    bool is_shared = is_loopback || setup->is_behind_tls_proxy;
    struct MHD_Daemon *server = server_start(service, listener, is_shared, certificate, key);
    if (!server)
        return fail(error, ERROR_FAILED,
                    key ? "web.certificate and web.key are not a pair in PEM, without a passphrase"
                        : "libmicrohttpd does not start");

    g_autoptr(Message) ready = message_of(MESSAGE_DONE, web_address_fields, &(WebAddress){url});
    message_send(HELPER_FD, ready, NULL);
    while (poll(&(struct pollfd){HELPER_FD, POLLIN}, 1, SWEEP_MILLISECONDS) <= 0)
        connections_sweep();
    alarm(STOP_TIMEOUT_SECONDS); /* a request may be waiting for a long report */
    MHD_stop_daemon(server);
    return true;
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    json_object_seed(0); /* before there are threads */
    Service service = {0};
    g_autoptr(Message) setup = message_receive(HELPER_FD, MAX_REQUEST_BYTES, NULL);
    if (!setup || !message_read(setup, web_setup_fields, &service.setup, NULL)) {
        fputs(WEB_PROGRAM " is started by fatiad, when the policy has a 'web' section\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    if (!serve(&service, &error)) {
        g_autoptr(Message) failure = message_create_error(error);
        message_send(HELPER_FD, failure, NULL);
    }
    record_clear(web_setup_fields, &service.setup);
    return error ? 1 : 0;
}
