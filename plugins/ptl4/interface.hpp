// One interface of a ptlf net: it opens the adapter, and again whenever its device has changed.
#pragma once

#include <optional>

#include "plugins/ptl4/provider.hpp"
#include "plugins/ptl4/rail.hpp"

namespace railyard::ptl4 {

/// A kit::Driver.
class Interface {
public:
    Interface(const ry_host& host, const ry_start& start);

    void describe(ry_ni_info& info) const;
    void send(const ry_link& link, std::span<ry_msg* const> msgs);
    void recv(std::uint64_t token, ry_msg* msg);
    static void fence(ry_msg& msg);
    bool poll(TimePoint now);
    [[nodiscard]] TimePoint arm() const;
    [[nodiscard]] bool query(const ry_process& process, ry_link_facts& facts);
    void reset(const ry_process& process);
    void show(const ry_report& report) const;

private:
    void catch_up();
    void follow_device();
    void close(const char* cause);

    Context context_;
    std::unique_ptr<Device> device_;
    std::optional<kit::Watch> watch_;
    DeviceState state_;
    std::optional<Rail> rail_;
    TimePoint retry_at_ = TimePoint::max();
};

}  // namespace railyard::ptl4
