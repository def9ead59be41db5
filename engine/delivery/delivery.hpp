// A peer's request that is using a posted buffer, and a sliced transfer that several such requests serve.
#pragma once

#include <cstdint>

#include "engine/paths/path.hpp"
#include "engine/portals/entry.hpp"

namespace railyard::engine {

struct Core;
class Target;
class Transfer;

/// Whatever ends it goes in one order: admit no more copies, fence those under way, deliver the event.
/// A slice has no claim of its own. Its Link<Queued> is its place in its transfer.
class Delivery final : public Claim, public TransitOwner, public Link<> {
public:
    Delivery(Core& core, Target& target, wire::Seq seq, bool is_put)
        : core_{core}, target_{&target}, seq_{seq}, is_put_{is_put} {}

    void use_own_claim() { range_ = window(); }
    void use_part_of(Transfer& transfer, const ry_buffer& range);

    /// Receives one more copy into the range, or serves the range once more.
    ry_verdict admit(Path& path, const ry_arrival& arrival, bool report_now);

    /// The initiator no longer awaits it. `error` is none if that is how a GET is meant to end.
    void let_go(Errc error);
    /// The target gives it up, and tells the initiator so.
    void cut_off();
    void revoke() override;

    [[nodiscard]] bool is_put() const { return is_put_; }

private:
    void released(const Transit& transit, ry_outcome outcome, Bytes fetched) override;
    void close(Errc error);
    void finish();

    Core& core_;
    Target* target_;  ///< Null once its number needs it no more.
    Transfer* transfer_ = nullptr;
    wire::Seq seq_;
    ry_buffer range_{};
    PathId path_ = PathId::none;
    Errc error_ = Errc::none;
    bool is_put_;
    bool is_closing_ = false;
    bool report_now_ = false;
};

/// Matched once, for its whole length. Its Link<Queued> is its place among the target's open transfers.
class Transfer final : public Claim, public Link<> {
public:
    Transfer(Core& core, std::uint64_t id, bool is_put) : core_{core}, id_{id}, is_put_{is_put} {}

    [[nodiscard]] std::uint64_t id() const { return id_; }
    [[nodiscard]] bool is_put() const { return is_put_; }

    /// Its event follows when its slices have been fenced.
    void end(Errc error);
    void revoke() override { end(Errc::buffer_gone); }

private:
    friend class Delivery;

    /// A slice has left `slices_`.
    void slice_ended(Bytes landed);

    Core& core_;
    std::uint64_t id_;
    Bytes landed_;
    List<Delivery> slices_;
    Errc error_ = Errc::none;
    bool is_put_;
    bool is_ending_ = false;
    bool has_cut_off_all_ = false;
};

}  // namespace railyard::engine
