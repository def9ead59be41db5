// Which NIDs a certificate proves.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wire/nid_range.hpp"

struct x509_st;

namespace railyard::socklnd::tls {

/// The NIDs that a certificate is for: its subject's alternative names of the form URI:lnet:NIDS.
class Names {
public:
    Names() = default;
    explicit Names(const x509_st& certificate);

    /// Takes one URI of a certificate. False, with no effect, if it names no NIDs.
    bool add(std::string_view uri);

    [[nodiscard]] bool cover(const Nid& nid) const;
    [[nodiscard]] std::string to_string() const;
    /// Cause and cure, for a NID that they do not cover.
    [[nodiscard]] Error mismatch(const std::string& certificate, const Nid& nid) const;

private:
    std::vector<wire::NidRange> ranges_;
};

}  // namespace railyard::socklnd::tls
