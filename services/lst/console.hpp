// Makes RPCs for a thread that waits for them.
#pragma once

#include <functional>
#include <stop_token>

#include "services/lst/caller.hpp"

namespace railyard::lst {

class Console {
public:
    explicit Console(Node& node);
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;
    ~Console() { close(); }

    [[nodiscard]] Answer ask(const Call& call, const std::stop_token& stop = {});
    /// Runs `work` on the node's loop, and waits for that. False if the node has stopped.
    bool on_loop(std::function<void(Caller&)> work);
    /// Nothing runs on the loop afterwards.
    void close();

private:
    class Question;
    enum Errand : std::uint8_t { do_work, cancel_question };
    [[nodiscard]] bool await_bell();

    Tally tally_;
    std::function<void(Caller&)> work_;
    std::shared_ptr<Question> question_;  ///< The loop's.
    Endpoint bell_;
    Caller caller_;
    Endpoint loop_;
};

}  // namespace railyard::lst
