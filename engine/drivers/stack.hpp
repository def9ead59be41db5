// A net's driver, and the plugins that wrap it for one interface.
#pragma once

#include <list>
#include <span>
#include <vector>

#include "conf/resolve.hpp"
#include "railyard/lnd.h"

namespace railyard::engine {

/// Who may claim an interface.
struct Wrappers {
    std::span<const ry_lnd* const> plugins{};  ///< In the order found. Those that cannot wrap are ignored.
    std::span<const conf::ResolvedEntry> entries{};
};

class Stack {
public:
    explicit Stack(const ry_lnd& driver) : driver_{driver} {}
    Stack(const Stack&) = delete;
    Stack& operator=(const Stack&) = delete;

    /// Puts each plugin that claims the interface on top.
    void offer(const Wrappers& wrappers, const ry_start& start);
    /// Puts a plugin on top without asking it.
    void push(const ry_lnd& wrapper, std::span<const conf::ResolvedEntry> entries);

    /// To be started like any driver. It lives as long as the stack.
    [[nodiscard]] const ry_lnd& top() const { return layers_.empty() ? driver_ : layers_.back(); }
    [[nodiscard]] bool is_wrapped() const { return !layers_.empty(); }

private:
    /// A wrapper's table, with the net types and tunables of what it wraps, and a startup that calls wrap.
    struct Layer : ry_lnd {
        /// `call` is given the offer of that interface.
        template <typename Call>
        auto with_offer(const ry_start& start, const Call& call) const;

        const ry_lnd* inner = nullptr;
        std::vector<conf::ResolvedEntry> entries{};  ///< Of its own table.
    };

    const ry_lnd& driver_;
    std::list<Layer> layers_;
};

}  // namespace railyard::engine
