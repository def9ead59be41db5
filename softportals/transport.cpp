#include "softportals/transport.hpp"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/epoll.h>

#include <algorithm>

namespace railyard::softportals {
namespace {

constexpr std::size_t most_connections = 8192;
constexpr int most_picks = 64;
/// After this a host counts as gone. TCP's own back-off would leave a repaired rail unused for far longer.
constexpr Duration longest_silence = 2s;
constexpr Duration check_interval = 250ms;

platform::Descriptor open_socket() {
    return platform::Descriptor{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

bool switch_on(const platform::Descriptor& socket, int level, int option) {
    const int on = 1;
    return ::setsockopt(socket.get(), level, option, &on, sizeof on) == 0;
}

struct Endpoint : sockaddr_in {
    explicit Endpoint(ptl_nid_t nid = 0, std::uint16_t port = 0)
        : sockaddr_in{AF_INET, htons(port), {htonl(nid)}, {}} {}
    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(static_cast<sockaddr_in*>(this)); }
    socklen_t size = sizeof(sockaddr_in);
};

bool bind_to(const platform::Descriptor& socket, Endpoint where) {
    return ::bind(socket.get(), where.get(), where.size) == 0;
}

}  // namespace

int Transport::open(const Adapter& adapter, ptl_pid_t pid) {
    device_index_ = ::if_nametoindex(adapter.device.c_str());
    self_.phys.nid = adapter.nid;
    epoll_.reset(::epoll_create1(EPOLL_CLOEXEC));
    if (!epoll_) return errno;
    if (const int error = pid == PTL_PID_ANY ? pick_pid() : listen(pid); error != 0) return error;
    // Edge-triggered, or a caller that cannot be accepted for want of descriptors would make it spin.
    epoll_event event{EPOLLIN | EPOLLET, {nullptr}};
    return ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, listener_.get(), &event) == 0 ? 0 : errno;
}

int Transport::listen(ptl_pid_t pid) {
    self_.phys.pid = pid;
    listener_ = open_socket();
    const bool listens = listener_ && switch_on(listener_, SOL_SOCKET, SO_REUSEADDR) &&
                         bind_to(listener_, Endpoint{self_.phys.nid, port_of(pid)}) &&
                         ::listen(listener_.get(), SOMAXCONN) == 0;
    return listens ? 0 : errno;
}

/// The pid is a port that the system picks and that we hold, so nobody on the host picks it again, for any
/// adapter. It stays open to a socket that asks for it by number.
int Transport::pick_pid() {
    int error = EADDRINUSE;
    for (int picks = 0; picks < most_picks && error == EADDRINUSE; ++picks) {
        reservation_ = open_socket();
        Endpoint picked;
        if (!reservation_ || !bind_to(reservation_, picked) ||
            ::getsockname(reservation_.get(), picked.get(), &picked.size) != 0 ||
            !switch_on(reservation_, SOL_SOCKET, SO_REUSEADDR)) {
            return errno;
        }
        error = listen(ntohs(picked.sin_port));
    }
    return error;
}

void Transport::close() {
    for (Connection& connection : connections_) close(connection, false);
}

Connection* Transport::find(ptl_process_t peer, std::size_t place) const {
    const auto found = bundles_.find(number_of(peer));
    return found == bundles_.end() ? nullptr : found->second[place];
}

// ---- New connections ----

int Transport::dial(ptl_process_t peer, std::uint32_t lane) {
    free_closed();  // On a silent rail nothing else would.
    if (connections_.size() >= most_connections) return EMFILE;
    platform::Descriptor socket = open_socket();
    if (!socket) return errno;
    // Before Linux 5.7 this needs a privilege. The source address must then do.
    ::setsockopt(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &device_index_, sizeof device_index_);
    switch_on(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
    Endpoint far{peer.phys.nid, port_of(peer.phys.pid)};
    if (!bind_to(socket, Endpoint{self_.phys.nid})) return errno;
    if (::connect(socket.get(), far.get(), far.size) != 0 && errno != EINPROGRESS) return errno;

    Connection& connection = connections_.emplace_back(jobs_, std::move(socket), peer);
    connection.greet({.kind = Frame::Kind::greeting,
                      .index = lane,
                      .offset = self_.phys.pid,
                      .bits = Frame::magic,
                      .data = number_of(peer)});
    bundles_[number_of(peer)][lane] = &connection;
    return 0;
}

void Transport::accept_all() {
    while (true) {
        Endpoint far;
        platform::Descriptor socket{
            ::accept4(listener_.get(), far.get(), &far.size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
        if (!socket && errno != ECONNABORTED) return;
        if (!socket || connections_.size() >= most_connections) continue;
        settle(connections_.emplace_back(jobs_, std::move(socket),
                                         ptl_process_t{{ntohl(far.sin_addr.s_addr), 0}}),
               0);
    }
}

int Transport::meet(Connection& stranger) {
    std::optional<Frame> greeting;
    if (const int error = stranger.read_greeting(greeting); error != 0 || !greeting) return error;
    if (greeting->kind != Frame::Kind::greeting || greeting->bits != Frame::magic ||
        greeting->index >= lanes || greeting->offset >= PTL_PID_MAX || greeting->data != number_of(self_)) {
        return EPROTO;
    }
    stranger.admit(static_cast<ptl_pid_t>(greeting->offset));
    // It has given up its connections, and we missed that. Ours to it may be deep in TCP's back-off.
    const std::size_t place = lanes + greeting->index;
    if (Connection* old = find(stranger.peer(), place)) settle(*old, ECONNRESET);
    bundles_[number_of(stranger.peer())][place] = &stranger;
    return 0;
}

// ---- Work ----

bool Transport::submit(Job job, bool is_ordered) {
    const std::uint32_t lane = is_ordered ? 0 : 1;
    if (const int error = find(job.peer, lane) == nullptr ? dial(job.peer, lane) : 0; error != 0) {
        jobs_.lost(job.peer, error);
        job.answer.failure = PTL_NI_UNDELIVERABLE;
        jobs_.answered(job);
        return true;
    }
    Connection& connection = *find(job.peer, lane);
    if (!connection.submit(job)) return false;
    if ((connection.watched_events & EPOLLOUT) == 0) settle(connection, connection.write());
    return true;
}

void Transport::progress() {
    std::array<epoll_event, 32> events;
    const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(std::max(count, 0)))) {
        if (event.data.ptr == nullptr) {
            accept_all();
        } else {
            serve(*static_cast<Connection*>(event.data.ptr), event.events);
        }
    }
    give_up_on_silence();
    free_closed();
}

void Transport::free_closed() {
    if (std::exchange(has_closed_, false)) {
        connections_.remove_if([](const Connection& one) { return one.role() == Connection::Role::closed; });
    }
}

void Transport::serve(Connection& connection, std::uint32_t events) {
    if (connection.role() == Connection::Role::closed) return;
    int error = connection.role() == Connection::Role::stranger ? meet(connection) : 0;
    if (connection.role() != Connection::Role::stranger) {
        if ((events & ~std::uint32_t{EPOLLOUT}) != 0) error = connection.read();
        if (error == 0) error = connection.write();
    }
    settle(connection, error);
}

// ---- Ends ----

void Transport::settle(Connection& connection, int error) {
    if (error == 0 && connection.wanted_events() != connection.watched_events) {
        epoll_event event{connection.wanted_events(), {&connection}};
        const int verb = connection.watched_events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
        if (::epoll_ctl(epoll_.get(), verb, connection.descriptor(), &event) != 0) error = errno;
        connection.watched_events = event.events;
    }
    if (error == 0) return;
    if (connection.role() == Connection::Role::stranger) return close(connection, true);

    const ptl_process_t peer = connection.peer();
    Bundle& bundle = bundles_.at(number_of(peer));
    if (error == Connection::end_of_stream && std::ranges::count(bundle, nullptr) + 1 < std::ssize(bundle)) {
        // The others may still hold what the peer sent before it left.
        *std::ranges::find(bundle, &connection) = nullptr;
        return close(connection, false);
    }
    jobs_.lost(peer, error);
    abort(peer);
}

void Transport::close(Connection& connection, bool resets) {
    // A child process may share the socket for a moment, which would keep it in the set.
    if (connection.watched_events != 0)
        ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, connection.descriptor(), nullptr);
    connection.watched_events = 0;
    connection.close(resets);
    has_closed_ = true;
}

void Transport::abort(ptl_process_t peer) {
    const auto bundle = bundles_.extract(number_of(peer));
    if (bundle.empty()) return;
    for (Connection* connection : bundle.mapped()) {
        if (connection != nullptr) close(*connection, true);
    }
}

void Transport::give_up_on_silence() {
    const TimePoint now = std::chrono::steady_clock::now();
    if (now < next_check_) return;
    next_check_ = now + check_interval;
    for (Connection& connection : connections_) {
        // A stranger's greeting may have come while this process was stopped.
        if (connection.role() == Connection::Role::stranger) serve(connection, EPOLLIN);
        if (connection.role() == Connection::Role::closed) continue;
        if (Duration{connection.facts().silent_ns} > longest_silence) settle(connection, ETIMEDOUT);
    }
}

ptl_soft_facts_t Transport::facts(ptl_process_t peer) const {
    ptl_soft_facts_t all{};
    for (std::size_t place = 0; place < 2 * lanes; ++place) {
        const Connection* connection = find(peer, place);
        const ptl_soft_facts_t one = connection != nullptr ? connection->facts() : ptl_soft_facts_t{};
        all = {all.moved_bytes + one.moved_bytes, std::max(all.silent_ns, one.silent_ns)};
    }
    return all;
}

}  // namespace railyard::softportals
