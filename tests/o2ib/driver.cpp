#include "tests/o2ib/driver.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <chrono>
#include <cstring>
#include <stdexcept>

#include "wire/nid.hpp"

namespace railyard::test {
namespace {

using Clock = std::chrono::steady_clock;

Driver& self(const ry_host* host) { return *static_cast<Driver*>(host->context); }

}  // namespace

Driver::Driver(const Written& settings) {
    host_.size = sizeof host_;
    host_.context = this;
    host_.parse = [](const ry_host* host, const ry_arrival* arrival) {
        self(host).arrivals.push_back(*arrival);
        return self(host).verdict;
    };
    host_.finalize = [](const ry_host*, ry_msg* msg, ry_outcome outcome, std::uint32_t fetched) {
        static_cast<Parcel*>(msg)->outcome = outcome;
        static_cast<Parcel*>(msg)->fetched = fetched;
    };
    host_.notify = [](const ry_host* host, const ry_note* note) {
        if (note->cause != nullptr) self(host).notes.emplace_back(note->cause);
    };
    host_.watch = [](const ry_host* host, int descriptor, std::uint32_t events, ry_watcher* watcher) {
        self(host).watchers_.erase(descriptor);
        if (events != 0) self(host).watchers_[descriptor] = watcher;
        return RY_OK;
    };
    host_.log = [](const ry_host* host, ry_log_level level, const char* text) {
        (self(host).log += text) += '\n';
        if (level == RY_LOG_ERROR) ++self(host).errors;
    };

    void* library = ::dlopen(RAILYARD_PLUGINS "/railyard-o2ib.so", RTLD_NOW);
    if (library == nullptr) throw std::runtime_error{::dlerror()};
    table_ = reinterpret_cast<decltype(&ry_lnd_entry)>(::dlsym(library, "ry_lnd_entry"))();
    const Tuned tuned{settings};
    const ry_start start{sizeof start, 0, "a0", wire::o2ib_type, 0, RY_LUSTRE_PID, 7, tuned.data()};
    if (ry_error error{}; table_->startup(table_, &host_, &start, &ni_, &error) != RY_OK)
        throw std::runtime_error{error.cause};
}

Driver::~Driver() { table_->shutdown(ni_); }

void Driver::until(const std::function<bool()>& holds) {
    for (const auto end = Clock::now() + 30s; !holds();) {
        if (Clock::now() > end) throw std::runtime_error{"waited in vain; the log is:\n" + log};
        std::vector<pollfd> descriptors;
        descriptors.reserve(watchers_.size());
        for (const auto& [descriptor, watcher] : watchers_) descriptors.push_back({descriptor, POLLIN, 0});
        ::poll(descriptors.data(), descriptors.size(), table_->arm(ni_) == 0 ? 0 : 1);
        for (const pollfd& ready : descriptors) {
            if (ready.revents != 0) watchers_[ready.fd]->ready(watchers_[ready.fd], RY_READABLE);
        }
        table_->poll(ni_, Clock::now().time_since_epoch().count());
    }
}

ry_outcome Driver::outcome_of(const Parcel& parcel) {
    until([&] { return parcel.outcome.has_value(); });
    return parcel.outcome.value_or(RY_DONE);
}

Parcel& Driver::make(const Octets& bytes) {
    Parcel& parcel = parcels_.emplace_back();
    parcel.memory.resize(bytes.size() + 2 * Parcel::margin);
    std::ranges::copy(bytes, parcel.memory.begin() + Parcel::margin);
    parcel.region = {sizeof parcel.region, static_cast<std::uint32_t>(parcels_.size()), RY_MEMORY_HOST,
                     parcel.memory.data(), parcel.memory.size()};
    if (ry_error error{}; table_->register_memory(ni_, &parcel.region, &error) != RY_OK)
        throw std::runtime_error{error.cause};
    parcel.segment = {parcel.memory.data(), parcel.memory.size(), &parcel.region};
    parcel.buffer = {&parcel.segment, Parcel::margin, static_cast<std::uint32_t>(bytes.size())};
    return parcel;
}

Parcel& Driver::send(std::uint32_t type, const Octets& bytes, std::uint32_t flags) {
    Parcel& parcel = make(bytes);
    const ry_link link{{wire::from_nid4(kernel_nid), RY_LUSTRE_PID}, 0};
    parcel.flags = flags;
    parcel.header = {link.peer,
                     {wire::from_nid4(our_nid), RY_LUSTRE_PID},
                     type,
                     type == RY_GET ? 0 : parcel.buffer.length,
                     {}};
    ry_msg* msg = &parcel;
    table_->send(ni_, &link, &msg, 1);
    return parcel;
}

}  // namespace railyard::test
