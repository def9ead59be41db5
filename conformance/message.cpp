#include "conformance/message.hpp"

#include <cstring>

#include "wire/header.hpp"
#include "wire/nid.hpp"

namespace railyard::conformance {
namespace {

/// Differs for each seed and place, and has no byte that could be taken for a blank or for poison.
std::vector<std::uint8_t> pattern(std::uint64_t seed, std::size_t size) {
    std::vector<std::uint8_t> bytes(size);
    for (std::uint8_t& byte : bytes) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        byte = static_cast<std::uint8_t>(seed >> 56U);
        if (byte == Loan::blank || byte == Loan::poison) --byte;
    }
    return bytes;
}

/// The same address on another net: even a plugin that wrongly dials it reaches only this process.
ry_process beyond(ry_process process) {
    process.nid.net_number[1] ^= 1U;
    return process;
}

}  // namespace

const char* name_of(ry_outcome outcome) {
    constexpr std::array names{"RY_DONE", "RY_FETCHED", "RY_NEVER_LEFT", "RY_MAY_HAVE_ARRIVED"};
    const auto index = static_cast<std::size_t>(outcome);
    return index < names.size() ? names[index] : "an unknown outcome";
}

std::string Plan::to_string() const {
    constexpr std::array names{"an ACK", "a PUT", "a GET", "a REPLY"};
    return fmt::format("{} of {} bytes", names.at(type), near.length);
}

Message::Message(Record& record, Arena& arena, const Plan& planned, std::uint64_t id,
                 const ry_process& sender, const ry_process& receiver)
    : plan{planned},
      from{sender},
      to{receiver},
      near{arena, plan.near},
      far{arena, plan.far.value_or(plan.near)},
      record_{record},
      name_{plan.to_string()},
      payload_{pattern(id, near.length())} {
    const bool is_routed = (plan.link_flags & RY_LINK_GATEWAY) != 0;
    header_ = {is_routed ? beyond(to) : to,
               is_routed ? beyond(from) : from,
               plan.type,
               is_get() ? 0 : near.length(),
               {}};
    std::ranges::copy(pattern(~id, sizeof header_.command), header_.command);
    wire::field::ObjectCookie::set(header_, id);
    if (is_get()) wire::field::GetLength::set(header_, near.length());
    near.msg()->header = header_;
    near.msg()->flags = plan.flags;
    (is_get() ? far : near).fill(payload_);
}

std::uint64_t Message::id_in(const ry_header& header) { return wire::field::ObjectCookie::get(header); }

bool Message::is_over() const {
    if (has_failed()) return true;
    if (!near.outcome || !has_arrived || token || far.is_held) return false;
    const bool needs_reply = is_get() && is_served && !is_fetch;
    return !needs_reply || (reply != nullptr && reply->is_over());
}

void Message::arrive(const ry_process& at, const ry_arrival& arrival) {
    constexpr wire::ProcessEqual same;
    record_.require(same(at, to), Rule::delivery, "{} arrived at the wrong interface", name_);
    record_.require(!std::exchange(has_arrived, true), Rule::delivery, "{} arrived twice", name_);
    record_.require(near.outcome != RY_NEVER_LEFT, Rule::outcome, "{} ended RY_NEVER_LEFT, and then arrived",
                    name_);
    const ry_header& header = arrival.header;
    for (const auto& [field, is_kept] : {std::pair{"dest", same(header.dest, header_.dest)},
                                         {"src", same(header.src, header_.src)},
                                         {"type", header.type == header_.type},
                                         {"payload_length", header.payload_length == header_.payload_length},
                                         {"command", std::ranges::equal(header.command, header_.command)}}) {
        record_.require(is_kept, Rule::header, "{} arrived with another `{}` in its header", name_, field);
    }
    record_.require(same(arrival.from, from), Rule::header, "{} came from {}, but `from` says {}", name_,
                    wire::from_abi(from).to_string(), wire::from_abi(arrival.from).to_string());

    is_fetch = (arrival.flags & RY_ARRIVAL_FETCH) != 0;
    record_.require(!is_fetch || is_get(), Rule::header, "{} arrived with RY_ARRIVAL_FETCH", name_);
    record_.require(!is_fetch || (plan.link_flags & RY_LINK_GATEWAY) == 0, Rule::gateway,
                    "{}, sent with RY_LINK_GATEWAY, arrived with RY_ARRIVAL_FETCH", name_);
    if (header.payload_length == 0) return;
    record_.require(arrival.payload != nullptr || header.payload_length > RY_INLINE_BYTES,
                    Rule::inline_payload, "{} came to parse with no `payload`", name_);
    if (arrival.payload == nullptr) return;
    check_payload({static_cast<const std::uint8_t*>(arrival.payload), header.payload_length},
                  Rule::inline_payload);
}

