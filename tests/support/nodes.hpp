// Two whole nodes in one process, and checked traffic between them, for the tests of any driver.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <mutex>
#include <string>

#include "railyard/railyard.hpp"
#include "tests/support/pattern.hpp"

namespace railyard::test {

inline constexpr Portal portal{9};
inline constexpr Duration long_enough = 60s;
inline constexpr std::size_t kib = 1024, mib = 1024 * kib;

struct Host {
    /// `@` in the TOML stands for the host's letter.
    Host(char letter, std::string toml, DrivenBy driven_by = DrivenBy::own_thread) {
        std::ranges::replace(toml, '@', letter);
        const auto keep = [this, letter](LogLevel, std::string_view text) {
            const std::lock_guard lock{mutex};
            const auto time = std::chrono::steady_clock::now().time_since_epoch() / 1ms;
            log.append(std::to_string(time) + ' ' + letter + ": ").append(text) += '\n';
        };
        node = std::make_unique<Node>(
            Node::start(Config::from_toml(toml).value(),
                        {.driven_by = driven_by, .log = keep, .plugin_folders = {RAILYARD_PLUGINS}})
                .value());
    }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host() {
        node->stop();
        if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) std::cout << log;
    }

    [[nodiscard]] bool has_logged(std::string_view words) {
        const std::lock_guard lock{mutex};
        return log.find(words) != std::string::npos;
    }
    /// A figure of the plugin's last words. This stops the node.
    [[nodiscard]] unsigned long tally(const std::string& name) const {
        node->stop();
        return std::stoul(log.substr(log.find(name + '=') + name.size() + 1));
    }
    /// Of the first path on that interface.
    [[nodiscard]] PathStatus path(const std::string& interface) const {
        for (const PeerStatus& peer : node->status().peers) {
            const auto found = std::ranges::find(peer.paths, interface, &PathStatus::interface);
            if (found != peer.paths.end()) return *found;
        }
        return {};
    }

    std::mutex mutex;
    std::string log;
    std::unique_ptr<Node> node;
};

enum class Form { region, span, scattered };

/// `size` bytes with gaps between the pieces, and around them.
class Area {
public:
    Area(Node& node, std::size_t size, Form form) : memory_(2 * size + 16'384, gap) {
        if (form != Form::span)
            region_ = std::make_unique<Region>(
                node.register_memory(std::as_writable_bytes(std::span{memory_})).value());
        const std::size_t piece = form == Form::scattered ? std::max<std::size_t>(size / 40, 999) : size;
        for (std::size_t done = 0, at = 3; done < size; done += piece, at += piece + 5) {
            const std::size_t length = std::min(piece, size - done);
            pieces_.push_back(std::span{memory_}.subspan(at, length));
            buffer_.append(region_ ? region_->part(Bytes{at}, Bytes{length}) : Buffer{pieces_.back()});
        }
    }

    [[nodiscard]] const Buffer& buffer() const { return buffer_; }
    void fill(const Octets& data) { place(data, memory_); }
    /// And the gaps are as they were.
    [[nodiscard]] bool holds(const Octets& data) const {
        Octets expected(memory_.size(), gap);
        place(data, expected);
        return expected == memory_;
    }

private:
    static constexpr std::uint8_t gap = 0xc3;

    void place(const Octets& data, Octets& into) const {
        const std::uint8_t* next = data.data();
        for (const auto piece : pieces_) {
            std::memcpy(into.data() + (piece.data() - memory_.data()), next, piece.size());
            next += piece.size();
        }
    }

    Octets memory_;
    std::unique_ptr<Region> region_;
    std::vector<std::span<std::uint8_t>> pieces_;
    Buffer buffer_;
};

struct Pair {
    explicit Pair(const std::string& toml) : Pair{toml, toml} {}
    Pair(const std::string& of_a, const std::string& of_b) : a{'a', of_a}, b{'b', of_b} {}

    [[nodiscard]] static PeerId name_of(const Host& host) {
        const Address address = host.node->address();
        return {address.nids.front(), address.pid};
    }

    /// A PUT, and a GET of the same bytes back.
    void there_and_back(std::size_t size, Form form) const {
        SCOPED_TRACE(std::to_string(size) + " bytes in form " + std::to_string(static_cast<int>(form)));
        const Octets data = pattern(size, size);
        Area source{*a.node, size, form}, middle{*b.node, size, form}, sink{*a.node, size, form};
        source.fill(data);
        Endpoint target = b.node->open(), initiator = a.node->open();
        target
            .post({.portal = portal,
                   .memory = middle.buffer(),
                   .access = Access::put_and_get,
                   .placement = Placement::at_its_offset,
                   .uses = Post::unlimited})
            .value();
        const auto ends_well = [&](Endpoint& endpoint, EventKind kind) {
            const auto event = endpoint.wait(long_enough);
            return event && event->kind == kind && event->ok() && event->length == Bytes{size};
        };
        initiator.put({.to = name_of(b), .portal = portal, .data = source.buffer()}).value();
        ASSERT_TRUE(ends_well(initiator, EventKind::put_done) && ends_well(target, EventKind::put_received));
        ASSERT_TRUE(middle.holds(data));
        initiator.get({.from = name_of(b), .portal = portal, .into = sink.buffer()}).value();
        ASSERT_TRUE(ends_well(initiator, EventKind::get_done));
        ASSERT_TRUE(sink.holds(data));
    }

