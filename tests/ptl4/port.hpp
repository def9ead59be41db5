// One Portals interface with an event queue, for tests that make the API's calls themselves.
#pragma once

extern "C" {
#include <portals4.h>
}

#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace railyard::test {

inline void must(int result) {
    if (result != PTL_OK) throw std::runtime_error{"a Portals call answered " + std::to_string(result)};
}

class Port {
public:
    explicit Port(ptl_interface_t adapter = 0, ptl_pid_t pid = PTL_PID_ANY) {
        static const int initialised = PtlInit();
        must(initialised);
        must(PtlNIInit(adapter, PTL_NI_MATCHING | PTL_NI_PHYSICAL, pid, nullptr, nullptr, &ni));
        must(PtlGetPhysId(ni, &id));
        eq = make_queue(1024);
        idle_ = make_queue(1);
    }
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port() { PtlNIFini(ni); }

    [[nodiscard]] ptl_handle_eq_t make_queue(ptl_size_t size) const {
        ptl_handle_eq_t made{};
        must(PtlEQAlloc(ni, size, &made));
        return made;
    }
    void open(ptl_pt_index_t index, unsigned options = 0) const {
        must(PtlPTAlloc(ni, options, eq, index, &index));
    }

    [[nodiscard]] ptl_handle_md_t bind(void* start, std::size_t length, unsigned options = 0) const {
        ptl_md_t description{};
        description.start = start;
        description.length = length;
        description.options = options;
        description.eq_handle = eq;
        description.ct_handle = PTL_CT_NONE;
        ptl_handle_md_t made{};
        must(PtlMDBind(ni, &description, &made));
        return made;
    }

    /// For anybody, with match bits 0.
    [[nodiscard]] static ptl_me_t entry(void* start, std::size_t length, unsigned options) {
        ptl_me_t terms{};
        terms.start = start;
        terms.length = length;
        terms.options = options | PTL_ME_EVENT_LINK_DISABLE;
        terms.match_id.phys.nid = PTL_NID_ANY;
        terms.match_id.phys.pid = PTL_PID_ANY;
        terms.uid = PTL_UID_ANY;
        terms.ct_handle = PTL_CT_NONE;
        return terms;
    }
    ptl_handle_me_t append(ptl_pt_index_t index, const ptl_me_t& terms) {
        ptl_handle_me_t made{};
        must(PtlMEAppend(ni, index, &terms, PTL_PRIORITY_LIST, this, &made));
        return made;
    }

    /// The next event. Some libraries move an interface's data only inside calls on it, hence `other`.
    [[nodiscard]] ptl_event_t next(const Port* other = nullptr) const {
        const auto now = std::chrono::steady_clock::now;
        ptl_event_t event{};
        unsigned which = 0;
        for (const auto end = now() + std::chrono::seconds{50}; now() < end;) {
            if (PtlEQPoll(&eq, 1, 1, &event, &which) == PTL_OK) return event;
            if (other != nullptr) PtlEQPoll(&other->idle_, 1, 1, &event, &which);
        }
        throw std::runtime_error{"no Portals event came"};
    }

    /// Lets exchanges end whose events have come. Some libraries hold their entries, and PtlNIFini, till
    /// then.
    void settle(const Port& other) const {
        ptl_event_t event{};
        unsigned which = 0;
        for (int round = 0; round < 5; ++round) {
            for (const Port* port : {this, &other}) PtlEQPoll(&port->idle_, 1, 1, &event, &which);
        }
    }

    ptl_handle_ni_t ni{};
    ptl_handle_eq_t eq{};
    ptl_process_t id{};

private:
    ptl_handle_eq_t idle_{};
};

}  // namespace railyard::test
