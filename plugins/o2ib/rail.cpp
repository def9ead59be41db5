#include "plugins/o2ib/rail.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "platform/descriptor.hpp"
#include "plugins/kit/ip_net.hpp"

namespace railyard::o2ib {
namespace {

constexpr int backlog = 1024;
constexpr int most_events_in_a_poll = 16;
constexpr Duration longest_linger = 50ms;

[[noreturn]] void fail_for_no_device(const std::string& interface) {
    // rdma-core takes a device that it may not open for one that is not there.
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator{"/dev/infiniband", unreadable}) {
        const std::string path = entry.path();
        if (path.starts_with("/dev/infiniband/uverbs") && ::eaccess(path.c_str(), R_OK | W_OK) != 0)
            fail("cannot open " + path, EACCES);
    }
    throw Failure{
        {Errc::bad_config, fmt::format("interface '{}' has no RDMA device", interface),
         "name an IPoIB or RoCE interface (`rdma link` lists them), load its driver and rdma_ucm, and "
         "install ibverbs-providers; or put it on a tcp net"}};
}

EventChannel open_channel(const std::string& interface) {
    if (::eaccess("/dev/infiniband/rdma_cm", R_OK | W_OK) != 0) {
        if (errno == ENOENT) fail_for_no_device(interface);
        fail("cannot open /dev/infiniband/rdma_cm");
    }
    EventChannel channel{rdma_create_event_channel()};
    if (!channel && (errno == ENODEV || errno == ENOENT)) fail_for_no_device(interface);
    make_nonblocking(need(channel.get(), "cannot open the RDMA connection manager")->fd);
    return channel;
}

}  // namespace

Rail::Rail(Context& context, const std::string& interface, bool listens)
    : context_{context},
      events_{open_channel(interface)},
      anchor_{bind(interface, listens)},
      adapter_{context, *events_, *anchor_},
      cm_watch_{context.host, events_->fd},
      device_watch_{context.host, adapter_.device.context().async_fd},
      completion_watch_{context.host, adapter_.completions.descriptor()} {
    // Too low a limit on locked memory shows now, and not at the first connection.
    std::ignore = adapter_.receives(receives_for(adapter_.shape.terms.depth));
    if (listens) adapter_.own_port = context.settings.port_of(context.self.pid).value_or(0);
    if (listens) need_success(rdma_listen(anchor_.get(), backlog), "cannot listen");
    if (const unsigned threshold = context.settings.error_threshold; threshold > 0) {
        counters_.emplace(adapter_.device.port_folder(), threshold);
        counter_watch_.emplace(context.host, counters_->descriptor());
    }
    describe_to_log();
}

Rail::~Rail() {
    for (auto& [peer, link] : links_) link.reset();
    closed_.clear();
}

CmId Rail::bind(const std::string& interface, bool listens) {
    if (context_.self.pid == RY_LUSTRE_PID) keep_clear_of_kernel(*events_, context_.self.nid, 0).value();
    CmId id = make_id(*events_, nullptr);
    const std::uint16_t port = listens ? context_.settings.port_of(context_.self.pid).value_or(0) : 0;
    const int error_number = bind_id(*id, context_.self.nid, port);
    if (error_number == 0 && id->verbs != nullptr) return id;
    if (error_number == 0 || error_number == ENODEV || error_number == EADDRNOTAVAIL)
        fail_for_no_device(interface);

    Error error = platform::system_error(fmt::format("cannot listen on RDMA port {} of {}", port, interface),
                                         error_number);
    if (error_number == EADDRINUSE) {
        error.cure = fmt::format("if another node or the kernel's LNet has it, {}", kit::use_another_pid);
    } else if (error_number == EACCES && port != 0 && kit::is_privileged(port)) {
        error.cure = fmt::format("{}; or run as root, or grant CAP_NET_BIND_SERVICE", kit::use_another_pid);
    } else {
        fail(fmt::format("cannot open the RDMA device of {}", interface), error_number);
    }
    throw Failure{std::move(error)};
}