void Message::finalize(Loan& loan, ry_outcome outcome, std::uint32_t fetched) {
    check_outcome(loan, outcome);
    const Loan::Contents contents = loan.seal();
    loan.outcome = outcome;
    loan.fetched = fetched;
    const std::span bytes{contents.bytes};
    const bool is_sink = (&loan == &near) == is_get();
    record_.require(contents.are_guards_whole, Rule::bounds,
                    "for {}, it wrote outside the {} bytes of the {}", name_, bytes.size(),
                    is_sink ? "sink" : "source");
    if (!is_sink) {
        record_.require(std::ranges::equal(bytes, std::span{payload_}.first(bytes.size())), Rule::bounds,
                        "it wrote to the source of {}", name_);
        return;
    }
    if (outcome != RY_DONE && outcome != RY_FETCHED) return;
    record_.require(outcome == RY_FETCHED || !is_fetch || !is_served || far.is_fenced, Rule::outcome,
                    "{} was served as a fetch, but ended RY_DONE and not RY_FETCHED", name_);

    std::size_t placed = is_get() ? 0 : bytes.size();
    if (outcome == RY_FETCHED) {
        placed = is_served ? far.length() : 0;
        // A target that lets go of its source before any of it has moved has, in effect, refused.
        if (fetched == 0 && far.is_fenced) placed = 0;
        record_.require(fetched == placed, Rule::outcome, "{} was given {} bytes, but `fetched` is {}", name_,
                        placed, fetched);
    }
    check_payload(bytes.first(placed), Rule::payload);
    const auto is_blank = [](std::uint8_t byte) { return byte == Loan::blank; };
    record_.require(far.is_fenced || std::ranges::all_of(bytes.subspan(placed), is_blank), Rule::bounds,
                    "{} ended {} with {} bytes placed, but more of its sink was written", name_,
                    name_of(outcome), placed);
}

void Message::check_outcome(const Loan& loan, ry_outcome outcome) const {
    const bool is_send = &loan == &near;
    record_.require(outcome != RY_FETCHED || (is_send && is_fetch), Rule::outcome,
                    "the {} of {} ended RY_FETCHED, which is only for a GET that arrived as a fetch",
                    is_send ? "send" : "recv", name_);
    record_.require(outcome != RY_NEVER_LEFT || !is_send || !has_arrived, Rule::outcome,
                    "{} arrived, and then ended RY_NEVER_LEFT", name_);
}

void Message::check_payload(std::span<const std::uint8_t> bytes, Rule rule) const {
    const auto [got, sent] = std::ranges::mismatch(bytes, payload_);
    if (got == bytes.end()) return;
    const auto at = got - bytes.begin();
    const bool is_poison = std::all_of(got, got + std::min<std::ptrdiff_t>(bytes.end() - got, 4),
                                       [](std::uint8_t byte) { return byte == Loan::poison; });
    record_.require(!is_poison || !(is_get() ? far : near).is_sealed(), Rule::hands_off,
                    "from byte {} on, the source of {} was read after it was given back", at, name_);
    record_.require(*got != Loan::blank, rule,
                    "byte {} of {} was never placed, or came from outside the source", at, name_);
    record_.fail(rule, fmt::format("byte {} of {} is {:#04x}, but {:#04x} was sent", at, name_, *got, *sent));
}

void Message::require_success() const {
    for (const Loan* loan : {&near, &far}) {
        const ry_outcome outcome = loan->outcome.value_or(RY_DONE);
        record_.require(outcome < RY_NEVER_LEFT, Rule::delivery, "the {} of {} ended {}{}",
                        loan == &near ? "send" : "recv", name_, name_of(outcome),
                        has_arrived && !is_served ? "; a message that nobody wants has not failed" : "");
    }
    record_.require(!is_fetch || !is_served || near.outcome == RY_FETCHED, Rule::outcome,
                    "{} ended RY_DONE before it was served as a fetch", name_);
    if (reply != nullptr) reply->require_success();
}

}  // namespace railyard::conformance
