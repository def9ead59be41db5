// The engine's lists, which allocate nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/list.hpp"

namespace railyard::engine {

using platform::is_listed, platform::leave, platform::move_to, platform::pop, platform::visit_each;
using platform::Link, platform::List, platform::Queued;

/// Lists, picked by the low bits of a key.
template <typename T, typename Tag, std::size_t Count>
struct Buckets : std::array<List<T, Tag>, Count> {
    [[nodiscard]] List<T, Tag>& of(std::uint64_t key) { return (*this)[key % Count]; }
};

}  // namespace railyard::engine
