// The plugin under test, as one step's process holds it.
#pragma once

#include <optional>
#include <string>

#include "conf/resolve.hpp"
#include "conformance/check.hpp"
#include "conformance/record.hpp"
#include "engine/drivers/driver.hpp"
#include "engine/drivers/stack.hpp"

namespace railyard::conformance {

class Trial {
public:
    /// Loads the plugin.
    Trial(Options given, Record& own);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    /// A plugin that only wraps stands on the driver of the net.
    [[nodiscard]] const ry_lnd& driver() const { return stack_ ? stack_->top() : *driver_.table; }
    /// The net and its settings, as the options give them. Throws Failure if they do not fit the plugin.
    [[nodiscard]] const conf::ResolvedNet& net();
    /// Says what is being tried, for the report of a failure.
    void set_scene(const std::string& scene);
    /// Call it when no interface is running.
    void check_descriptors();
    /// How long to wait for what may never come.
    [[nodiscard]] Duration patience() const { return options.timeout / 4; }

    Options options;
    Record& record;
    std::uint32_t link_flags = 0;

private:
    void wrap_driver_of_net();

    engine::Driver driver_, inner_;
    std::optional<engine::Stack> stack_;
    std::optional<conf::ResolvedNet> net_;
    std::optional<std::ptrdiff_t> descriptors_;
};

}  // namespace railyard::conformance
