// What the conductor and a host's process say to each other. Both have the plan, so an index says much.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "drill/lab/network.hpp"
#include "platform/descriptor.hpp"
#include "railyard/node.hpp"

namespace railyard::drill {

struct Word {
    enum class Kind : std::uint8_t {
        // From the conductor.
        launch,       ///< Workload `index`, towards the address in the text.
        begin_fault,  ///< Fault `index`.
        end_fault,
        // From the host.
        ready,    ///< The text is its address.
        obeyed,   ///< The fault has begun or ended.
        failed,   ///< With `code`. The text is the error.
        logged,   ///< At `level`, after `index` lines were dropped.
        counted,  ///< The `traffic` of port `index`, on a real host.
    };

    Kind kind{};
    std::size_t index = 0;
    TimePoint when{};
    LogLevel level{};
    Errc code{};
    Traffic traffic{};
};

struct Said {
    Word word;
    std::string text;
};

class Channel {
public:
    /// Throws Failure.
    [[nodiscard]] static std::pair<Channel, Channel> pair();

    /// From any thread. If nobody reads, a log line or a count is dropped, and anything else waits.
    bool say(const Word& word, std::string_view text = {}) const;  // NOLINT(modernize-use-nodiscard)
    /// Never waits.
    [[nodiscard]] std::optional<Said> hear() const;
    [[nodiscard]] int descriptor() const { return socket_.get(); }

private:
    explicit Channel(int socket) : socket_{socket} {}

    platform::Descriptor socket_;
};

}  // namespace railyard::drill
