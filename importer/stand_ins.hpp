// Lets a configuration with host names be checked with no name server: each name gets a made-up address.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "conf/host_names.hpp"

namespace railyard::importer {

class StandIns {
public:
    /// It must not outlive this object.
    [[nodiscard]] conf::NameLookup lookup();
    /// `text` with the names back in their NIDs.
    [[nodiscard]] std::string restore(std::string_view text) const;
    [[nodiscard]] Error restore(Error error) const;

private:
    std::map<std::string, std::string> address_of_;
    std::map<std::string, std::string, std::less<>> name_of_;
};

}  // namespace railyard::importer
