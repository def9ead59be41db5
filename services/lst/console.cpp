#include "services/lst/console.hpp"

namespace railyard::lst {

class Console::Question final : public Caller::Owner {
public:
    explicit Question(Endpoint& bell) : bell_{bell} {}
    void answered(const Answer& its_answer) override {
        answer = its_answer;
        static_cast<void>(bell_.alarm({}));  // Fails only if the node stops, which also ends the wait.
    }

    Answer answer;

private:
    Endpoint& bell_;
};

Console::Console(Node& node)
    : bell_{node.open()}, caller_{node, tally_}, loop_{node.open([this](const Event& event) {
          if (event.kind != EventKind::alarm || !event.ok()) return;
          if (event.user == cancel_question) return caller_.cancel(*question_);
          work_(caller_);
          static_cast<void>(bell_.alarm({}));
      })} {}

void Console::close() {
    loop_.close();
    caller_.close();
}

bool Console::await_bell() {
    auto event = bell_.wait();
    while (event && event->kind != EventKind::alarm) event = bell_.wait();
    if (!event || !event->ok()) close();
    return event && event->ok();
}

bool Console::on_loop(std::function<void(Caller&)> work) {
    work_ = std::move(work);
    return loop_.alarm({}, do_work) && await_bell();
}

Answer Console::ask(const Call& call, const std::stop_token& stop) {
    const auto question = std::make_shared<Question>(bell_);
    Errc refusal = Errc::none;
    const auto put = [&](Caller& caller) {
        question_ = question;
        refusal = caller.call(call, question);
    };
    if (!on_loop(put)) return {Errc::shut_down};
    if (refusal != Errc::none) return {refusal};
    const std::stop_callback stopping{stop, [this] { static_cast<void>(loop_.alarm({}, cancel_question)); }};
    return await_bell() ? question->answer : Answer{Errc::shut_down};
}

}  // namespace railyard::lst
