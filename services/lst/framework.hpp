// Answers a console: sessions, tests, batches and counters.
#pragma once

#include <optional>
#include <vector>

#include "services/lst/listener.hpp"
#include "services/lst/session.hpp"

namespace railyard::lst {

class Framework final : private Listener::Handler {
public:
    /// Lists of servers that are being fetched. Beyond it, a TEST is refused.
    static constexpr std::size_t most_fetches = 16;

    Framework(Node& node, Tally& tally, SharedBuffers& buffers, Duration session_timeout);

    [[nodiscard]] Listener& listener() { return listener_; }
    /// From any thread.
    void close();

private:
    void serve(Exchange& exchange) override;
    void moved(Exchange& exchange, bool is_whole) override;
    void answer(Exchange& exchange, Status status);

    [[nodiscard]] Status make_session(Exchange& exchange);
    [[nodiscard]] Status remove_session(const SessionId& id);
    [[nodiscard]] Status describe_session(Exchange& exchange) const;
    [[nodiscard]] Status count(Exchange& exchange) const;
    void operate_batch(Exchange& exchange);
    [[nodiscard]] Status vet_test(const Message& request) const;
    void begin_test(Exchange& exchange);
    [[nodiscard]] Status add_test(const Message& request, std::span<const std::uint8_t> server_list);

    void end_session();
    void check_timeout();

    Node& node_;
    Tally& tally_;
    SharedBuffers& buffers_;
    Duration session_timeout_;
    std::optional<Session> session_;
    TimePoint last_asked_;
    bool is_timing_ = false;
    Slots<std::vector<std::uint8_t>> server_lists_;
    Caller caller_;
    Endpoint clock_;
    Listener listener_;
};

}  // namespace railyard::lst
