// Drives the software provider from the node's loop, on the user's own memory.
#include <portals4_soft.h>

#include "plugins/ptl4/library.hpp"
#include "plugins/ptl4/soft.hpp"
#include "wire/buffer.hpp"

namespace railyard::ptl4 {
namespace {

class Direct final : public Adapter {
public:
    explicit Direct(std::unique_ptr<Library> library) : library_{std::move(library)} {
        PtlSoftTakeProgress(library_->handle(), library_->handle(Library::Queue::arrivals), &descriptor_);
    }

    Library& library() override { return *library_; }
    void start(const Call& call) override {
        if (const auto event = library_->perform(call)) results_.push_back(*event);
        has_events_ = true;
    }

    [[nodiscard]] int descriptor() const override { return descriptor_; }
    void progress() override {
        PtlSoftProgress(library_->handle());
        has_events_ = true;
    }
    [[nodiscard]] bool has_events() const override { return has_events_; }

    /// Arrivals come before completions: a lost peer's cause is among them, and its failures are not.
    std::optional<Event> next_event() override {
        std::optional<Event> event;
        if (!results_.empty()) {
            event = results_.back();
            results_.pop_back();
        }
        if (!event) event = library_->take_event(Library::Queue::arrivals);
        if (!event) event = library_->take_event(Library::Queue::completions);
        has_events_ = event.has_value();
        return event;
    }

    void lend(SlotKey transfer, const ry_buffer& buffer, bool /*is_source*/) override {
        std::vector<ptl_iovec_t>& pieces = library_->bulk(transfer).pieces;
        pieces.clear();
        wire::for_each_piece(buffer, [&](std::uint8_t* start, std::size_t length, const ry_segment&) {
            pieces.push_back({start, length});
        });
    }
    void collect(SlotKey /*transfer*/, const ry_buffer& /*sink*/) override {}
    void reclaim(SlotKey transfer) override {
        const Library::Bulk& bulk = library_->bulk(transfer);
        if (bulk.descriptor) PtlSoftMDDetach(*bulk.descriptor);
        if (bulk.entry) PtlSoftMEDetach(*bulk.entry);
    }

    bool abort(PortalsId peer) override {
        PtlSoftAbort(library_->handle(), {{peer.nid, peer.pid}});
        has_events_ = true;
        return true;
    }
    bool query(PortalsId peer, ry_link_facts& facts) override {
        ptl_soft_facts_t known{};
        PtlSoftFacts(library_->handle(), {{peer.nid, peer.pid}}, &known);
        facts.moved_bytes = known.moved_bytes;
        facts.silent_ns = known.silent_ns;
        return true;
    }

private:
    std::unique_ptr<Library> library_;
    int descriptor_ = -1;
    std::vector<Event> results_;
    bool has_events_ = true;
};

}  // namespace

std::unique_ptr<Adapter> make_direct(std::unique_ptr<Library> library) {
    return std::make_unique<Direct>(std::move(library));
}

}  // namespace railyard::ptl4
