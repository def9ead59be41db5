#include "plugins/ptl4/soft.hpp"

#include <portals4_soft.h>

#include "platform/device.hpp"
#include "platform/link_monitor.hpp"
#include "plugins/ptl4/library.hpp"
#include "wire/buffer.hpp"

namespace railyard::ptl4 {
namespace {

class NetworkDevice final : public Device {
public:
    NetworkDevice(std::optional<std::uint32_t> number, const std::string& name)
        : number_{number}, name_{number ? "" : name} {}

    DeviceState look() override {
        monitor_.update().value();
        if (number_ && monitor_.find(name_).index == 0 && !find_name()) return {};
        const platform::InterfaceState seen = monitor_.find(name_, AF_INET);
        if (seen.index == 0 || seen.device != name_) return {};
        if (number_) number_ = PTL_SOFT_ADAPTER_OF(seen.index);
        if (!seen.address) return {.state = RY_NI_NO_ADDRESS};

        const DeviceState before = state_;
        state_.state = seen.is_up ? RY_NI_UP : RY_NI_DOWN;
        state_.adapter = PTL_SOFT_ADAPTER_OF(seen.index);
        state_.address = wire::load<std::uint32_t>(seen.address->bytes().data(), wire::ByteOrder::big);
        state_.prefix_bits = seen.prefix_bits;
        // Asking waits for the kernel's lock on all devices, so never ask when a rail has just failed.
        if (seen.is_up && state_ != before) {
            state_.bits_per_second = platform::bits_per_second(name_);
            state_.numa_node = platform::numa_node(name_);
        }
        return state_;
    }

    [[nodiscard]] int descriptor() const override { return monitor_.descriptor(); }

private:
    /// A number stays with its first device, even if that is renamed, and then with any that takes its name.
    /// Otherwise the loss of one device would renumber the others.
    bool find_name() {
        std::array<char, 16> name{};
        if (!number_ || PtlSoftDeviceName(*number_, name.data()) != PTL_OK) return false;
        name_ = name.data();
        return true;
    }

    platform::LinkMonitor monitor_ = platform::LinkMonitor::create().value();
    std::optional<std::uint32_t> number_;
    std::string name_;
    DeviceState state_;
};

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

std::unique_ptr<Device> make_network_device(std::optional<std::uint32_t> number, const std::string& name) {
    return std::make_unique<NetworkDevice>(number, name);
}

std::unique_ptr<Adapter> make_direct(std::unique_ptr<Library> library) {
    return std::make_unique<Direct>(std::move(library));
}

}  // namespace railyard::ptl4
