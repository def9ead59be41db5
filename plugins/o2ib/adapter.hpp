// What all the connections of one interface share, for as long as its adapter is there.
#pragma once

#include <fmt/core.h>

#include <boost/intrusive/set.hpp>
#include <memory>
#include <unordered_map>
#include <vector>

#include "plugins/o2ib/completions.hpp"
#include "plugins/o2ib/context.hpp"

namespace railyard::o2ib {

struct Alarm : boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    friend bool operator<(const Alarm& a, const Alarm& b) { return a.due < b.due; }
    TimePoint due{};
};

/// Its hook is its place among the connections that have something to post.
struct Busy : platform::Link<> {};

struct Adapter {
    Adapter(Context& its_context, rdma_event_channel& its_events, const rdma_cm_id& bound)
        : context{its_context},
          events{its_events},
          device{bound},
          shape{fitted_shape()},
          completions{device, context.tally, device.completion_vector(context.serial), shape.shared_receives},
          memory{device, context.tally, context.settings.memory_windows},
          send_buffers{device},
          requests(shape.send_queue),
          entries(std::size_t{shape.send_queue} * shape.scatter_entries) {}

    [[nodiscard]] Shape fitted_shape() const {
        if (const auto fitted = fit(context.settings, device.limits())) return *fitted;
        throw Failure{{Errc::bad_config,
                       fmt::format("the queues of {} are too short for o2ib", device.name()),
                       "raise `wrq_sge`, or put its interface on a tcp net"}};
    }

    /// A worn shared queue is left to the connections that have it, and ends with the last of them.
    [[nodiscard]] std::shared_ptr<Receives> receives(unsigned count) {
        if (shape.shared_receives == 0)
            return std::make_shared<Receives>(device, context.tally, count, false);
        if (!shared_receives || shared_receives->is_worn())
            shared_receives = std::make_shared<Receives>(device, context.tally, shape.shared_receives, true);
        return shared_receives;
    }

    Context& context;
    rdma_event_channel& events;
    Device device;
    const Shape shape;
    Completions completions;
    Memory memory;
    SendBuffers send_buffers;
    std::shared_ptr<Receives> shared_receives;

    /// Room for the batch that one queue pair is putting together, and for one message's fragments.
    std::vector<ibv_send_wr> requests;
    std::vector<ibv_sge> entries;
    FragmentRoom fragments{};

    std::unordered_map<std::uint32_t, Connection*> by_queue_pair;
    List<Busy> busy;
    boost::intrusive::multiset<Alarm, boost::intrusive::constant_time_size<false>> alarms;

    std::uint16_t own_port = 0;  ///< Where we listen.
    bool has_moved = false;      ///< The address may be on another adapter or port now.
};

}  // namespace railyard::o2ib
