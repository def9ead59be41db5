#include "softportals/connection.hpp"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace railyard::softportals {
namespace {

constexpr std::size_t most_requests = 4096;
/// An initiator that does not read its answers is not read from either.
constexpr std::size_t most_unread_answers = 1024;
/// For fairness among connections.
constexpr int most_calls_in_a_row = 8;
constexpr std::size_t pieces_in_a_call = 64;
constexpr std::size_t frames_in_a_call = 32;
constexpr std::uint8_t syn_sent = 2;  ///< TCP_SYN_SENT, whose header cannot be included beside linux/tcp.h.

int error_unless_blocked() { return errno == EAGAIN || errno == EINTR ? 0 : errno; }

std::uint64_t payload_of(const Frame& frame) {
    return frame.kind == Frame::Kind::put || frame.kind == Frame::Kind::reply ? frame.length : 0;
}

bool fits(const Frame& answer, const Job& job) {
    return answer.kind == (job.is_put() ? Frame::Kind::ack : Frame::Kind::reply) &&
           answer.length <= job.request.length && answer.failure <= PTL_NI_OP_VIOLATION;
}

}  // namespace

Connection::Connection(Jobs& jobs, platform::Descriptor socket, ptl_process_t peer)
    : jobs_{jobs}, socket_{std::move(socket)}, peer_{peer}, waiting_since_{std::chrono::steady_clock::now()} {
    const int on = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

void Connection::greet(const Frame& greeting) {
    role_ = Role::initiator;
    unwritten_.push({.request = greeting});
}

int Connection::read_greeting(std::optional<Frame>& greeting) {
    const ssize_t count = ::recv(socket_.get(), &inbox_[buffered_], Frame::size - buffered_, 0);
    if (count <= 0) return count == 0 ? end_of_stream : error_unless_blocked();
    buffered_ += static_cast<std::size_t>(count);
    if (buffered_ == Frame::size) greeting = Frame::decode(inbox_.data());
    return 0;
}

void Connection::admit(ptl_pid_t pid) {
    role_ = Role::target;
    peer_.phys.pid = pid;
    buffered_ = 0;
}

// ---- Writing ----

bool Connection::submit(const Job& job) {
    if (unwritten_.size() + unanswered_.size() >= most_requests) return false;
    unwritten_.push(job);
    return true;
}

const Frame& Connection::frame_to_write(const Job& job) const {
    return role_ == Role::initiator ? job.request : job.answer;
}

std::uint64_t Connection::size_to_write(const Job& job) const {
    return Frame::size + payload_of(frame_to_write(job));
}

int Connection::write() {
    for (int calls = 0; calls < most_calls_in_a_row && !unwritten_.empty(); ++calls) {
        std::array<Frame::Octets, frames_in_a_call> frames;
        std::array<iovec, pieces_in_a_call> pieces;
        std::size_t count = 0;
        std::uint64_t done = written_;
        // Only the last payload can be cut short, since that uses up the pieces.
        for (std::size_t at = 0; at < std::min(unwritten_.size(), frames.size()) && count < pieces.size();
             ++at, done = 0) {
            const Job& job = unwritten_[at];
            if (done < Frame::size) {
                frames[at] = frame_to_write(job).encode();
                pieces[count++] = {&frames[at][done], Frame::size - done};
                done = Frame::size;
            }
            if (done == size_to_write(job)) continue;
            count += job.memory->locate(job.offset + done - Frame::size, size_to_write(job) - done,
                                        std::span{pieces}.subspan(count));
        }
        msghdr message{};
        message.msg_iov = pieces.data();
        message.msg_iovlen = count;
        const ssize_t written = ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
        if (written < 0) return error_unless_blocked();
        if (!waiting_since_) waiting_since_ = std::chrono::steady_clock::now();
        advance(static_cast<std::uint64_t>(written));
    }
    return 0;
}

void Connection::advance(std::uint64_t written) {
    written_ += written;
    while (!unwritten_.empty() && written_ >= size_to_write(unwritten_.front())) {
        Job job = unwritten_.pop();
        written_ -= size_to_write(job);
        if (role_ == Role::target) {
            jobs_.served(job);
        } else if (job.request.kind != Frame::Kind::greeting) {
            if (job.is_put()) jobs_.sent(job);
            unanswered_.push(job);
        }
    }
}

// ---- Reading ----

int Connection::read() {
    for (int calls = 0; calls < most_calls_in_a_row; ++calls) {
        const long count = receive();
        // An end that follows data is left for the next call, so that the data's events are taken first.
        if (count == 0) return calls == 0 ? end_of_stream : 0;
        if (count < 0) return error_unless_blocked();
        waiting_since_.reset();
        if (const int error = parse(); error != 0) return error;
        if (payload_left_ == 0) break;
    }
    return 0;
}

std::uint64_t Connection::left_to_place() const {
    return payload_left_ == 0 ? 0
                              : incoming_.answer.length - std::min(incoming_.answer.length, payload_read_);
}

/// A payload that is under way goes straight to its memory, and whatever follows it to the inbox.
long Connection::receive() {
    std::array<iovec, pieces_in_a_call> pieces;
    msghdr message{};
    message.msg_iov = pieces.data();
    const std::uint64_t wanted = left_to_place();
    if (wanted > 0) {
        message.msg_iovlen = incoming_.memory->locate(incoming_.offset + payload_read_, wanted, pieces);
    } else {
        pieces[message.msg_iovlen++] = {&inbox_[buffered_], inbox_.size() - buffered_};
    }
    const ssize_t count = ::recvmsg(socket_.get(), &message, 0);
    if (count > 0 && wanted > 0) count_payload(static_cast<std::uint64_t>(count));
    if (count > 0 && wanted == 0) buffered_ += static_cast<std::size_t>(count);
    return count;
}

int Connection::parse() {
    std::span<const std::uint8_t> rest{inbox_.data(), buffered_};
    while (payload_left_ > 0 ? !rest.empty() : rest.size() >= Frame::size) {
        if (payload_left_ == 0) {
            const Frame frame = Frame::decode(rest.data());
            // A small put is matched only when it is whole, so that a stalled sender keeps no entry in use.
            const bool fits_inbox = payload_of(frame) <= inbox_.size() / 2;
            if (fits_inbox && rest.size() < Frame::size + payload_of(frame)) break;
            if (!begin(frame)) return EPROTO;
            rest = rest.subspan(Frame::size);
        }
        const std::size_t count = std::min<std::uint64_t>(rest.size(), payload_left_);
        if (const std::size_t placed = std::min<std::uint64_t>(count, left_to_place()); placed > 0) {
            incoming_.memory->write(incoming_.offset + payload_read_, rest.first(placed));
        }
        rest = rest.subspan(count);
        count_payload(count);
    }
    std::memmove(inbox_.data(), rest.data(), rest.size());
    buffered_ = rest.size();
    return 0;
}

bool Connection::begin(const Frame& frame) {
    if (role_ == Role::initiator) {
        if (unanswered_.empty() || !fits(frame, unanswered_.front())) return false;
        incoming_ = unanswered_.pop();
        incoming_.answer = frame;
    } else {
        const bool is_request = frame.kind == Frame::Kind::put || frame.kind == Frame::Kind::get;
        if (!is_request || frame.length > largest_message) return false;
        incoming_ = {.request = frame, .peer = peer_};
        jobs_.match(incoming_);
    }
    payload_left_ = payload_of(frame);
    payload_read_ = 0;
    return true;
}

void Connection::count_payload(std::uint64_t bytes) {
    payload_read_ += bytes;
    payload_left_ -= bytes;
    if (payload_left_ > 0) return;
    if (role_ == Role::initiator) return jobs_.answered(incoming_);
    if (incoming_.is_put()) jobs_.served(incoming_);
    unwritten_.push(incoming_);
}

// ---- State ----

void Connection::fail(Job job) {
    job.answer.failure = PTL_NI_UNDELIVERABLE;
    job.answer.length = 0;
    if (role_ == Role::target) {
        jobs_.served(job);
    } else if (job.request.kind != Frame::Kind::greeting) {
        jobs_.answered(job);
    }
}

void Connection::close(bool resets) {
    if (role_ == Role::closed) return;
    const linger at_once{1, 0};
    if (resets) {
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    } else {
        ::recv(socket_.get(), nullptr, INT_MAX, MSG_TRUNC);  // To close with bytes unread would be to reset.
    }
    socket_.reset();
    if (payload_left_ > 0) fail(incoming_);
    while (!unanswered_.empty()) fail(unanswered_.pop());
    while (!unwritten_.empty()) fail(unwritten_.pop());
    role_ = Role::closed;
}

std::uint32_t Connection::wanted_events() const {
    const bool may_read = role_ != Role::target || unwritten_.size() < most_unread_answers;
    return (may_read ? EPOLLIN : 0U) | (unwritten_.empty() ? 0U : EPOLLOUT);
}

ptl_soft_facts_t Connection::facts() const {
    tcp_info info{};
    socklen_t size = sizeof info;
    int unconfirmed = 0;
    ::getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    ::ioctl(socket_.get(), SIOCOUTQ, &unconfirmed);

    const TimePoint now = std::chrono::steady_clock::now();
    Duration silence = waiting_since_ ? now - *waiting_since_ : Duration::max();
    if (role_ != Role::stranger && info.tcpi_state != syn_sent) {
        const bool reader_is_slow =
            info.tcpi_snd_wnd == 0 || (info.tcpi_unacked == 0 && info.tcpi_snd_wnd < info.tcpi_snd_mss);
        const std::chrono::milliseconds unheard{std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv)};
        silence = unconfirmed == 0 || reader_is_slow ? 0ns : std::min<Duration>(silence, unheard);
    }
    if (payload_left_ > 0 && incoming_.holds_others_up) {
        silence = std::max<Duration>(silence, std::chrono::milliseconds{info.tcpi_last_data_recv});
    }
    return {info.tcpi_bytes_acked + info.tcpi_bytes_received, static_cast<std::uint64_t>(silence.count())};
}

}  // namespace railyard::softportals
