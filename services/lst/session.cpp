#include "services/lst/session.hpp"

#include <algorithm>

namespace railyard::lst {

Session::Session(const Message& request, TimePoint now)
    : id{request.get(field::session)},
      name{request.get(field::new_name)},
      features{request.get(field::features)},
      began{now} {}

std::uint32_t Session::active_tests(const Batch& batch) {
    return static_cast<std::uint32_t>(
        std::ranges::count_if(batch, [](const auto& test) { return test && test->active_units() > 0; }));
}

std::uint32_t Session::active_batches() const {
    return static_cast<std::uint32_t>(
        std::ranges::count_if(batches_, [](const auto& batch) { return active_tests(batch.second) > 0; }));
}

Status Session::admits(std::uint64_t batch, std::size_t units, Bytes memory) const {
    if (const auto found = batches_.find(batch); found != batches_.end() && active_tests(found->second) > 0)
        return Status::busy;
    const bool fits = tests_ < most_tests && units_ + units <= most_units && memory_ + memory <= most_memory;
    return fits ? Status::ok : Status::no_memory;
}

void Session::add(std::uint64_t batch, std::shared_ptr<TestClient> client) {
    ++tests_;
    if (client) {
        units_ += client->plan().units();
        memory_ += client->plan().memory_per_unit() * client->plan().units();
    }
    batches_[batch].push_back(std::move(client));
}

std::optional<Status> Session::operate(const Message& request, Message& reply) {
    const auto found = batches_.find(request.get(field::batch_id));
    if (found == batches_.end()) return Status::no_entry;
    const Batch& batch = found->second;
    const std::uint32_t active = active_tests(batch);
    switch (request.get(field::batch_operation)) {
        case BatchOperation::run:
            for (const auto& test : batch) {
                if (test && active == 0) test->run();
            }
            return Status::ok;
        case BatchOperation::stop:
            for (const auto& test : batch) {
                if (test) request.get(field::batch_aborts) != 0 ? test->abort() : test->stop();
            }
            return Status::ok;
        case BatchOperation::query: {
            const std::uint32_t number = request.get(field::batch_test);
            if (number > batch.size()) return Status::no_entry;
            if (number == 0) {
                reply.set(field::active, active);
            } else if (const auto& test = batch[number - 1]) {
                reply.set(field::active, static_cast<std::uint32_t>(test->active_units()));
            }
            return Status::ok;
        }
    }
    return std::nullopt;
}

void Session::abort() {
    for (const auto& [number, batch] : batches_) {
        for (const auto& test : batch) {
            if (test && test->active_units() > 0) test->abort();
        }
    }
}

}  // namespace railyard::lst
