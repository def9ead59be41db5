#include "tests/sim/random/site.hpp"

namespace railyard::sim {

namespace {

DriverSpec draw_driver(Random& random, bool rdma) {
    DriverSpec driver{.rdma = rdma};
    if (random.percent(30)) return driver;
    driver.credits = random.pick({2U, 16U, 256U});
    driver.peer_credits = random.pick({1U, 2U, 8U});
    if (rdma || random.percent(30)) {
        driver.extended_credits = driver.credits;
        driver.extended_peer_credits = driver.peer_credits;
    }
    driver.room = random.pick({2U, 8U, 1024U, 1024U});
    driver.balk_percent = random.pick({0U, 0U, 10U});
    driver.fence_time = random.pick<Duration>({0us, 100us, 5ms});
    driver.completion_time = random.pick<Duration>({0us, 0us, 50us, 2ms});
    driver.answers_queries = random.percent(80);
    driver.knows_speed = random.percent(70);
    driver.connection = {.buffer = random.pick({16_KiB, 256_KiB, 2_MiB}),
                         .back_off = random.pick<Duration>({2ms, 40ms, 400ms})};
    return driver;
}

engine::Limits draw_limits(Random& random) {
    engine::Limits limits;
    if (random.percent(30)) limits.first_tag = ~std::uint32_t{0};
    if (random.percent(50)) return limits;
    limits.window = random.pick({64U, 64U, 4096U});
    limits.transfers_per_peer = random.pick({1U, 2U, 16U});
    limits.operations_per_peer = random.pick({32U, 16384U, 16384U, 16384U});
    limits.deliveries_per_peer = random.pick({2U, 16U, 4096U});
    limits.deliveries = random.pick({8U, 65536U});
    return limits;
}

HostSpec draw_host(Random& random, bool rdma, bool is_first) {
    HostSpec host{.driver = draw_driver(random, rdma), .limits = draw_limits(random), .is_started = false};
    host.config.pid = random.pick({Pid::lustre, Pid{7001}});
    host.config.wait_for_interfaces = true;
    host.config.extensions = random.percent(92);
    host.config.discovery = random.percent(90);
    host.config.multi_rail = random.percent(95);
    host.config.dial_only = is_first && random.percent(10);
    host.uses_queue = random.percent(30);
    host.endpoint.max_events = random.pick({4U, 16384U});
    return host;
}

}  // namespace

Site draw_site(Random& random) {
    Site site{.layout = {.rails = {}, .one_subnet = random.percent(15), .seed = Seed{random.next()}},
              .hosts = {}};
    const bool has_two_nets = random.percent(10);
    for (std::uint64_t left = random.pick({1U, 2U, 2U, 2U, 3U, 4U}); left > 0; --left) {
        RailSpec rail{.rate = random.pick({200_mbit, 1_gbit, 1_gbit, 10_gbit}),
                      .delay = random.percent(5) ? random.spread(1ms, 10ms) : random.spread(2us, 300us)};
        if (has_two_nets) rail.net.number = static_cast<std::uint16_t>(left % 2);
        site.layout.rails.push_back(rail);
    }
    const bool rdma = random.percent(30);
    for (std::uint64_t left = random.pick({2U, 2U, 3U, 4U}); left > 0; --left) {
        site.hosts.push_back(draw_host(random, rdma, site.hosts.empty()));
    }
    return site;
}

std::string describe(const Site& site) {
    std::string text = site.layout.one_subnet ? "one subnet" : "a subnet a rail";
    for (const RailSpec& rail : site.layout.rails) {
        text += fmt::format("\n  rail: {} Mbit/s, {} us, {}", rail.rate.bits_per_second() / 1e6,
                            rail.delay / 1us, rail.net.to_string());
    }
    for (const auto& [config, rails, driver, limits, endpoint, uses_queue, is_started] : site.hosts) {
        text += fmt::format("\n  host: extensions {}, discovery {}, multi_rail {}, dial_only {}, queue of {}",
                            config.extensions, config.discovery, config.multi_rail, config.dial_only,
                            uses_queue ? endpoint.max_events : 0);
        text += fmt::format(
            "\n    rdma {}, credits {}/{} ({}/{}), room {}, balks {}%, fence {} us, queries {}", driver.rdma,
            driver.credits, driver.peer_credits, driver.extended_credits, driver.extended_peer_credits,
            driver.room, driver.balk_percent, driver.fence_time / 1us, driver.answers_queries);
        text += fmt::format("\n    window {}, transfers {}, operations {}, deliveries {}/{}", limits.window,
                            limits.transfers_per_peer, limits.operations_per_peer, limits.deliveries,
                            limits.deliveries_per_peer);
    }
    return text;
}

}  // namespace railyard::sim
