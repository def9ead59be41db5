// The keys of [node]. This one table drives parsing, `config check` and the reference page.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "conf/document.hpp"
#include "railyard/config.hpp"

namespace railyard::conf {

using Scalar = decltype(TunableConfig::value);

/// As TOML writes it.
[[nodiscard]] std::string to_toml(const Scalar& value);

struct NodeSetting {
    enum class Type : std::uint8_t { boolean, integer, integer_or_auto };  ///< "auto" is held as 0.

    std::string_view name;
    Type type = Type::boolean;
    std::int64_t least = 0;
    std::int64_t most = 1;
    std::int64_t (*get)(const Config&) = nullptr;
    void (*set)(Config&, std::int64_t) = nullptr;
    std::string_view help;

    /// Such as "true or false".
    [[nodiscard]] std::string allowed() const;
    [[nodiscard]] Scalar value_in(const Config& config) const;
    /// Checks the value first. `place` is for the error.
    Result<void> assign(Config& config, const Value& value, const std::string& place) const;
};

[[nodiscard]] std::span<const NodeSetting> node_settings();
[[nodiscard]] const NodeSetting* find_node_setting(std::string_view name);

}  // namespace railyard::conf
