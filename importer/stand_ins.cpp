#include "importer/stand_ins.hpp"

#include <fmt/core.h>

namespace railyard::importer {
namespace {

/// In the block that RFC 6666 keeps for discarding, so no real NID has it.
constexpr std::string_view stand_in_prefix = "100::ffff:";

}  // namespace

conf::NameLookup StandIns::lookup() {
    return [this](const std::string& host) -> Result<std::vector<std::string>> {
        const std::size_t number = address_of_.size();
        const auto [entry, is_new] = address_of_.try_emplace(
            host, fmt::format("{}{:x}:{:x}", stand_in_prefix, number >> 16U, number & 0xffffU));
        if (is_new) name_of_[entry->second] = host;
        return std::vector{entry->second};
    };
}

std::string StandIns::restore(std::string_view text) const {
    std::string restored;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = text.find(stand_in_prefix, at)) != std::string::npos; ++at) {
        const auto name = name_of_.find(text.substr(at, text.find('@', at) - at));
        if (name == name_of_.end()) continue;
        restored.append(text.substr(done, at - done)).append(name->second);
        done = at + name->first.size();
    }
    return restored.append(text.substr(done));
}

Error StandIns::restore(Error error) const {
    error.cause = restore(error.cause);
    return error;
}

}  // namespace railyard::importer
