// Two interfaces of the plugin, their loop, and the moves that steps are made of.
#pragma once

#include <functional>
#include <string>

#include "conformance/host.hpp"

namespace railyard::conformance {

inline constexpr std::uint32_t small_size = 64;
/// Too large to travel with its header.
inline constexpr std::uint32_t medium_size = 20'001;
/// Takes a while to move.
inline constexpr std::uint32_t large_size = 512 * 1024 + 1;

[[nodiscard]] inline Plan put(std::uint32_t size, Answer answer = Answer::take) {
    return {.type = RY_PUT, .near = {size}, .answer = answer};
}
[[nodiscard]] inline Plan get(std::uint32_t size, Answer answer = Answer::take) {
    return {.type = RY_GET, .near = {size}, .answer = answer};
}

class Bench {
    Trial& trial_;
    Arena arena_;
    Messages messages_;

public:
    using Condition = std::function<bool()>;
    static constexpr std::size_t enough_stuck = 4;

    /// Starts `a` and `b`, with no link between them yet.
    Bench(Trial& trial, const std::string& scene, std::uint32_t start_flags_of_b = 0);
    Bench(const Bench&) = delete;
    Bench& operator=(const Bench&) = delete;
    /// Shuts both down, and checks what they left behind.
    ~Bench();

    /// Starts an interface and waits until it is up.
    Result<void> start(Host& host, std::uint32_t pid = 0, std::uint32_t flags = 0);

    /// Makes a message for the other interface, and queues it.
    Message& enqueue(Host& from, const Plan& plan);
    /// The same, and offers it to the plugin at once.
    Message& send(Host& from, const Plan& plan);
    /// Waits until it is over, and requires success.
    void complete(const Message& message, Rule rule = Rule::delivery);
    void deliver(Host& from, const Plan& plan) { complete(send(from, plan)); }
    void await_arrival(const Message& message);
    /// Makes the link, and uses it both ways.
    void connect();
    /// Freezes `b`, and sends from `a` until `enough_stuck` large messages are stuck. Gives all that it sent.
    std::vector<Message*> congest();

    /// After a fault: thaws both, ends all that is under way, and requires that traffic flows again.
    void recover();
    /// Answers what is held, gives the rest time to end, and fences what does not.
    void wind_up();

    /// Turns the loop until `is_done`, or until nothing has arrived or ended for `longest`.
    bool wait(Duration longest, const Condition& is_done);
    void linger(Duration time);
    /// Fails with `rule` if that takes longer than the timeout.
    void await(Rule rule, const std::string& what, const Condition& is_done);
    /// Waits for the finalize of all that `host` holds and was told to let go of.
    void await_release(Host& host, const Condition& is_done);

    Host a, b;

private:
    [[nodiscard]] Host& other(const Host& host) { return &host == &a ? b : a; }
    [[nodiscard]] Host& receiver_of(const Message& message);
    bool turn();
    void reply_to_gets();
    void probe(Host& from);

    std::vector<Message*> unanswered_gets_;
};

}  // namespace railyard::conformance