void Rail::describe_to_log() const {
    const Settings& settings = context_.settings;
    const Shape& shape = adapter_.shape;
    const bool has_windows = adapter_.memory.uses_windows();
    const bool is_cut = shape.terms.depth < settings.peer_credits || shape.terms.fragments < most_fragments ||
                        shape.reads < settings.rdma_reads || shape.shared_receives < settings.shared_receives;
    context_.log(
        is_cut || !has_windows ? RY_LOG_INFO : RY_LOG_DEBUG,
        fmt::format("{} allows queue depth {}, {} fragments, {} RDMA reads and {} shared receives; {}",
                    adapter_.device.name(), shape.terms.depth, shape.terms.fragments, shape.reads,
                    shape.shared_receives,
                    has_windows ? "each transfer binds a memory window"
                                : "without memory windows, each transfer registers its buffer"));
}

Link* Rail::find(const ry_process& peer) {
    const auto found = links_.find(peer);
    return found != links_.end() ? &found->second : nullptr;
}

Link& Rail::link_to(const ry_process& peer) {
    return links_.try_emplace(peer, adapter_, closed_, peer).first->second;
}

void Rail::send(const ry_link& to, std::span<ry_msg* const> msgs) { link_to(to.peer).send(to.flags, msgs); }

void Rail::report_all(const Fault& fault) {
    for (const auto& [peer, link] : links_) {
        if (!link.is_idle()) context_.report(peer, fault);
    }
}

bool Rail::poll() {
    adapter_.completions.collect();
    bool has_worked = !adapter_.completions.ready().empty() || !adapter_.busy.empty();
    take_completions();
    has_worked = take_events() || has_worked;
    if (!adapter_.alarms.empty() && adapter_.alarms.begin()->due <= context_.now) {
        ring_alarms();
        has_worked = true;
    }
    flush();
    closed_.clear();
    return has_worked;
}

TimePoint Rail::arm() {
    const auto has_work = [&] {
        return !adapter_.completions.ready().empty() || !adapter_.busy.empty() || !closed_.empty();
    };
    if (!has_work()) adapter_.completions.arm();
    if (has_work()) return {};
    return adapter_.alarms.empty() ? TimePoint::max() : adapter_.alarms.begin()->due;
}

void Rail::take_completions() {
    std::vector<ibv_wc>& ready = adapter_.completions.ready();
    for (const ibv_wc& completion : ready) {
        const auto found = adapter_.by_queue_pair.find(completion.qp_num);
        if (found != adapter_.by_queue_pair.end()) found->second->complete(completion);
    }
    ready.clear();
}

void Rail::flush() {
    // A connection that wakes itself is flushed again only in the next turn.
    List<Busy> turn;
    turn.swap(adapter_.busy);
    while (!turn.empty()) static_cast<Connection&>(turn.front()).flush();
}

void Rail::ring_alarms() {
    // A transfer that has ended, though we have not looked yet, is not late.
    adapter_.completions.collect_all();
    take_completions();
    while (!adapter_.alarms.empty() && adapter_.alarms.begin()->due <= context_.now) {
        auto& link = static_cast<Link&>(*adapter_.alarms.begin());
        link.unlink();
        link.ring();
        if (link.is_spent()) links_.erase(ry_process{link.peer()});
    }
}

bool Rail::take_events() {
    if (completion_watch_.take()) adapter_.completions.take_wake_ups();
    const bool has_device_events = device_watch_.take();
    if (has_device_events) take_device_events();
    const bool has_cm_events = cm_watch_.take();
    if (has_cm_events) take_cm_events();
    if (counters_ && counter_watch_ && counter_watch_->take()) {
        counters_->clear();
        const std::string cause = fmt::format("{} counts {} or more errors a second", adapter_.device.name(),
                                              context_.settings.error_threshold);
        context_.log(RY_LOG_WARNING, cause);
        report_all({RY_SIDE_LOCAL, cause, RY_NOTE_ERRORS});
    }
    return has_device_events || has_cm_events;
}

