#include "cli/values.hpp"

#include <fmt/core.h>

#include <array>

#include "conf/wording.hpp"
#include "wire/number_text.hpp"

namespace railyard::cli {
namespace {

std::optional<Bytes> unit_named(std::string_view name) {
    if (name.empty()) return 1_B;
    if (name == "K" || name == "k" || name == "KiB") return 1_KiB;
    if (name == "M" || name == "m" || name == "MiB") return 1_MiB;
    if (name == "G" || name == "g" || name == "GiB") return 1_GiB;
    return std::nullopt;
}

}  // namespace

Error refuse_value(std::string_view text, std::string_view flag, std::string cure) {
    return {Errc::invalid_argument, fmt::format("{} cannot be {}", flag, conf::quote(text)), std::move(cure)};
}

Result<Bytes> parse_size(std::string_view text, std::string_view flag, Bytes most) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    const auto count = wire::number_from<std::uint64_t>(digits);
    const auto unit = unit_named(text.substr(digits.size()));
    if (count && unit && *count <= most.count() / unit->count()) return *unit * *count;
    return refuse_value(text, flag, fmt::format("use 0 to {}, written as 4096, 64K or 1M", show_size(most)));
}

Result<std::uint32_t> parse_count(std::string_view text, std::string_view flag, std::uint32_t most,
                                  std::uint32_t least) {
    const auto count = wire::number_from<std::uint32_t>(text);
    if (count && *count >= least && *count <= most) return *count;
    return refuse_value(text, flag, fmt::format("use {} to {}", least, most));
}

conf::Value parse_value(const std::string& text) {
    using Kind = conf::Value::Kind;
    if (text == "true" || text == "false") return {.kind = Kind::boolean, .number = text == "true" ? 1 : 0};
    if (const auto number = wire::number_from<std::int64_t>(text))
        return {.kind = Kind::integer, .number = *number};
    return {.kind = Kind::text, .text = text};
}

Result<Duration> parse_seconds(std::string_view text, std::string_view flag) {
    const auto seconds = wire::number_from<double>(text);
    if (seconds && *seconds >= 0.001 && *seconds <= 86'400) {
        return std::chrono::round<Duration>(std::chrono::duration<double>{*seconds});
    }
    return refuse_value(text, flag, "use a number of seconds from 0.001 to 86400");
}

Result<Rate> parse_rate(std::string_view text, std::string_view flag) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    const std::string_view unit = text.substr(digits.size());
    const auto number = wire::number_from<double>(digits);
    const std::size_t power =
        unit.empty() ? std::string_view::npos : std::string_view{"MmGgTt"}.find(unit.front());
    if (number && power != std::string_view::npos && *number >= 0.001 && *number <= 100'000) {
        const std::string_view rest = unit.substr(1);
        if (rest.empty() || rest == "bit" || rest == "bit/s" || rest == "bps")
            return 1_mbit * *number * std::array{1.0, 1e3, 1e6}.at(power / 2);
    }
    return refuse_value(text, flag, "give bits a second, written as 100G, 2.5Gbit or 800M");
}

Result<Duration> parse_time(std::string_view text, std::string_view flag) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    const auto number = wire::number_from<double>(digits);
    for (const auto& [unit, length] :
         {std::pair<std::string_view, Duration>{"us", 1us}, {"ms", 1ms}, {"s", 1s}}) {
        if (number && text.substr(digits.size()) == unit && *number * length >= 1ns &&
            *number * length <= 10s)
            return std::chrono::round<Duration>(*number * length);
    }
    return refuse_value(text, flag, "give up to 10s with its unit, as in 20ms or 5us");
}

std::string show_size(Bytes size) {
    if (size < 1_KiB) return fmt::format("{} B", size.count());
    auto amount = static_cast<double>(size.count()) / 1024;
    for (const char* unit : {"KiB", "MiB", "GiB"}) {
        if (amount < 1024) return fmt::format("{:.1f} {}", amount, unit);
        amount /= 1024;
    }
    return fmt::format("{:.1f} TiB", amount);
}

std::string show_rate(Rate rate) {
    const double mbit = in_mbit_per_s(rate);
    return mbit < 1000 ? fmt::format("{:.1f} Mbit/s", mbit) : fmt::format("{:.2f} Gbit/s", mbit / 1000);
}

Rate rate_of(Bytes size, Duration time) { return time > Duration::zero() ? Rate::of(size, time) : Rate{}; }

}  // namespace railyard::cli
