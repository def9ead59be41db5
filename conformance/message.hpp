// One message from its send to its recv, and the rules that hold for every one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/loan.hpp"

namespace railyard::conformance {

/// What the receiver does in parse.
enum class Answer : std::uint8_t {
    take,     ///< Calls recv at once. A GET that is no fetch gets a REPLY.
    hold,     ///< RY_WANTED. The step calls recv later.
    consume,  ///< RY_CONSUMED
    decline,  ///< RY_WANTED, and recv with no message.
    fatal,    ///< RY_FATAL
};

struct Plan {
    std::uint32_t type = RY_PUT;
    Shape near{};                ///< The sender's buffer: a source, or the sink of a GET.
    std::optional<Shape> far{};  ///< The receiver's, if it differs. It is never the longer one.
    Answer answer = Answer::take;
    std::uint32_t flags = 0;
    std::uint32_t link_flags = 0;

    /// Such as "a PUT of 8 bytes".
    [[nodiscard]] std::string to_string() const;
};

class Message {
public:
    Message(Record& record, Arena& arena, const Plan& planned, std::uint64_t id, const ry_process& sender,
            const ry_process& receiver);

    /// The `id` that a header carries.
    [[nodiscard]] static std::uint64_t id_in(const ry_header& header);
    [[nodiscard]] bool is_get() const { return plan.type == RY_GET; }
    [[nodiscard]] bool has_failed() const {
        return near.outcome >= RY_NEVER_LEFT || far.outcome >= RY_NEVER_LEFT;
    }
    /// Whether nothing more is to come of it.
    [[nodiscard]] bool is_over() const;

    void arrive(const ry_process& at, const ry_arrival& arrival);
    /// Takes back `near` or `far`.
    void finalize(Loan& loan, ry_outcome outcome, std::uint32_t fetched);
    /// Once it is over: requires the outcomes of a sound link.
    void require_success() const;

    const Plan plan;
    const ry_process from, to;
    Loan near, far;
    bool has_arrived = false;
    bool is_fetch = false;
    bool is_served = false;              ///< The receiver called recv with `far`, or owes a REPLY.
    std::optional<std::uint64_t> token;  ///< While the receiver holds it.
    const Message* reply = nullptr;
    std::uint64_t arrived_at = 0,
                  received_at = 0;  ///< The receiver's count of events, at parse and finalize.

private:
    void check_outcome(const Loan& loan, ry_outcome outcome) const;
    void check_payload(std::span<const std::uint8_t> bytes, Rule rule) const;

    Record& record_;
    const std::string name_;
    ry_header header_{};
    std::vector<std::uint8_t> payload_;
};

[[nodiscard]] const char* name_of(ry_outcome outcome);

}  // namespace railyard::conformance
