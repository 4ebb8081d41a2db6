#include "stream/relay/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>

static const char *tls_reason(void)
{
    unsigned long code = ERR_peek_error();

    ERR_clear_error();
    return ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
                                  : ERR_reason_error_string(code) ?: "unknown error";
}

static struct error *load_credentials(SSL_CTX *context, const char *folder)
{
    AUTO_FREE char *authority = format_string("%s/ca.pem", folder);
    AUTO_FREE char *certificate = format_string("%s/cert.pem", folder);
    AUTO_FREE char *key = format_string("%s/key.pem", folder);
    const char *failed = NULL;

    /* With no passphrase given, OpenSSL would ask for one at a terminal that a daemon lacks. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (!SSL_CTX_load_verify_file(context, authority))
        failed = authority;
    else if (!SSL_CTX_use_certificate_chain_file(context, certificate))
        failed = certificate;
    else if (!SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) ||
             !SSL_CTX_check_private_key(context))
        failed = key;
    if (!failed)
        return NULL;
    return error_remedy(error_new("Cannot use %s for TLS: %s", failed, tls_reason()),
                        "The folder needs three PEM files: the authority in ca.pem, this machine's "
                        "certificate in cert.pem, and its key, with no passphrase, in key.pem.");
}

struct error *tls_context_open(const char *folder, SSL_CTX **context)
{
    /* A sender's thread may still be at work when its process exits. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);

    SSL_CTX *made = SSL_CTX_new(TLS_method());

    if (!made)
        return error_new("Cannot set up TLS: %s", tls_reason());
    SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION);
    SSL_CTX_set_verify(made, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_mode(made, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    /* Frames say where they end, so a stream that was cut short needs no detecting here. */
    SSL_CTX_set_options(made, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_num_tickets(made, 0);

    struct error *error = load_credentials(made, folder);

    if (error)
        SSL_CTX_free(made);
    else
        *context = made;
    return error;
}

struct link link_open(int socket)
{
    /* The kernel's probes find, within two minutes, a peer that vanished from an idle link. */
    static const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60}, {IPPROTO_TCP, TCP_KEEPINTVL, 10},
        {IPPROTO_TCP, TCP_KEEPCNT, 6},
    };

    for (size_t i = 0; i < COUNT_OF(options); i++)
        setsockopt(socket, options[i].level, options[i].name, &options[i].value, sizeof(int));
    return (struct link){.socket = socket};
}

void link_start_tls(struct link *link, SSL_CTX *context, const char *host)
{
    link->tls = SSL_new(context);
    /* These fail only for want of memory, and going on would mean going on unprotected. */
    if (!link->tls || !SSL_set_fd(link->tls, link->socket) ||
        (host && !SSL_set1_host(link->tls, host)))
        abort();
    if (host)
        SSL_set_connect_state(link->tls);
    else
        SSL_set_accept_state(link->tls);
}

void link_close(struct link *link)
{
    SSL_free(TAKE(link->tls));
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}

static struct error *closed(void)
{
    struct error *error = error_new("The peer closed the connection");

    error->number = ECONNRESET;
    return error;
}

static struct error *tls_outcome(struct link *link, int status)
{
    int number = errno, kind = SSL_get_error(link->tls, status);
    long verdict = SSL_get_verify_result(link->tls);

    link->needs_write = kind == SSL_ERROR_WANT_WRITE;
    if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return NULL;
    if (kind != SSL_ERROR_SSL) {
        ERR_clear_error();
        return kind == SSL_ERROR_SYSCALL && number ? error_system(number, "The link failed")
                                                   : closed();
    }

    const char *reason = tls_reason();
    struct error *error = verdict == X509_V_OK
                              ? error_new("TLS failed: %s", reason)
                              : error_new("The peer's certificate is not valid: %s",
                                          X509_verify_cert_error_string(verdict));

    error = error_remedy(error, "Check that both sides use TLS, that each one's ca.pem signed the "
                                "other's cert.pem, and that the relay's names the URL's host.");
    return error_code(error, LINK_REJECTED);
}

static struct error *plain_outcome(ssize_t result, size_t *done)
{
    *done = MAX(result, 0);
    if (result > 0 || (result < 0 && (errno == EAGAIN || errno == EINTR)))
        return NULL;
    return result ? error_system(errno, "The link failed") : closed();
}

struct error *link_read(struct link *link, void *bytes, size_t size, size_t *done)
{
    *done = 0;
    if (link->tls)
        return tls_outcome(link, SSL_read_ex(link->tls, bytes, size, done));
    link->needs_write = false;
    return plain_outcome(recv(link->socket, bytes, size, 0), done);
}

struct error *link_write(struct link *link, const void *bytes, size_t size, size_t *done)
{
    *done = 0;
    if (link->tls)
        return tls_outcome(link, SSL_write_ex(link->tls, bytes, size, done));
    TRY(plain_outcome(send(link->socket, bytes, size, MSG_NOSIGNAL), done));
    link->needs_write = !*done;
    return NULL;
}

struct error *link_write_file(struct link *link, int file, off_t offset, size_t size, size_t *done)
{
    if (link->tls) {
        char record[SSL3_RT_MAX_PLAIN_LENGTH];
        ssize_t got = pread(file, record, MIN(size, sizeof record), offset);

        if (got <= 0)
            return error_system(got ? errno : ENODATA, "Cannot read the spool");
        return link_write(link, record, got, done);
    }
    TRY(plain_outcome(sendfile(link->socket, file, &offset, size), done));
    link->needs_write = !*done;
    return NULL;
}
