// A bounded pool whose objects are found by a number that can be handed out, and outlive them safely.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

namespace railyard::platform {

/// Never 0, and below 2^62.
using SlotKey = std::uint64_t;

inline constexpr std::size_t most_slots = 1U << 16U;

/// Below the pool's capacity, and the same for as long as the key is live.
[[nodiscard]] constexpr std::size_t index_of(SlotKey key) { return key % most_slots; }

/// T has a member `key`. Objects never move. They are reused as they were left, so they keep what they have
/// allocated; keys are not reused, so a stale one finds nothing.
template <typename T>
class Slots {
public:
    /// Pools with different seeds give different keys.
    explicit Slots(std::size_t capacity = most_slots, std::uint64_t seed = 0)
        : capacity_{capacity}, serial_{seed >> 20U} {}

    /// Null if the pool is full.
    [[nodiscard]] T* add() {
        if (size() == capacity_) return nullptr;
        if (free_.empty()) {
            free_.push_back(objects_.size());
            objects_.emplace_back();
        }
        T& object = objects_[free_.back()];
        object.key = ++serial_ * most_slots + free_.back();
        free_.pop_back();
        return &object;
    }
    [[nodiscard]] T* find(SlotKey key) {
        const bool is_live =
            key != 0 && index_of(key) < objects_.size() && objects_[index_of(key)].key == key;
        return is_live ? &objects_[index_of(key)] : nullptr;
    }
    void remove(T& object) {
        free_.push_back(index_of(object.key));
        object.key = 0;
    }

    [[nodiscard]] std::size_t size() const { return objects_.size() - free_.size(); }
    [[nodiscard]] std::size_t capacity() const { return capacity_; }

private:
    std::size_t capacity_;
    std::uint64_t serial_;
    std::deque<T> objects_;
    std::vector<std::size_t> free_;
};

}  // namespace railyard::platform
