#include "js-api/net/tls.h"

#include <kj/debug.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "ipc/network/sockets.h"
#include "js-api/crypto/openssl.h"

namespace bulkhead::js {
namespace {

using Store = std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)>;

SSL_CTX* clientContext() {
  static SSL_CTX* const kContext = [] {
    crypto::startOpenSsl();
    SSL_CTX* context = SSL_CTX_new(TLS_client_method());
    KJ_ASSERT(context != nullptr);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    // Many servers close without saying so, and HTTP has its own way to tell that a message is whole.
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    // Or a peer could keep one read busy for ever, with records that hold no data.
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
    return context;
  }();
  return kContext;
}

Store parseRoots(const std::string& pem) {
  Store store(X509_STORE_new(), X509_STORE_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                       BIO_free);
  // A damaged certificate must not hide those after it.
  for (size_t left = SIZE_MAX; BIO_ctrl_pending(text.get()) < left;) {
    left = BIO_ctrl_pending(text.get());
    X509* certificate = PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, const_cast<char*>(""));
    if (certificate != nullptr) X509_STORE_add_cert(store.get(), certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
  return store;
}

struct SystemRoots {
  explicit SystemRoots(const ipc::Roots& roots)
      : store(parseRoots(roots.pem)), isEmpty(roots.pem.empty()), problems(roots.problems) {}

  Store store;
  bool isEmpty;
  std::string problems;
};

const SystemRoots& systemRoots(ipc::Sockets& sockets) {
  static const SystemRoots kRoots(sockets.readRoots());
  return kRoots;
}

const char* codeOfVerdict(long verdict) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "ERR_TLS_CERT_ALTNAME_INVALID";
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "CERT_HAS_EXPIRED";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "CERT_NOT_YET_VALID";
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
      return "DEPTH_ZERO_SELF_SIGNED_CERT";
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      return "SELF_SIGNED_CERT_IN_CHAIN";
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
      return "UNABLE_TO_GET_ISSUER_CERT_LOCALLY";
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return "UNABLE_TO_VERIFY_LEAF_SIGNATURE";
    default:
      return "CERT_REJECTED";
  }
}

class Tls final : public Transport {
 public:
  Tls(ipc::Sockets& sockets, const TlsOptions& options) {
    const char* name = options.serverName.c_str();
    X509_VERIFY_PARAM* checks = SSL_get0_param(ssl_.get());
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    // An address is not sent as the server's name. To OpenSSL, an empty name or a leading dot would match others.
    const bool hasName =
        X509_VERIFY_PARAM_set1_ip_asc(checks, name) == 1 ||
        (*name != '\0' && *name != '.' && X509_VERIFY_PARAM_set1_host(checks, name, options.serverName.size()) == 1 &&
         (!options.sendsName || SSL_set_tlsext_host_name(ssl_.get(), name) == 1));
    if (!hasName) obstacle_ = {.code = "ERR_TLS_CERT_ALTNAME_INVALID", .detail = "the server's name is not valid"};
    for (const auto& [command, value] : options.settings) configure(command, value);
    if (!options.verifies) return;
    SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
    if (options.roots) {
      SSL_set1_verify_cert_store(ssl_.get(), parseRoots(*options.roots).get());
    } else {
      trust(systemRoots(sockets));
    }
  }

  void attach(int fd) override {
    Transport::attach(fd);
    // OpenSSL's own socket type makes system calls that the seal forbids.
    BIO* bio = BIO_new_fd(fd, BIO_NOCLOSE);
    SSL_set_bio(ssl_.get(), bio, bio);
  }

  std::expected<int, NetworkError> shakeHands() override {
    if (obstacle_) return std::unexpected(*obstacle_);
    ERR_clear_error();
    const int outcome = SSL_get_error(ssl_.get(), SSL_connect(ssl_.get()));
    if (outcome == SSL_ERROR_NONE) return 0;
    if (outcome == SSL_ERROR_WANT_READ) return UV_READABLE;
    if (outcome == SSL_ERROR_WANT_WRITE) return UV_WRITABLE;
    const long verdict = SSL_get_verify_result(ssl_.get());
    if (verdict == X509_V_OK || SSL_get_verify_mode(ssl_.get()) == SSL_VERIFY_NONE)
      return std::unexpected(errorOf(outcome));
    return std::unexpected(NetworkError{
        codeOfVerdict(verdict),
        std::string("the server's certificate is not trusted: ") + X509_verify_cert_error_string(verdict) + hint_});
  }

  /** The buffer takes a whole record, so nothing stays inside OpenSSL where polling would miss it. */
  Transfer read(MutableBytes buffer) override {
    ERR_clear_error();
    const int count = SSL_read(ssl_.get(), buffer.data(), static_cast<int>(buffer.size()));
    return count <= 0 && SSL_get_error(ssl_.get(), count) == SSL_ERROR_ZERO_RETURN ? 0 : toTransfer(count);
  }

  Transfer write(Bytes bytes) override {
    ERR_clear_error();
    return toTransfer(SSL_write(ssl_.get(), bytes.data(), static_cast<int>(std::min(bytes.size(), kMiB))));
  }

  void endWriting() override {
    SSL_shutdown(ssl_.get());
    Transport::endWriting();
  }

 private:
  void configure(const std::string& command, const std::string& value) {
    const std::unique_ptr<SSL_CONF_CTX, decltype(&SSL_CONF_CTX_free)> config(SSL_CONF_CTX_new(), SSL_CONF_CTX_free);
    SSL_CONF_CTX_set_flags(config.get(), SSL_CONF_FLAG_FILE | SSL_CONF_FLAG_CLIENT);
    SSL_CONF_CTX_set_ssl(config.get(), ssl_.get());
    if (SSL_CONF_cmd(config.get(), command.c_str(), value.c_str()) > 0) return;
    obstacle_ = {.code = "ERR_TLS_INVALID_OPTION", .detail = "TLS cannot use \"" + value + "\" as its " + command};
  }

  void trust(const SystemRoots& roots) {
    SSL_set1_verify_cert_store(ssl_.get(), roots.store.get());
    if (roots.isEmpty) obstacle_ = {.code = "ERR_TLS_NO_TRUSTED_ROOTS", .detail = roots.problems};
    if (!roots.problems.empty()) hint_ = " (" + roots.problems + ")";
  }

  static NetworkError errorOf(int outcome) {
    const char* reason = outcome == SSL_ERROR_SSL ? ERR_reason_error_string(ERR_peek_error()) : nullptr;
    ERR_clear_error();
    if (reason == nullptr) return NetworkError::of({.code = ECONNRESET});
    return {.code = "EPROTO", .detail = std::string("TLS failed: ") + reason, .number = UV_EPROTO};
  }

  Transfer toTransfer(int count) const {
    if (count > 0) return static_cast<size_t>(count);
    const int outcome = SSL_get_error(ssl_.get(), count);
    if (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE) return std::nullopt;
    return std::unexpected(errorOf(outcome));
  }

  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_{SSL_new(clientContext()), SSL_free};
  /** Why no handshake may begin. */
  std::optional<NetworkError> obstacle_;
  /** Follows the reason for which a certificate is not trusted. */
  std::string hint_;
};

}  // namespace

std::unique_ptr<Transport> makeTlsTransport(ipc::Sockets& sockets, const TlsOptions& options) {
  return std::make_unique<Tls>(sockets, options);
}

}  // namespace bulkhead::js
