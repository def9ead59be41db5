#include "conf/ranges.hpp"

#include <fmt/core.h>

#include "conf/wording.hpp"

namespace railyard::conf {
namespace {

Error range_error(std::string_view subject, std::string_view text, const std::string& place,
                  const Error& error) {
    const bool is_plain = is_quotable(text);
    return bad_config(
        place, fmt::format("{} {} is not valid{}", subject, quote(text), is_plain ? ": " + error.cause : ""),
        is_plain ? error.cure : "look for a stray character, or try its parts one by one");
}

}  // namespace

Result<wire::NidRange> parse_range(std::string_view key, std::string_view text, const std::string& place,
                                   NetTypes types) {
    auto range = wire::NidRange::parse(text, types);
    if (!range) return range_error(fmt::format("`{}` =", key), text, place, range.error());
    return range;
}

Result<std::vector<std::uint32_t>> parse_cpts(std::string_view text, const std::string& place) {
    const auto range = wire::NumberRange::parse(text, max_cpt);
    if (!range) return range_error("the list of CPTs", text, place, range.error());
    std::vector<std::uint32_t> cpts;
    for (std::uint32_t cpt = 0; cpt <= max_cpt; ++cpt) {
        if (range->contains(cpt)) cpts.push_back(cpt);
    }
    if (cpts.size() > max_cpt) cpts.clear();
    return cpts;
}

}  // namespace railyard::conf
