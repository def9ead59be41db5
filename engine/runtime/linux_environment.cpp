// A node on this host: its clock, its descriptors and its plugins.
#include <random>

#include "engine/drivers/loader.hpp"
#include "engine/runtime/environment.hpp"
#include "platform/host_name.hpp"
#include "platform/links.hpp"
#include "platform/numa.hpp"
#include "platform/poller.hpp"
#include "platform/signal.hpp"

namespace railyard {
namespace {

class LinuxEnvironment final : public engine::Environment, private ry_watcher {
public:
    static Result<std::unique_ptr<engine::Environment>> create() {
        auto poller = platform::Poller::create();
        if (!poller) return poller.error();
        auto signal = platform::Signal::create();
        if (!signal) return signal.error();
        auto environment = std::make_unique<LinuxEnvironment>(*std::move(poller), *std::move(signal));
        if (environment->watch(environment->signal_.descriptor(), RY_READABLE, environment.get()) != RY_OK) {
            return platform::system_error("watching the node's wake-up signal");
        }
        return std::unique_ptr<engine::Environment>{std::move(environment)};
    }

    LinuxEnvironment(platform::Poller poller, platform::Signal signal)
        : ry_watcher{[](ry_watcher* self, std::uint32_t) {
              static_cast<LinuxEnvironment*>(self)->signal_.clear();
          }},
          poller_{std::move(poller)},
          signal_{std::move(signal)} {}

    TimePoint now() override { return std::chrono::steady_clock::now(); }
    std::uint64_t entropy() override {
        std::random_device device;
        return std::uint64_t{device()} << 32U | device();
    }
    std::vector<std::string> interface_names() override { return platform::interface_names(); }
    std::vector<std::pair<std::string, std::string>> own_addresses() override {
        return platform::own_addresses();
    }
    Result<std::vector<std::string>> addresses_of(const std::string& host) override {
        return platform::addresses_of(host);
    }
    selection::NumaMap numa_map() override { return selection::NumaMap{platform::numa_distances()}; }
    selection::NumaNode numa_home() override { return selection::NumaNode{platform::bound_numa_node()}; }
    selection::NumaNode numa_node_at(const void* address) override {
        return selection::NumaNode{platform::numa_node_at(address)};
    }

    ry_status watch(int descriptor, std::uint32_t events, ry_watcher* watcher) override {
        return poller_.watch(descriptor, events, watcher);
    }
    void wait(Duration longest) override { poller_.wait(longest); }
    void wake() override { signal_.raise(); }
    int descriptor() override { return poller_.descriptor(); }

private:
    platform::Poller poller_;
    platform::Signal signal_;
};

}  // namespace

Result<Node> Node::start(const Config& config, NodeOptions options) {
    auto environment = LinuxEnvironment::create();
    if (!environment) return environment.error();
    std::vector<engine::Driver> drivers;
    for (const engine::Plugin& plugin :
         engine::load_plugins(engine::plugin_folders(options.plugin_folders))) {
        if (plugin.driver) {
            drivers.push_back(*plugin.driver);
        } else if (options.log) {
            options.log(LogLevel::warning, plugin.driver.error().to_string());
        }
    }
    return engine::start_node(config, std::move(options), *std::move(environment), std::move(drivers));
}

}  // namespace railyard
