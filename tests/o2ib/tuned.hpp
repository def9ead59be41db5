// The settings of an o2ib net, as the engine would hand them to the plugin.
#pragma once

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "plugins/o2ib/settings.hpp"

namespace railyard::test {

using Written = std::map<std::string_view, std::int64_t>;

class Tuned {
public:
    explicit Tuned(const Written& written) {
        for (const ry_tunable& tunable : o2ib::tunables())
            values_.push_back({tunable.default_number, "", 0, nullptr});
        for (const auto& [name, number] : written) values_.at(index_of(name)) = {number, "", 1, nullptr};
        o2ib::tune(values_.data());
    }

    [[nodiscard]] const ry_setting* data() const { return values_.data(); }
    const ry_setting& operator[](std::string_view name) const { return values_.at(index_of(name)); }

private:
    static std::size_t index_of(std::string_view name) {
        const auto all = o2ib::tunables();
        return static_cast<std::size_t>(std::ranges::find(all, name, &ry_tunable::name) - all.begin());
    }

    std::vector<ry_setting> values_;
};

}  // namespace railyard::test
