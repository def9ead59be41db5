#include "tests/fuzz/patch_panel.hpp"

#include <algorithm>
#include <map>

#include "engine/runtime/environment.hpp"
#include "tests/fuzz/target.hpp"
#include "wire/buffer.hpp"
#include "wire/nid.hpp"

namespace railyard::fuzz {
namespace {

constexpr Duration turn_time = 100us;

}  // namespace

class PatchPanel::Surroundings final : public engine::Environment {
public:
    explicit Surroundings(PatchPanel& panel) : panel_{panel} {}

    TimePoint now() override { return panel_.now_; }
    std::uint64_t entropy() override { return panel_.nodes_.size() + 1; }
    std::vector<std::string> interface_names() override { return {}; }
    ry_status watch(int /*descriptor*/, std::uint32_t /*events*/, ry_watcher* /*watcher*/) override {
        return RY_NO_RESOURCES;
    }
    void wait(Duration longest) override { panel_.now_ += std::clamp<Duration>(longest, turn_time, 1s); }
    void wake() override {}
    int descriptor() override { return -1; }

private:
    PatchPanel& panel_;
};

/// One interface. It copies what it sends at once, so it has nothing to fence.
class PatchPanel::Socket {
public:
    Socket(PatchPanel& panel, const ry_host& host, const ry_start& start)
        : panel_{panel},
          host_{host},
          name_{wire::to_abi(Nid{Net{start.net_type}, static_cast<std::uint32_t>(start.interface_name[0])},
                             Pid{start.pid})} {
        panel.sockets_.push_back(this);
    }
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket() { std::erase(panel_.sockets_, this); }

    static Socket& of(ry_ni* ni) { return *reinterpret_cast<Socket*>(ni); }

    void describe(ry_ni_info& info) const {
        info.state = RY_NI_UP;
        info.nid = name_.nid;
        info.pid = name_.pid;
        info.numa_node = -1;
    }

    void send(const ry_process& to, ry_msg& message) {
        Frame sent{name_, to, message.header, std::vector<std::uint8_t>(message.header.payload_length)};
        if (!sent.payload.empty()) wire::gather(message.buffer, sent.payload.data());
        done_.push_back(&message);
        std::vector<Frame> frames;
        frames.push_back(std::move(sent));
        if (panel_.tamper_) frames = panel_.tamper_(std::move(frames.front()));
        for (Frame& frame : frames) {
            const auto socket = std::ranges::find_if(panel_.sockets_, [&](const Socket* each) {
                return wire::ProcessEqual{}(each->name_, frame.to);
            });
            if (socket != panel_.sockets_.end()) (*socket)->inbox_.push_back(std::move(frame));
        }
    }

    void recv(std::uint64_t token, ry_msg* sink) {
        const auto wanted = wanted_.extract(token);
        require(!wanted.empty(), "a token is spent once");
        if (sink == nullptr) return;
        require(sink->buffer.length <= wanted.mapped().size(), "no more is read than came");
        wire::scatter(sink->buffer, wanted.mapped().data());
        done_.push_back(sink);
    }

    [[nodiscard]] bool has_work() const { return !inbox_.empty() || !done_.empty(); }

    int poll() {
        const bool had_work = has_work();
        for (ry_msg* message : std::exchange(done_, {})) host_.finalize(&host_, message, RY_DONE, 0);
        for (const Frame& frame : std::exchange(inbox_, {})) {
            ry_arrival arrival{sizeof arrival, 0, frame.from, frame.header, nullptr, ++last_token_};
            arrival.header.payload_length = static_cast<std::uint32_t>(frame.payload.size());
            const void* const nothing = this;
            if (frame.payload.size() <= RY_INLINE_BYTES)
                arrival.payload = frame.payload.empty() ? nothing : frame.payload.data();
            wanted_[arrival.token] = frame.payload;
            if (host_.parse(&host_, &arrival) != RY_WANTED) wanted_.erase(arrival.token);
        }
        return had_work ? 1 : 0;
    }

private:
    PatchPanel& panel_;
    const ry_host& host_;
    ry_process name_;
    std::vector<Frame> inbox_;
    std::map<std::uint64_t, std::vector<std::uint8_t>> wanted_;
    std::vector<ry_msg*> done_;
    std::uint64_t last_token_ = 0;
};

ry_lnd PatchPanel::driver() {
    static constexpr ry_net_type net_type{"tcp", wire::tcp_type, RY_ADDRESS_IP};
    ry_lnd table{};
    table.size = sizeof table;
    table.abi = RY_LND_ABI;
    table.name = "patch-panel";
    table.net_types = &net_type;
    table.net_type_count = 1;
    table.startup = [](const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni,
                       ry_error*) {
        *ni = reinterpret_cast<ry_ni*>(new Socket{*static_cast<const Table*>(self)->panel, *host, *start});
        return RY_OK;
    };
    table.shutdown = [](ry_ni* ni) { delete &Socket::of(ni); };
    table.describe = [](ry_ni* ni, ry_ni_info* info) { Socket::of(ni).describe(*info); };
    table.send = [](ry_ni* ni, const ry_link* link, ry_msg* const* messages, std::size_t count) {
        for (ry_msg* message : std::span{messages, count}) Socket::of(ni).send(link->peer, *message);
        return count;
    };
    table.recv = [](ry_ni* ni, std::uint64_t token, ry_msg* sink) { Socket::of(ni).recv(token, sink); };
    table.fence = [](ry_ni*, ry_msg*) {};
    table.poll = [](ry_ni* ni, std::int64_t) { return Socket::of(ni).poll(); };
    table.arm = [](ry_ni* ni) -> std::int64_t { return Socket::of(ni).has_work() ? 0 : RY_NEVER; };
    table.ctl = [](ry_ni*, ry_command, const void*) { return RY_OK; };
    return table;
}

Node& PatchPanel::start(const Config& config) {
    return nodes_.emplace_back(engine::start_node(config, {.driven_by = DrivenBy::caller},
                                                  std::make_unique<Surroundings>(*this), {{&table_}})
                                   .value());
}

void PatchPanel::run(Duration longest, const std::function<bool()>& condition) {
    for (const TimePoint end = now_ + longest; now_ < end;) {
        for (Node& node : nodes_) node.progress();
        if (condition()) return;
        TimePoint next = end;
        for (Node& node : nodes_) next = std::min(next, node.prepare_to_sleep());
        now_ = std::max(next, now_ + turn_time);
    }
}

}  // namespace railyard::fuzz
