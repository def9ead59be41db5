// The public face of a counter.
#include "railyard/counter.hpp"

#include <utility>

#include "engine/counters/tally.hpp"
#include "engine/runtime/runtime.hpp"
#include "railyard/node.hpp"

namespace railyard {

Counter Node::make_counter() { return engine::Tally::make_counter(runtime_); }

std::uint64_t Counter::successes() const { return tally_ != nullptr ? tally_->successes() : 0; }
std::uint64_t Counter::failures() const { return tally_ != nullptr ? tally_->failures() : 0; }

void Counter::add(std::uint64_t successes) const {
    if (tally_ == nullptr) return;
    if (const auto runtime = tally_->runtime().lock())
        runtime->call(
            [&](engine::Engine&) { tally_->add(std::exchange(successes, 0)); });  // It may run twice.
}

}  // namespace railyard
