#include "plugins/socket/tls/diagnosis.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "plugins/socket/tls/keys.hpp"

namespace railyard::socklnd::tls {
namespace {

constexpr const char* peer_has_psk =
    "the peer uses a pre-shared key, and this node certificates; give both the same kind";

std::string explain_verdict(long verdict) {
    switch (verdict) {
        case X509_V_ERR_CERT_HAS_EXPIRED:
            return "the peer's certificate, or its CA's, has expired; renew it, or set this host's clock";
        case X509_V_ERR_CERT_NOT_YET_VALID:
            return "the peer's certificate, or its CA's, is not valid yet; set both hosts' clocks";
        case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
        case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
        case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
        case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
        case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
        case X509_V_ERR_CERT_SIGNATURE_FAILURE:
            return "the peer's certificate is from an unknown CA; add that to `tls_ca_file`, or issue the "
                   "peer one from a CA that is there";
        default:
            return fmt::format(
                "the peer's certificate is not acceptable ({}); issue it another, fit for both "
                "a TLS client and a server",
                X509_verify_cert_error_string(verdict));
    }
}

const char* explain_with_psk(const Symptoms& symptoms, int reason) {
    if (reason == SSL_R_BINDER_DOES_NOT_VERIFY || reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER ||
        reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR) {
        return "the peer has another pre-shared key; copy one `tls_psk_file` to both nodes";
    }
    if (symptoms.is_caller ? symptoms.verdict != X509_V_OK : !symptoms.was_offered_psk)
        return "the peer has no pre-shared key, and may use certificates; give both nodes the same kind";
    return nullptr;
}

const char* explain_with_certificates(const Symptoms& symptoms, int reason) {
    if (symptoms.was_offered_psk) return peer_has_psk;
    switch (reason) {
        case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE: return peer_has_psk;
        case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
        case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
            return "the peer does not know the CA of this node's certificate; add that to the peer's "
                   "`tls_ca_file`, or use a certificate from a CA that is there";
        case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
            return "the peer says that this node's certificate has expired; renew it, or set the peer's "
                   "clock";
        case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
        case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
            return "the peer refuses this node's certificate; the peer's log says why";
        case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
            return "the peer shows no certificate; give it `tls_cert_file` and `tls_key_file`";
        default: return nullptr;
    }
}

}  // namespace

std::string explain(const Symptoms& symptoms) {
    if (symptoms.is_peer_plain) return "the peer does not use TLS; give its net the `tls_` tunables too";
    if (!symptoms.has_psk && symptoms.verdict != X509_V_OK) return explain_verdict(symptoms.verdict);
    const int reason = ERR_GET_REASON(ERR_peek_last_error());
    if (reason == SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC || reason == SSL_R_SSLV3_ALERT_BAD_RECORD_MAC)
        return "bytes were altered on their way; check the rail, and whatever lies on it";
    if (reason == SSL_R_UNSUPPORTED_PROTOCOL || reason == SSL_R_TLSV1_ALERT_PROTOCOL_VERSION)
        return "the peer does not speak TLS 1.3; check that it is a Railyard node";
    const char* known =
        symptoms.has_psk ? explain_with_psk(symptoms, reason) : explain_with_certificates(symptoms, reason);
    return known != nullptr ? known
                            : fmt::format("TLS failed ({}); see the peer's log", take_library_error());
}

}  // namespace railyard::socklnd::tls