void Rail::take_device_events() {
    for (int count = 0; count < most_events_in_a_poll && !is_lost_; ++count) {
        const auto event = adapter_.device.next_event();
        if (!event) return;
        const char* what = ibv_event_type_str(event->type);
        context_.log(RY_LOG_DEBUG, fmt::format("{} reports: {}", adapter_.device.name(), what));
        is_lost_ = event->type == IBV_EVENT_DEVICE_FATAL || event->type == IBV_EVENT_CQ_ERR ||
                   event->type == IBV_EVENT_SRQ_ERR;
        const auto found = adapter_.by_queue_pair.find(event->queue_pair);
        if (found != adapter_.by_queue_pair.end())
            found->second->close({RY_SIDE_UNKNOWN, fmt::format("the queue pair broke ({})", what)});
    }
}

void Rail::take_cm_events() {
    rdma_cm_event* original = nullptr;
    for (int count = 0; count < most_events_in_a_poll && rdma_get_cm_event(events_.get(), &original) == 0;
         ++count) {
        const CmEvent event{*original};
        rdma_ack_cm_event(original);
        if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST) {
            take_call(event);
        } else if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
            is_lost_ = true;
        } else if (event.type == RDMA_CM_EVENT_ADDR_CHANGE) {
            adapter_.has_moved = true;
        } else if (auto* connection = static_cast<Connection*>(event.id->context)) {
            // The peer's last messages come before its farewell.
            adapter_.completions.collect_all();
            take_completions();
            connection->handle(event);
        }
    }
}

void Rail::take_call(const CmEvent& event) {
    CmId id{event.id};
    Message request;
    const char* fault = decode(event.data(), request, adapter_.fragments);
    const ry_process caller{wire::from_nid4(request.from.nid), pid_of(request.from.stamp)};
    const Link* link = find(caller);
    const End self{wire::to_nid4(context_.self.nid), link != nullptr ? link->stamp() : context_.stamp()};
    const QueuePairCount held{adapter_.by_queue_pair.size(), link != nullptr ? link->connection_count() : 0};

    std::optional<Reason> reason = fault != nullptr || !is_who_it_claims(*id, caller)
                                       ? Reason::fatal
                                       : objection_to(request, self, held);
    if ((!reason || reason == Reason::no_resources) && !adapter_.device.carries(*id)) {
        adapter_.has_moved = true;
        reason = Reason::no_resources;
    }
    if (!reason) return link_to(caller).accept(std::move(id), request, event.reads);

    context_.log(reason == Reason::stale ? RY_LOG_DEBUG : RY_LOG_WARNING,
                 fmt::format("rejected {} with reason {}",
                             fault != nullptr ? fault
                                              : "a call from " + wire::from_abi(caller).to_string(
                                                                     wire::assigned_net_types()),
                             static_cast<int>(*reason)));
    const auto reject = encode(Reject{*reason, self.stamp, adapter_.shape.terms});
    rdma_reject(id.get(), reject.data(), reject.size());
}

bool Rail::is_who_it_claims(rdma_cm_id& id, const ry_process& caller) const {
    const sockaddr_in& from = id.route.addr.dst_sin;
    const bool needs_privilege = context_.settings.require_privileged_port && caller.pid == RY_LUSTRE_PID;
    return from.sin_family == AF_INET && wire::fits_nid4(caller.nid) &&
           from.sin_addr.s_addr == address_of(caller.nid, 0).sin_addr.s_addr &&
           (!needs_privilege || kit::is_privileged(ntohs(from.sin_port)));
}

void Rail::linger() {
    const auto end = std::chrono::steady_clock::now() + longest_linger;
    const auto is_sending = [](const auto& entry) { return entry.second.is_sending(); };
    while (std::ranges::any_of(links_, is_sending) && std::chrono::steady_clock::now() < end) {
        adapter_.completions.collect_all();
        // The engine must hear of no more arrivals.
        std::erase_if(adapter_.completions.ready(),
                      [](const ibv_wc& done) { return !QueuePair::is_send(done); });
        take_completions();
        std::this_thread::sleep_for(100us);
    }
}

}  // namespace railyard::o2ib
