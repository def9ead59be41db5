// What a node proves itself with, and what it checks its peers against.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "plugins/socket/tls/files.hpp"
#include "plugins/socket/tls/names.hpp"

struct ssl_ctx_st;

namespace railyard::socklnd::tls {

inline constexpr const char* cipher_name = "TLS_AES_256_GCM_SHA384";

class Keys {
public:
    using Psk = std::array<std::uint8_t, 32>;

    /// Throws Failure.
    explicit Keys(const Files& files);
    Keys(const Keys&) = delete;
    Keys& operator=(const Keys&) = delete;
    ~Keys();

    [[nodiscard]] ssl_ctx_st* context() const { return context_.get(); }
    /// Nothing if there are certificates, to which the rest applies.
    [[nodiscard]] const std::optional<Psk>& psk() const { return psk_; }
    [[nodiscard]] const Names& names() const { return names_; }
    /// In UTC.
    [[nodiscard]] const std::string& expiry() const { return expiry_; }
    /// By the clock at the time of loading.
    [[nodiscard]] bool is_current() const { return is_current_; }

private:
    void load_psk(const File& file);
    void load_certificates(const Files& files);

    std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
    std::optional<Psk> psk_;
    Names names_;
    std::string expiry_;
    bool is_current_ = true;
};

/// Reads the text of a `tls_psk_file` in place, so that no copy of the key is left. False if it holds none.
[[nodiscard]] bool decode_psk(std::string_view text, Keys::Psk& psk);

/// OpenSSL's few words on its first error of this thread. It then forgets them all.
[[nodiscard]] std::string take_library_error();

}  // namespace railyard::socklnd::tls
