// A kernel's bond under o2ib, through the public API. guest_bonds.sh makes the bonds, and runs this.
#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/network.hpp"
#include "tests/support/nodes.hpp"

namespace railyard::test {
namespace {

std::string on_bond(const std::string& tunables) {
    return "[[net]]\nname = 'o2ib'\ninterfaces = ['@bond']\ntunables = {" + tunables + "}\n";
}

/// Of the first row of that kind.
template <typename T>
T shown(const Host& host, const std::string& kind, const std::string& name) {
    const DriverReport report = host.node->driver_reports().at(0);
    const auto& facts = std::ranges::find(report.rows, kind, &DriverReport::Row::kind)->facts;
    return std::get<T>(std::ranges::find(facts, name, &DriverReport::Fact::name)->value);
}

std::string kernels_active_slave() {
    std::string name;
    std::ifstream{"/sys/class/net/abond/bonding/active_slave"} >> name;
    return name;
}

TEST(KernelBond, ASwitchByHandMovesTheKernelsBondAndTheAdapter) {
    Pair pair{on_bond("")};
    Flow flow{pair.a, pair.b, 48 * kib, 6};
    flow.run(10);
    const std::string before = kernels_active_slave();
    EXPECT_EQ(shown<std::string>(pair.a, "bond", "active"), before);
    pair.a.node->command("abond", {"switch"}).value();
    flow.until([&] { return shown<std::int64_t>(pair.a, "adapter", "attachments") == 2; });
    flow.run(10);
    flow.finish();
    EXPECT_NE(kernels_active_slave(), before);
    EXPECT_EQ(shown<std::string>(pair.a, "bond", "active"), kernels_active_slave());
}

TEST(KernelBond, WithoutDevFailoverItWarnsAndStays) {
    Host host{'a', on_bond("dev_failover = false")};
    EXPECT_TRUE(host.has_logged("`dev_failover` is off"));
    host.node->command("abond", {"switch"}).value();
    EXPECT_EQ(shown<std::int64_t>(host, "bond", "changes"), 1);
    EXPECT_EQ(shown<std::int64_t>(host, "adapter", "attachments"), 1);
}

}  // namespace
}  // namespace railyard::test
