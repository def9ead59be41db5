// Joins a Session, which runs on the node's loop, to the user's threads, which wait for it.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "platform/signal.hpp"
#include "railyard/node.hpp"
#include "railyard/stream.hpp"
#include "services/stream/session.hpp"
#include "services/support/pages.hpp"

namespace railyard::stream {

/// Where a call has no comment, Stream has it.
class Connection {
public:
    [[nodiscard]] static Result<std::unique_ptr<Connection>> connect(Node& node, const PeerId& peer,
                                                                     const StreamOptions& options);
    /// Answers an open message. It does not wait, so a handler may call it.
    [[nodiscard]] static Result<std::unique_ptr<Connection>> accept(Node& node, const PeerId& peer,
                                                                    const Greeting& greeting,
                                                                    const StreamOptions& options);

    Connection(Node& node, Session::Setup setup, support::Pages rings, platform::Signal failed);
    /// Waits up to a second for its last message to reach the peer.
    ~Connection();

    Result<std::span<const std::byte>> peek();
    void consume(std::size_t count);
    Result<std::span<std::byte>> reserve();
    void commit(std::size_t count);
    void finish();
    Result<void> close();
    void abort(std::string_view reason);
    /// The same for a destructor: with no memory, it ends without a word.
    void drop(std::string_view reason);

    [[nodiscard]] std::optional<Error> failure() const;
    [[nodiscard]] int failure_descriptor() const { return failed_.descriptor(); }
    [[nodiscard]] PeerId peer() const;
    [[nodiscard]] StreamProgress progress() const;

private:
    [[nodiscard]] static Result<std::unique_ptr<Connection>> create(Node& node, Session::Setup setup);
    Result<void> open();
    void linger();

    /// Does something to the session, then wakes those who can go on.
    void update(const auto& change);
    void announce_failure();
    [[nodiscard]] bool reader_may_go() const;
    [[nodiscard]] bool writer_may_go() const;

    support::Pages rings_;
    platform::Signal failed_;

    mutable std::mutex mutex_;
    std::condition_variable readable_;
    std::condition_variable writable_;
    std::condition_variable settled_;  // It has opened, was rebuffed, or is over.
    Session session_;
    bool failure_announced_ = false;

    std::size_t shown_ = 0;  // The reader's own.
    std::size_t lent_ = 0;   // The writer's own.

    Endpoint endpoint_;
};

}  // namespace railyard::stream
