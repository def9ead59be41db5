// Answers the open messages of one service, and keeps their streams until the user takes them.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "platform/signal.hpp"
#include "railyard/node.hpp"
#include "railyard/stream.hpp"
#include "services/stream/connection.hpp"

namespace railyard::stream {

class Acceptor {
public:
    [[nodiscard]] static Result<std::unique_ptr<Acceptor>> listen(Node& node, const StreamOptions& options);

    Acceptor(Node& node, const StreamOptions& options, platform::Signal ready);
    ~Acceptor();

    [[nodiscard]] Result<std::unique_ptr<Connection>> take(Duration timeout);
    [[nodiscard]] int descriptor() const { return ready_.descriptor(); }

private:
    void handle(const Event& event);
    void admit(const PeerId& peer, const Greeting& greeting);
    /// `reason` is sent from where it is, so it must be a literal.
    void refuse(const PeerId& peer, StreamId id, std::string_view reason);

    Node& node_;
    StreamOptions options_;
    platform::Signal ready_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::unique_ptr<Connection>> backlog_;
    bool stopped_ = false;

    Endpoint endpoint_;
};

}  // namespace railyard::stream
