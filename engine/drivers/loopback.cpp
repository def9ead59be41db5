#include "engine/drivers/loopback.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "wire/buffer.hpp"
#include "wire/nid.hpp"

namespace railyard::engine {
namespace {

class Loopback {
public:
    Loopback(const ry_host& host, std::uint32_t pid) : host_{host}, pid_{pid} {}

    static Loopback& of(ry_ni* ni) { return *reinterpret_cast<Loopback*>(ni); }

    void describe(ry_ni_info& info) const {
        info.state = RY_NI_UP;
        info.nid = wire::to_abi(Nid::loopback());
        info.pid = pid_;
        info.numa_node = -1;
    }

    void send(std::span<ry_msg* const> messages) {
        sent_.insert(sent_.end(), messages.begin(), messages.end());
    }

    void recv(std::uint64_t token, ry_msg* sink) {
        const auto wanted = std::ranges::find(wanted_, token, &Wanted::token);
        ry_msg* source = wanted->source;
        wanted_.erase(wanted);
        if (sink != nullptr && source != nullptr) copy(source->buffer, sink->buffer);
        if (sink != nullptr) ended_.push_back({sink, source != nullptr ? RY_DONE : RY_MAY_HAVE_ARRIVED});
        if (source != nullptr) ended_.push_back({source, RY_DONE});
    }

    void fence(ry_msg* message) {
        if (std::erase(sent_, message) > 0) {
            ended_.push_back({message, RY_NEVER_LEFT});
        } else if (const auto held = std::ranges::find(wanted_, message, &Wanted::source);
                   held != wanted_.end()) {
            held->source = nullptr;
            ended_.push_back({message, RY_MAY_HAVE_ARRIVED});
        }
    }

    [[nodiscard]] bool has_work() const { return !sent_.empty() || !ended_.empty(); }

    void poll() {
        for (ry_msg* message : sent_) deliver(*message);
        sent_.clear();
        for (const auto& [message, outcome] : ended_) host_.finalize(&host_, message, outcome, 0);
        ended_.clear();
    }

private:
    struct Wanted {
        std::uint64_t token;
        ry_msg* source;  ///< Null once it is fenced.
    };
    struct Ended {
        ry_msg* message;
        ry_outcome outcome;
    };

    static void copy(ry_buffer from, const ry_buffer& to) {
        wire::for_each_piece(to, [&](std::uint8_t* piece, std::size_t size, const ry_segment&) {
            const auto length = static_cast<std::uint32_t>(size);
            // A user may send a posted buffer to itself.
            wire::for_each_piece({from.segments, from.offset, length},
                                 [&](const std::uint8_t* part, std::size_t count, const ry_segment&) {
                                     std::memmove(piece, part, count);
                                     piece += count;
                                 });
            from = wire::after(from, length);
        });
    }

    void deliver(ry_msg& message) {
        ry_arrival arrival{sizeof(ry_arrival), 0, message.header.src, message.header, nullptr, ++last_token_};
        if (message.header.payload_length <= RY_INLINE_BYTES) {
            if (message.header.payload_length > 0) wire::gather(message.buffer, payload_.data());
            arrival.payload = payload_.data();
        }
        wanted_.push_back({arrival.token, &message});
        if (host_.parse(&host_, &arrival) != RY_WANTED) recv(arrival.token, nullptr);
    }

    const ry_host& host_;
    std::uint32_t pid_;
    std::uint64_t last_token_ = 0;
    std::vector<ry_msg*> sent_;
    std::vector<Wanted> wanted_;
    std::vector<Ended> ended_;
    std::array<std::uint8_t, RY_INLINE_BYTES> payload_{};
};

constexpr ry_lnd make_table() {
    ry_lnd table{};
    table.size = sizeof table;
    table.abi = RY_LND_ABI;
    table.name = "lo";
    table.startup = [](const ry_lnd*, const ry_host* host, const ry_start* start, ry_ni** ni, ry_error*) {
        *ni = reinterpret_cast<ry_ni*>(new Loopback{*host, start->pid});
        return RY_OK;
    };
    table.shutdown = [](ry_ni* ni) { delete &Loopback::of(ni); };
    table.describe = [](ry_ni* ni, ry_ni_info* info) { Loopback::of(ni).describe(*info); };
    table.send = [](ry_ni* ni, const ry_link*, ry_msg* const* messages, std::size_t count) {
        Loopback::of(ni).send({messages, count});
        return count;
    };
    table.recv = [](ry_ni* ni, std::uint64_t token, ry_msg* sink) { Loopback::of(ni).recv(token, sink); };
    table.fence = [](ry_ni* ni, ry_msg* message) { Loopback::of(ni).fence(message); };
    table.poll = [](ry_ni* ni, std::int64_t) {
        if (!Loopback::of(ni).has_work()) return 0;
        Loopback::of(ni).poll();
        return 1;
    };
    table.arm = [](ry_ni* ni) -> std::int64_t { return Loopback::of(ni).has_work() ? 0 : RY_NEVER; };
    table.query = [](ry_ni*, const ry_process*, ry_link_facts*) { return RY_OK; };
    table.ctl = [](ry_ni*, ry_command, const void*) { return RY_UNSUPPORTED; };
    return table;
}

}  // namespace

const ry_lnd& loopback_driver() {
    static constexpr ry_lnd table = make_table();
    return table;
}

}  // namespace railyard::engine
