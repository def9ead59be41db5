// Host names in place of the addresses of NIDs, as in oss1@tcp. A name stands for all its addresses.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/address.hpp"

namespace railyard::conf {

/// A host's IP addresses, as text.
using NameLookup = std::function<Result<std::vector<std::string>>(const std::string& host)>;

class HostNames {
public:
    /// With no `lookup`, every name is an error.
    HostNames(NetTypes types, NameLookup lookup) : types_{types}, lookup_{std::move(lookup)} {}

    /// One NID for each address of its host, or else the text as it is, for its parser to judge.
    [[nodiscard]] Result<std::vector<std::string>> spell_nid(std::string_view text) const;
    /// The same for each of several NIDs or ranges, with blanks between them.
    [[nodiscard]] Result<std::string> spell_list(std::string_view text) const;
    /// `[PID-]NID[,NID...]`
    [[nodiscard]] Result<Address> parse_address(std::string_view text) const;

private:
    [[nodiscard]] Result<std::string> spell_all(std::string_view text, std::string_view marks) const;

    NetTypes types_;
    NameLookup lookup_;
};

}  // namespace railyard::conf
