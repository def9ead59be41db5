// A run of fetch-and-adds between two real nodes, for the tests of any net type.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "railyard/node.hpp"

namespace railyard::test {

class Adding {
public:
    /// From now on, `width` of them are under way.
    Adding(Node& initiator, Node& owner, unsigned width = 16)
        : peer_{initiator.add_peer(owner.address()).value()},
          owner_{owner.open()},
          initiator_{initiator.open()} {
        owner_
            .post({.portal = word_portal,
                   .memory = std::span{&word_, 1},
                   .access = Access::atomic,
                   .uses = Post::unlimited,
                   .quiet = true})
            .value();
        while (submitted_ < width) submit();
    }

    /// Throws if one fails, or if that does not come about.
    void until(const std::function<bool()>& holds) {
        for (const auto end = std::chrono::steady_clock::now() + patience; !holds(); submit()) {
            if (std::chrono::steady_clock::now() > end) throw std::runtime_error{"it adds, but to no avail"};
            take_one();
        }
    }
    void run(std::uint64_t count) {
        until([this, end = submitted_ + count] { return submitted_ == end; });
    }

    /// Whether the total is exact, and each old value came once.
    [[nodiscard]] bool ends_exactly() {
        while (old_values_.size() < submitted_) take_one();
        std::vector<std::uint64_t> expected(submitted_);
        std::iota(expected.begin(), expected.end(), 0);
        std::ranges::sort(old_values_);
        return std::atomic_ref{word_}.load() == submitted_ && old_values_ == expected;
    }

private:
    static constexpr Portal word_portal{42};
    static constexpr Duration patience = 90s;

    void submit() {
        initiator_
            .atomic({.to = peer_, .portal = word_portal, .operand = AtomicValue::u64(1), .timeout = patience})
            .value();
        ++submitted_;
    }
    void take_one() {
        const auto event = initiator_.wait();
        if (!event || !event->ok()) throw Failure{{event ? event->error : Errc::shut_down}};
        old_values_.push_back(event->old_value.as_u64());
    }

    std::uint64_t word_ = 0;
    std::uint64_t submitted_ = 0;
    std::vector<std::uint64_t> old_values_;
    PeerId peer_;
    Endpoint owner_;
    Endpoint initiator_;
};

}  // namespace railyard::test
