#include "wire/nid_range.hpp"

#include <gtest/gtest.h>

namespace railyard::wire {
namespace {

std::string listed(std::string_view text, std::size_t most = 100) {
    const auto nids = NidRange::parse(text).value().list_nids(most);
    return nids ? Address{.nids = *nids}.to_string() : "nothing";
}

TEST(NidRanges, MatchAsInLNet) {
    struct Case {
        const char* range;
        std::vector<const char*> inside;
        std::vector<const char*> outside;
    };
    for (const auto& [text, inside, outside] : std::vector<Case>{
             {"198.18.[0-3].[2-10/2,77]@tcp1",
              {"198.18.0.2@tcp1", "198.18.3.10@tcp1", "198.18.1.77@tcp1"},
              {"198.18.0.3@tcp1", "198.18.4.2@tcp1", "198.18.0.0@tcp1", "198.18.0.12@tcp1", "198.18.0.2@tcp",
               "198.18.0.2@o2ib1"}},
             {"198.18.0.[1-8/3]@tcp", {"198.18.0.1", "198.18.0.7"}, {"198.18.0.3", "198.18.0.8"}},
             {"*.*.*.*@tcp0", {"0.0.0.0", "255.255.255.255"}, {"2001:2::1"}},
             {"*@tcp", {"198.18.0.1", "2001:2::1"}, {"198.18.0.1@tcp1"}},
             {"198.18.0.77/15@tcp", {"198.18.0.0", "198.19.255.255"}, {"198.20.0.0", "c612::1"}},
             {"2001:2::/49@tcp", {"2001:2::1", "2001:2:0:7fff::1"}, {"2001:2:0:8000::1", "32.1.0.2"}},
             {"2001:2::9@tcp 198.18.0.[ 1, 0x10 ]@o2ib",
              {"2001:2::9", "198.18.0.16@o2ib"},
              {"2001:2::8", "198.18.0.1"}},
             {"::/0@tcp", {"2001:2::1"}, {"198.18.0.1"}},
             {"[0-4294967295/2]@kfi[1-2]", {"0@kfi1", "4294967294@kfi2"}, {"4294967295@kfi1", "2@kfi"}},
             {"o2ib[1,3-5]",
              {"198.18.0.1@o2ib1", "198.18.0.1@o2ib4"},
              {"198.18.0.1@o2ib", "198.18.0.1@o2ib2"}},
             {"tcp* bxi3f2", {"198.18.0.1", "2001:2::1@tcp65535", "7@bxi3f2"}, {"7@bxi3f"}},
         }) {
        const NidRange range = NidRange::parse(text).value();
        for (const char* nid : inside)
            EXPECT_TRUE(range.contains(Nid::parse(nid).value())) << text << " " << nid;
        for (const char* nid : outside)
            EXPECT_FALSE(range.contains(Nid::parse(nid).value())) << text << " " << nid;
    }
}

TEST(NidRanges, ListWithTheLeftmostChangingSlowestAndNeverPastTheLimit) {
    EXPECT_EQ(
        listed("198.18.[1,0].[20-21]@tcp 2001:2::1@tcp[1-2]"),
        "198.18.1.20@tcp,198.18.1.21@tcp,198.18.0.20@tcp,198.18.0.21@tcp,2001:2::1@tcp1,2001:2::1@tcp2");
    EXPECT_EQ(listed("[4294967294-4294967295]@gni", 2), "4294967294@gni,4294967295@gni");
    for (const char* text : {"[0-4294967295]@gni", "[0-255].[0-255].[0-255].[0-255]@tcp", "1@gni[0-100]",
                             "*@gni", "[1-100]@gni 0@gni", "2001:2::/127@tcp", "::/0@tcp", "tcp"}) {
        EXPECT_EQ(listed(text), "nothing") << text;
    }
}

TEST(NidRanges, AFaultIsNamed) {
    for (const auto& [text, words] : std::initializer_list<std::pair<const char*, const char*>>{
             {" ", "empty"},
             {"198.18.0.[9-1]@tcp", "[9-1] runs backwards"},
             {"198.18.0.[1-9/0]@tcp", "step of 0"},
             {"198.18.0.[1/2]@tcp", "'1/2' is not a number"},
             {"198.18.0.[]@tcp", "'' is not a number"},
             {"198.18.0.256@tcp", "0 to 255"},
             {"198.18.*@tcp", "not a range of IP addresses"},
             {"198.18.0.[1@tcp", "'[1' is not a number"},
             {"198.18.0.0/33@tcp", "not the length of a prefix"},
             {"198.18.0.0/*@tcp", "not the length of a prefix"},
             {"2001:2::[1-2]@tcp", "not a range of IP addresses"},
             {"tcp1[0-2]", "both a number and a range"},
             {"tcp[65536]", "0 to 65535"},
             {"*@tpc", "unknown net type"},
             {"*@tcp tcp1", "a net among NIDs"},
         }) {
        const auto range = NidRange::parse(text);
        ASSERT_FALSE(range) << text;
        EXPECT_NE(range.error().cause.find(words), std::string::npos) << range.error().cause;
    }
}

}  // namespace
}  // namespace railyard::wire
