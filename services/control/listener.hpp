// Serves a listening socket: one request and one answer on each connection, on a thread of its own.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "platform/signal.hpp"
#include "railyard/units.hpp"

namespace railyard::control {

/// Reads up to and including `end`. Nothing if the other side closes first, sends more than `most`, or has
/// not finished by the deadline.
[[nodiscard]] std::optional<std::string> read_until(int socket, std::string_view end, Bytes most,
                                                    TimePoint deadline);
[[nodiscard]] bool write_all(int socket, std::string_view text, TimePoint deadline);

class Listener {
public:
    struct Service {
        std::string_view request_end;
        Bytes longest_request;
        /// The answer for a caller who may not ask, or nothing. Such a caller takes no thread.
        std::function<std::optional<std::string>(int socket)> refuse{};
        /// The token is set if the caller hangs up, or the listener ends.
        std::function<std::string(std::string_view request, const std::stop_token&)> answer{};
        std::string when_busy{};
        std::string file{};  ///< The socket's, to remove at the end.
    };

    /// `socket` is bound. Throws Failure.
    Listener(platform::Descriptor socket, Service service);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

private:
    struct Call {
        platform::Descriptor socket;
        std::atomic<bool> is_over = false;
        std::jthread thread;
    };

    void run(const std::stop_token& stop);
    void accept();
    void serve(int socket, const std::stop_token& stop) const;

    platform::Descriptor socket_;
    Service service_;
    platform::Signal wake_;
    std::list<Call> calls_;
    std::jthread thread_;
};

}  // namespace railyard::control
