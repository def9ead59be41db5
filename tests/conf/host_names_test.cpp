#include "conf/host_names.hpp"

#include <gtest/gtest.h>

#include "conf/resolve.hpp"

namespace railyard::conf {
namespace {

class HostNamesTest : public testing::Test {
protected:
    std::string address(std::string_view text) {
        const auto parsed = HostNames{{}, lookup}.parse_address(text);
        return parsed ? parsed->to_string() : parsed.error().cause;
    }

    std::vector<std::string> asked;
    const NameLookup lookup = [this](const std::string& host) -> Result<std::vector<std::string>> {
        asked.push_back(host);
        if (host == "both") return std::vector<std::string>{"198.18.0.2", "2001:2::2"};
        if (host == "nobody") return Error{Errc::invalid_argument, "no such host", "ask"};
        return std::vector<std::string>{"198.18.0.7"};
    };
};

TEST_F(HostNamesTest, ANameStandsForAllItsAddresses) {
    EXPECT_EQ(address(" 7001-both@tcp1, 198.18.1.2@tcp,oss-1"),
              "7001-198.18.0.2@tcp1,2001:2::2@tcp1,198.18.1.2@tcp,198.18.0.7@tcp");
    EXPECT_EQ(address("12345-10-a.example.@o2ib"), "198.18.0.7@o2ib");
    EXPECT_EQ(address("3com"), "198.18.0.7@tcp");
    EXPECT_EQ(asked, (std::vector<std::string>{"both", "oss-1", "10-a.example.", "3com"}));
    EXPECT_EQ(address("both,nobody"), "no such host");
    EXPECT_EQ((HostNames{{}, lookup}.spell_list("198.18.0.[1, 4-6 ,9]@tcp both@tcp[1-2]").value()),
              "198.18.0.[1, 4-6 ,9]@tcp 198.18.0.2@tcp[1-2] 2001:2::2@tcp[1-2]");
}

TEST_F(HostNamesTest, WhatIsNoNameIsNeverLookedUp) {
    for (const char* text : {"198.18.0.256@tcp", "198.18.1", "7", "0x7f@tcp", "1.0x7f", "fe80::1%eth0",
                             "oss@gni", "oss@tpc", "@tcp", "", "tcp1", "oss/1", "[2001:2::1]@tcp", "."}) {
        EXPECT_NE(address(text).find("is not a NID"), std::string::npos) << text;
    }
    EXPECT_EQ(asked, std::vector<std::string>{});
}

TEST_F(HostNamesTest, AConfigNamesPeersGatewaysAndSelectors) {
    const Config config{.peers = {{.nids = {"both@tcp"}}},
                        .routes = {{.net = "tcp2", .gateway = "router@tcp1"}},
                        .udsp = {{.dst = "both@tcp"}}};
    const Resolved result = resolve(config, {}, lookup).value();
    EXPECT_EQ(result.peers.at(0).to_string(), "198.18.0.2@tcp,2001:2::2@tcp");
    EXPECT_TRUE(result.warnings.at(0).cause.starts_with("the route through 198.18.0.7@tcp1"));
    EXPECT_TRUE(result.udsp.at(0).dst == wire::NidRange::parse("198.18.0.2@tcp 2001:2::2@tcp").value());
}

TEST_F(HostNamesTest, AConfigSaysWhereANameFailed) {
    for (const char* table :
         {"[[peer]]\nnids = ['nobody@tcp']", "\n[[route]]\nnet = 'tcp1'\ngateway = 'nobody'",
          "\n[[udsp]]\ndst = 'nobody@tcp'"}) {
        const auto refused = resolve(Config::from_toml(table, "n.toml").value(), {}, lookup);
        ASSERT_FALSE(refused) << table;
        EXPECT_EQ(refused.error().to_string(), "n.toml:2: no such host\n  ask");
        EXPECT_EQ(refused.error().code, Errc::bad_config);
    }
}

}  // namespace
}  // namespace railyard::conf