    void each_form(std::initializer_list<std::size_t> sizes) const {
        for (const Form form : {Form::region, Form::span, Form::scattered}) {
            for (const std::size_t size : sizes) there_and_back(size, form);
        }
    }

    void every_size() const {
        each_form({0, 1, 100, 101, 3975, 3976, 3977, 4096, 4097, 32 * kib, 32 * kib + 1, 256 * kib});
        for (const std::size_t size : {mib - 1, mib, mib + 1, 8 * mib}) there_and_back(size, Form::region);
        there_and_back(mib + 1, Form::span);
        there_and_back(8 * mib, Form::scattered);
    }

    /// Far more at once than there are credits.
    void flood_both_ways() const;

    Host a;
    Host b;
};

/// Numbered PUTs, several at a time. Each must arrive once and whole.
class Flow {
public:
    Flow(const Host& from, const Host& to, std::size_t size, std::size_t width)
        : size_{size},
          peer_{Pair::name_of(to)},
          sources_(size * width),
          sinks_(size * width),
          source_region_{from.node->register_memory(std::as_writable_bytes(std::span{sources_})).value()},
          sink_region_{to.node->register_memory(std::as_writable_bytes(std::span{sinks_})).value()},
          sender_{from.node->open()},
          receiver_{to.node->open()} {
        receiver_
            .post({.portal = portal,
                   .memory = sink_region_.all(),
                   .placement = Placement::at_its_offset,
                   .uses = Post::unlimited})
            .value();
        for (std::size_t slot = 0; slot < width; ++slot) submit(slot);
    }

    void until(const std::function<bool()>& holds) {
        for (const auto end = std::chrono::steady_clock::now() + long_enough; !holds(); submit(take_one())) {
            if (std::chrono::steady_clock::now() > end) throw std::runtime_error{"it flows, but to no avail"};
        }
    }
    void run(std::uint64_t count) {
        until([this, end = done_ + count] { return done_ == end; });
    }
    void finish() {
        while (done_ < arrivals_.size()) take_one();
        count_arrivals(Duration::zero());
        EXPECT_EQ(std::ranges::count(arrivals_, 1), std::ssize(arrivals_)) << "lost or repeated";
    }

private:
    void submit(std::size_t slot) {
        const std::uint64_t number = arrivals_.size();
        const Bytes offset{slot * size_};
        arrivals_.push_back(0);
        std::memcpy(&sources_[offset.count()], pattern(size_, number).data(), size_);
        sender_
            .put({.to = peer_,
                  .portal = portal,
                  .data = source_region_.part(offset, Bytes{size_}),
                  .offset = offset,
                  .header_data = number,
                  .user = number})
            .value();
    }

    bool count_arrivals(Duration patience) {
        bool has_any = false;
        for (auto event = receiver_.wait(patience); event; event = receiver_.poll(), has_any = true) {
            if (event->kind == EventKind::put_received && event->ok()) ++arrivals_.at(event->header_data);
        }
        return has_any;
    }

    std::size_t take_one() {
        const auto event = sender_.wait(long_enough);
        if (!event || !event->ok()) throw std::runtime_error{"a PUT failed or hangs"};
        while (arrivals_.at(event->user) == 0) {
            if (!count_arrivals(long_enough))
                throw std::runtime_error{"a PUT was acknowledged, but never came"};
        }
        const std::size_t offset = event->offset.count();
        EXPECT_EQ(std::memcmp(&sinks_[offset], &sources_[offset], size_), 0) << event->user;
        ++done_;
        return offset / size_;
    }

    std::size_t size_;
    PeerId peer_;
    Octets sources_;
    Octets sinks_;
    Region source_region_;
    Region sink_region_;
    Endpoint sender_;
    Endpoint receiver_;
    std::vector<int> arrivals_;
    std::uint64_t done_ = 0;
};

inline void Pair::flood_both_ways() const {
    for (const std::size_t size : {std::size_t{64}, 5 * kib}) {
        Flow there{a, b, size, 150}, back{b, a, size, 150};
        there.finish();
        back.finish();
    }
}

}  // namespace railyard::test
