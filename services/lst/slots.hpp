// Records that keep their place in memory, found by the number that an event carries.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace railyard::lst {

template <typename T>
class Slots {
public:
    /// The record is as it was left.
    [[nodiscard]] std::size_t take() {
        if (free_.empty()) {
            records_.emplace_back();
            return records_.size() - 1;
        }
        const std::size_t index = free_.back();
        free_.pop_back();
        return index;
    }
    void give_back(std::size_t index) { free_.push_back(index); }

    [[nodiscard]] T& operator[](std::size_t index) { return records_[index]; }
    [[nodiscard]] std::size_t in_use() const { return records_.size() - free_.size(); }
    /// While none is in use: frees the records, if there are more than `most`.
    void trim(std::size_t most) {
        if (in_use() == 0 && records_.size() > most) *this = {};
    }
    /// The free ones too.
    [[nodiscard]] std::deque<T>& all() { return records_; }

private:
    std::deque<T> records_;
    std::vector<std::size_t> free_;
};

}  // namespace railyard::lst
