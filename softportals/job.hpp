// One put or get, on the wire and at either end.
#pragma once

#include <portals4.h>

#include <array>
#include <cstdint>

#include "softportals/memory.hpp"
#include "wire/bytes.hpp"

namespace railyard::softportals {

/// The initiator dials, greets, and sends requests. The target answers each of them, in order. A put and a
/// reply are followed by `length` bytes.
struct Frame {
    enum class Kind : std::uint16_t { greeting = 1, put, get, ack, reply };
    static constexpr std::size_t size = 40;
    using Octets = std::array<std::uint8_t, size>;
    /// A greeting has this in `bits`, its lane in `index`, its own pid in `offset`, and the target in `data`.
    static constexpr std::uint64_t magic = 0x3130'346c'7470'7972;  // "ryptl401"

    [[nodiscard]] Octets encode() const {
        Octets out;
        wire::store(&out[0], static_cast<std::uint16_t>(kind));
        wire::store(&out[2], failure);
        wire::store(&out[4], index);
        wire::store(&out[8], length);
        wire::store(&out[16], offset);
        wire::store(&out[24], bits);
        wire::store(&out[32], data);
        return out;
    }
    [[nodiscard]] static Frame decode(const std::uint8_t* in) {
        return {static_cast<Kind>(wire::load<std::uint16_t>(in)),
                wire::load<std::uint16_t>(in + 2),
                wire::load<std::uint32_t>(in + 4),
                wire::load<std::uint64_t>(in + 8),
                wire::load<std::uint64_t>(in + 16),
                wire::load<std::uint64_t>(in + 24),
                wire::load<std::uint64_t>(in + 32)};
    }

    Kind kind{};
    std::uint16_t failure = PTL_NI_OK;
    std::uint32_t index = 0;
    std::uint64_t length = 0;
    std::uint64_t offset = 0;
    std::uint64_t bits = 0;
    std::uint64_t data = 0;
};

inline constexpr std::uint64_t largest_message = 1U << 30U;

[[nodiscard]] inline std::uint64_t number_of(ptl_process_t process) {
    return std::uint64_t{process.phys.nid} << 32U | process.phys.pid;
}

struct Job {
    [[nodiscard]] bool is_put() const { return request.kind == Frame::Kind::put; }

    Frame request{};
    Frame answer{};  ///< Its `length` is what moves into or out of the target's memory, from `offset` on.
    ptl_process_t peer{};
    std::uint64_t key = 0;     ///< Of the descriptor or the entry.
    Memory* memory = nullptr;  ///< Set for as long as the job counts among its users.
    std::uint64_t offset = 0;  ///< Within `memory`.
    void* user_ptr = nullptr;
    bool wants_ack = false;
    bool holds_others_up = false;  ///< Its entry is one that many initiators fill.
};

/// The side of an interface that gives jobs their meaning. None of these calls back.
class Jobs {
public:
    virtual ~Jobs() = default;
    /// The whole of a put was written.
    virtual void sent(Job& job) = 0;
    /// The initiator's job is over, as its `answer` says.
    virtual void answered(Job& job) = 0;
    /// A request has come. Fills in the answer, and the memory if there is a match.
    virtual void match(Job& job) = 0;
    /// The target's job is done with its memory.
    virtual void served(Job& job) = 0;
    virtual void lost(ptl_process_t peer, int error) = 0;
};

}  // namespace railyard::softportals
