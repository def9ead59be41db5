// A stable sort, so that a seed replays anywhere. clang-tidy rejects the one in libstdc++ 12.
#pragma once

#include <functional>
#include <map>
#include <type_traits>
#include <utility>
#include <vector>

namespace railyard::engine {

template <typename T, typename KeyOf>
void sort_stably(std::vector<T>& items, const KeyOf& key_of) {
    std::multimap<std::remove_cvref_t<std::invoke_result_t<const KeyOf&, T&>>, T> sorted;
    for (T& item : items) {
        const auto key = std::invoke(key_of, item);
        sorted.emplace(key, std::move(item));
    }
    items.clear();
    for (auto& [key, item] : sorted) items.push_back(std::move(item));
}

}  // namespace railyard::engine
