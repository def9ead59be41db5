#include "drill/load/stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <thread>

#include "conf/wording.hpp"
#include "drill/lab/child.hpp"
#include "railyard/stream.hpp"

namespace railyard::drill {
namespace {

using Write = std::function<void(std::span<const std::byte>)>;
using Read = std::function<std::size_t(std::span<std::byte>)>;

constexpr Duration stop_latency = 20ms;
constexpr std::size_t stamp_size = sizeof(std::uint64_t);

void check_running(const std::stop_token& stop) {
    if (stop.stop_requested()) throw Failure{{Errc::shut_down, "it had not ended when its host stopped"}};
}

/// A block is its number, and then the rest of that message's bytes.
void feed(const Job& job, const std::stop_token& stop, const Write& write) {
    std::vector<std::byte> block(job.workload.size.count());
    for (Pace pace{job.workload.interval};; pace.step(clock_now())) {
        for (; clock_now() < pace.due(); check_running(stop))
            std::this_thread::sleep_until(std::min(pace.due(), clock_now() + stop_latency));
        const auto number = job.ledger.open();
        if (!number) return;
        std::memcpy(block.data(), job.bytes_of(*number).data(), block.size());
        std::memcpy(block.data(), &*number, stamp_size);
        write(block);
    }
}

/// Gives the number of the block that should follow.
std::uint64_t check_block(const Job& job, std::span<const std::byte> block, std::uint64_t expected) {
    std::uint64_t number = 0;
    std::memcpy(&number, block.data(), stamp_size);
    const bool is_intact = same_bytes(block.subspan(stamp_size), job.bytes_of(number).subspan(stamp_size));
    if (!is_intact) number = expected;
    const bool is_new = job.ledger.arrive(number, job.workload.size);
    if (!is_intact || (is_new && number < expected)) job.ledger.corrupt(number);
    return std::max(expected, number + 1);
}

void check_stream(const Job& job, const std::stop_token& stop, const Read& read) {
    std::vector<std::byte> block(job.workload.size.count());
    std::size_t filled = 0;
    for (std::uint64_t expected = 0;;) {
        for (; job.ledger.is_stalled(); check_running(stop)) std::this_thread::sleep_for(1ms);
        const std::size_t count = read(std::span{block}.subspan(filled));
        if (count == 0 && filled != 0) job.ledger.complain("the stream ended in the middle of a block");
        if (count == 0) return;
        filled = (filled + count) % block.size();
        if (filled == 0) expected = check_block(job, block, expected);
    }
}

class StreamEnd final : public Role {
public:
    using Body = std::function<void(const std::stop_token&)>;

    StreamEnd(const Job& job, bool is_writer, Body body)
        : thread_{[&ledger = job.ledger, is_writer, body = std::move(body)](const std::stop_token& stop) {
              Outcome outcome = Outcome::done;
              try {
                  body(stop);
              } catch (const Failure& failure) {
                  const Error& error = failure.error();
                  ledger.complain(error.code == Errc::shut_down ? "it had not ended when its host stopped"
                                                                : error.cause);
                  outcome = Outcome::unknown;
              }
              if (is_writer) ledger.end_all(outcome);
              ledger.sign_off();
          }} {}

private:
    std::jthread thread_;
};

/// A shell command with a pipe for its input or its output.
class Piped {
public:
    enum class End : std::uint8_t { reading, writing };

    /// `own` is the end of the pipe that the caller gets.
    Piped(std::string command, End own, std::stop_token stop)
        : command_{std::move(command)}, stop_{std::move(stop)}, child_{start(own)} {}

    void write(std::span<const std::byte> bytes) {
        while (!bytes.empty()) {
            const ssize_t count = ::write(pipe_.get(), bytes.data(), bytes.size());
            if (count < 0) await(POLLOUT);
            bytes = bytes.subspan(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        }
    }

    std::size_t read(std::span<std::byte> into) {
        for (;; await(POLLIN)) {
            if (const ssize_t count = ::read(pipe_.get(), into.data(), into.size()); count >= 0)
                return static_cast<std::size_t>(count);
        }
    }

    /// Waits for its end, which must be a success.
    void finish() {
        pipe_.reset();
        std::optional<int> status;
        while (!(status = child_.wait(stop_latency))) check_running(stop_);
        if (status != 0) give_up(describe_exit(*status));
    }

private:
    Child start(End own) {
        constexpr int pipe_size = 1 << 20;
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Failure{platform::system_error("cannot make a pipe")};
        const bool writes = own == End::writing;
        pipe_.reset(ends[writes ? 1 : 0]);
        const platform::Descriptor theirs{ends[writes ? 0 : 1]};
        ::fcntl(pipe_.get(), F_SETPIPE_SZ, pipe_size);
        ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
        const Scratch nothing;
        return Child::spawn({"sh", "-c", command_},
                            {writes ? theirs.get() : nothing.descriptor(),
                             writes ? nothing.descriptor() : theirs.get(), said_.descriptor()});
    }

    /// After a call that failed.
    void await(short events) {
        if (errno != EAGAIN && errno != EINTR) {
            finish();
            give_up("ended before its input did");
        }
        check_running(stop_);
        pollfd watched{pipe_.get(), events, 0};
        ::poll(&watched, 1, static_cast<int>(stop_latency / 1ms));
    }

    [[noreturn]] void give_up(std::string_view how) const {
        throw Failure{
            {Errc::system, fmt::format("{} {}: {}", conf::quote(command_), how, said_.last_words())}};
    }

    std::string command_;
    std::stop_token stop_;
    Scratch said_;
    platform::Descriptor pipe_;
    Child child_;
};

}  // namespace

std::unique_ptr<Role> start_writer(const Job& job, Node& node, const PeerId& reader, Bytes window) {
    return std::make_unique<StreamEnd>(job, true, [=, &node](const std::stop_token& stop) {
        Stream stream =
            Stream::connect(node, reader, {.service = job.id, .window = window, .patience = 60s}).value();
        feed(job, stop, [&](std::span<const std::byte> bytes) { stream.write(bytes).value(); });
        stream.close().value();
    });
}

std::unique_ptr<Role> start_reader(const Job& job, Node& node, Bytes window) {
    const auto listener = std::make_shared<StreamListener>(
        StreamListener::listen(node, {.service = job.id, .window = window}).value());
    return std::make_unique<StreamEnd>(job, false, [=](const std::stop_token& stop) {
        Stream stream = listener->accept().value();
        check_stream(job, stop, [&](std::span<std::byte> into) { return stream.read(into).value(); });
        stream.close().value();
    });
}

std::unique_ptr<Role> start_piped_writer(const Job& job) {
    return std::make_unique<StreamEnd>(job, true, [=](const std::stop_token& stop) {
        Piped command{job.workload.send, Piped::End::writing, stop};
        feed(job, stop, [&](std::span<const std::byte> bytes) { command.write(bytes); });
        command.finish();
    });
}

std::unique_ptr<Role> start_piped_reader(const Job& job) {
    return std::make_unique<StreamEnd>(job, false, [=](const std::stop_token& stop) {
        Piped command{job.workload.receive, Piped::End::reading, stop};
        check_stream(job, stop, [&](std::span<std::byte> into) { return command.read(into); });
        command.finish();
    });
}

}  // namespace railyard::drill
