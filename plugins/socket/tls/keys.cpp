#include "plugins/socket/tls/keys.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <ctime>

namespace railyard::socklnd::tls {
namespace {

constexpr long largest_chain = 32 * 1024;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

[[noreturn]] void refuse_file(const File& file, std::string_view fault, std::string cure) {
    throw Failure{{Errc::bad_config, fmt::format("{} {} ({})", file.name(), fault, take_library_error()),
                   std::move(cure)}};
}

std::string in_utc(const ASN1_TIME* time) {
    std::tm parts{};
    std::array<char, 32> text{};
    if (ASN1_TIME_to_tm(time, &parts) == 1) std::strftime(text.data(), text.size(), "%FT%TZ", &parts);
    return text.data();
}

Owned<EVP_PKEY> read_private_key(const File& file) {
    const Secret secret{file};
    const Owned<BIO> source{BIO_new_mem_buf(secret.text().data(), static_cast<int>(secret.text().size())),
                            BIO_free_all};
    // OpenSSL would ask for a passphrase on the terminal.
    const auto no_passphrase = [](char*, int, int, void*) { return -1; };
    return {source ? PEM_read_bio_PrivateKey(source.get(), nullptr, no_passphrase, nullptr) : nullptr,
            EVP_PKEY_free};
}

}  // namespace

std::string take_library_error() {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != nullptr ? reason : "no reason given";
}

Keys::Keys(const Files& files) : context_{SSL_CTX_new(TLS_method()), SSL_CTX_free} {
    if (const char* flaw = files.flaw()) {
        throw Failure{{Errc::bad_config, flaw,
                       "set `tls_psk_file` alone, or `tls_cert_file`, `tls_key_file` and `tls_ca_file`"}};
    }
    SSL_CTX* context = context_.get();
    if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
        SSL_CTX_set_ciphersuites(context, cipher_name) != 1) {
        throw Failure{{Errc::system,
                       fmt::format("OpenSSL offers no {}: {}", cipher_name, take_library_error()),
                       "check the system's openssl.cnf"}};
    }
    // Every connection proves itself afresh, and has keys of its own.
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_max_cert_list(context, largest_chain);
    ERR_clear_error();
    if (files.psk.path.empty()) {
        load_certificates(files);
    } else {
        load_psk(files.psk);
    }
}

Keys::~Keys() {
    if (psk_) OPENSSL_cleanse(psk_->data(), psk_->size());
}

bool decode_psk(std::string_view text, Keys::Psk& psk) {
    const std::string_view digits = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    const auto value_of = [](char digit) { return OPENSSL_hexchar2int(static_cast<unsigned char>(digit)); };
    if (digits.size() != 2 * psk.size() ||
        std::ranges::any_of(digits, [&](char digit) { return value_of(digit) < 0; })) {
        return false;
    }
    for (std::size_t at = 0; at < psk.size(); ++at)
        psk[at] = static_cast<std::uint8_t>(value_of(digits[2 * at]) * 16 + value_of(digits[2 * at + 1]));
    return true;
}

void Keys::load_psk(const File& file) {
    if (decode_psk(Secret{file}.text(), psk_.emplace())) return;
    throw Failure{{Errc::bad_config, file.name() + " does not hold a key of 64 hexadecimal digits",
                   "make one with `railyard keygen FILE`"}};
}

void Keys::load_certificates(const Files& files) {
    SSL_CTX* context = context_.get();
    files.authorities.check();
    if (SSL_CTX_load_verify_file(context, files.authorities.path.c_str()) != 1)
        refuse_file(files.authorities, "holds no certificate", "give it those of the CAs, in PEM");
    // An intermediate CA can then be trusted without all else that its root has signed.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);

    files.certificate.check();
    if (SSL_CTX_use_certificate_chain_file(context, files.certificate.path.c_str()) != 1) {
        refuse_file(files.certificate, "holds no usable certificate",
                    "give it the node's, and then those of any intermediate CAs, in PEM");
    }
    const X509* own = SSL_CTX_get0_certificate(context);
    names_ = Names{*own};
    expiry_ = in_utc(X509_get0_notAfter(own));
    is_current_ = X509_cmp_timeframe(nullptr, X509_get0_notBefore(own), X509_get0_notAfter(own)) == 0;

    const Owned<EVP_PKEY> key = read_private_key(files.key);
    if (!key) refuse_file(files.key, "holds no private key", "give it one in PEM, with no passphrase");
    if (X509_check_private_key(own, key.get()) != 1 || SSL_CTX_use_PrivateKey(context, key.get()) != 1)
        refuse_file(files.key, "does not belong to the certificate", "use the key that it was issued for");
}

}  // namespace railyard::socklnd::tls
