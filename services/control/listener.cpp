#include "services/control/listener.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "platform/thread.hpp"

namespace railyard::control {
namespace {

constexpr std::size_t most_calls = 16;
/// For a caller to send its request, and again to take its answer.
constexpr Duration caller_patience = 10s;
constexpr Duration rest_without_resources = 100ms;

TimePoint from_now(Duration time) { return std::chrono::steady_clock::now() + time; }

/// After a call that failed: whether to make it again.
bool await_socket(int socket, short events, TimePoint deadline) {
    if (errno != EAGAIN && errno != EINTR) return false;
    const Duration left = deadline - std::chrono::steady_clock::now();
    if (left <= Duration::zero()) return false;
    pollfd watched{socket, events, 0};
    ::poll(&watched, 1, static_cast<int>(std::min<Duration>(left, 1h) / 1ms) + 1);
    return true;
}

}  // namespace

std::optional<std::string> read_until(int socket, std::string_view end, Bytes most, TimePoint deadline) {
    std::string text;
    std::array<char, 16384> part{};
    while (text.size() <= most.count()) {
        const ssize_t count = ::recv(socket, part.data(), part.size(), MSG_DONTWAIT);
        if (count == 0 || (count < 0 && !await_socket(socket, POLLIN, deadline))) break;
        if (count < 0) continue;
        const std::size_t searched = text.size() - std::min(text.size(), end.size());
        text.append(part.data(), static_cast<std::size_t>(count));
        if (const auto at = text.find(end, searched); at != std::string::npos)
            return text.substr(0, at + end.size());
    }
    return std::nullopt;
}

bool write_all(int socket, std::string_view text, TimePoint deadline) {
    while (!text.empty()) {
        const ssize_t count = ::send(socket, text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && !await_socket(socket, POLLOUT, deadline)) return false;
        if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
}

Listener::Listener(platform::Descriptor socket, Service service)
    : socket_{std::move(socket)}, service_{std::move(service)}, wake_{platform::Signal::create().value()} {
    if (::listen(socket_.get(), SOMAXCONN) != 0) throw Failure{platform::system_error("cannot listen")};
    thread_ = platform::start_thread<std::jthread>([this](const std::stop_token& stop) { run(stop); });
}

Listener::~Listener() {
    thread_.request_stop();
    wake_.raise();
    thread_.join();
    for (Call& call : calls_) {
        call.thread.request_stop();
        ::shutdown(call.socket.get(), SHUT_RDWR);
    }
    calls_.clear();
    if (!service_.file.empty()) ::unlink(service_.file.c_str());
}

void Listener::run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        calls_.remove_if([](const Call& call) { return call.is_over.load(); });
        std::array<pollfd, 2 + most_calls> watched{
            {{socket_.get(), POLLIN, 0}, {wake_.descriptor(), POLLIN, 0}}};
        std::ranges::transform(calls_, watched.begin() + 2, [](const Call& call) {
            return pollfd{call.thread.get_stop_token().stop_requested() ? -1 : call.socket.get(), 0, 0};
        });
        ::poll(watched.data(), 2 + calls_.size(), -1);
        wake_.clear();
        const pollfd* next = &watched[2];
        for (Call& call : calls_) {
            if (next++->revents != 0) call.thread.request_stop();
        }
        if (watched.front().revents != 0) accept();
    }
}

void Listener::accept() try {
    platform::Descriptor socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket) {
        if (errno != EAGAIN) std::this_thread::sleep_for(rest_without_resources);
        return;
    }
    calls_.remove_if([](const Call& call) { return call.is_over.load(); });
    auto refusal = service_.refuse ? service_.refuse(socket.get()) : std::nullopt;
    if (!refusal && calls_.size() == most_calls) refusal = service_.when_busy;
    if (refusal) {
        static_cast<void>(write_all(socket.get(), *refusal, TimePoint{}));
        return;
    }
    std::list<Call> fresh(1);
    Call& call = fresh.front();
    call.socket = std::move(socket);
    call.thread = platform::start_thread<std::jthread>([this, &call](const std::stop_token& stop) {
        serve(call.socket.get(), stop);
        call.is_over = true;
        wake_.raise();
    });
    calls_.splice(calls_.end(), fresh);
} catch (const std::exception&) {
    return;  // With no memory or no thread for it, the caller is hung up on.
}

void Listener::serve(int socket, const std::stop_token& stop) const try {
    const auto request =
        read_until(socket, service_.request_end, service_.longest_request, from_now(caller_patience));
    if (!request) return;
    const std::string answer = service_.answer(*request, stop);
    static_cast<void>(write_all(socket, answer, from_now(caller_patience)));
} catch (const std::bad_alloc&) {
    return;
}

}  // namespace railyard::control
