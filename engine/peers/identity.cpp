#include "engine/peers/identity.hpp"

#include <algorithm>

namespace railyard::engine {

Identity::Identity(const Config& config, std::uint64_t random)
    : incarnation_{random | 1U},
      has_extensions_{config.extensions},
      buffer_{
          .pid = config.pid, .sequence = 0, .multi_rail = config.multi_rail, .discovery = config.discovery} {}

bool Identity::update(const Interfaces& interfaces) {
    // An interface that comes late does not take the primary's place: peers know the node by that name.
    for (const auto& interface : interfaces) {
        if (std::ranges::count(seniority_, interface.get()) == 0) seniority_.push_back(interface.get());
    }
    std::erase_if(seniority_, [](const Interface* each) { return !each->is_rail() || !each->nid(); });

    const Address before = buffer_.address();
    buffer_.entries.clear();
    buffer_.primary_is_large = false;
    for (const Interface* each : seniority_) buffer_.add({each->nid().value_or(Nid{}), each->is_up()});
    const bool has_changed = buffer_.sequence == 0 || buffer_.address() != before;
    if (has_changed) ++buffer_.sequence;
    return has_changed;
}

}  // namespace railyard::engine
