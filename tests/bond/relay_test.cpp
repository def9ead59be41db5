// What a bond's relay keeps of the links that pass through it.
#include "plugins/bond-ib/relay.hpp"

#include <gtest/gtest.h>

namespace railyard::bond {
namespace {

/// A relay over a driver that has links only if it is told so, and counts the questions about them.
struct BondRelay : testing::Test {
    static BondRelay& of(ry_ni* ni) { return *reinterpret_cast<BondRelay*>(ni); }

    BondRelay() {
        host.notify = [](const ry_host*, const ry_note*) {};
        driver.startup = [](const ry_lnd* self, const ry_host* its_host, const ry_start*, ry_ni** ni,
                            ry_error*) {
            BondRelay* test = static_cast<const Driver*>(self)->test;
            test->member = its_host;
            *ni = reinterpret_cast<ry_ni*>(test);
            return RY_OK;
        };
        driver.shutdown = [](ry_ni*) {};
        driver.describe = [](ry_ni*, ry_ni_info*) {};
        driver.send = [](ry_ni*, const ry_link*, ry_msg* const*, std::size_t count) { return count; };
        driver.ctl = [](ry_ni*, ry_command, const void*) { return RY_OK; };
        driver.query = [](ry_ni* ni, const ry_process*, ry_link_facts*) {
            ++of(ni).questions;
            return of(ni).has_links ? RY_OK : RY_FAILED;
        };
        relay.start(0, "s0", {}).value();
    }

    /// Before a switch-over, it asks about each link that it remembers.
    int links_remembered() {
        questions = 0;
        std::ignore = relay.needs_draining();
        return questions;
    }

    struct Driver : ry_lnd {
        BondRelay* test;
    } driver{{}, this};
    ry_host host{};
    const ry_host* member = nullptr;
    bool has_links = true;
    int questions = 0;
    const ry_process peer{{}, 7000};
    Relay relay{host, driver, 1};
};

TEST_F(BondRelay, ForgetsALinkHoweverItEnds) {
    for (const ry_note_kind kind : {RY_NOTE_CLOSED, RY_NOTE_REFUSED, RY_NOTE_IDLE}) {
        relay.send({peer, 0}, {});
        EXPECT_EQ(links_remembered(), 1);
        const ry_note note{sizeof note, kind, RY_SIDE_UNKNOWN, peer, nullptr};
        member->notify(member, &note);
        EXPECT_EQ(links_remembered(), 0) << kind;
    }
    relay.send({peer, 0}, {});
    relay.ctl(RY_CTL_RESET_LINK, &peer);
    EXPECT_EQ(links_remembered(), 0);
}

TEST_F(BondRelay, RemembersAPeerThatItMayNotCallOnlyIfThatHasCalled) {
    has_links = false;
    relay.send({peer, RY_LINK_NO_DIAL}, {});
    EXPECT_EQ(links_remembered(), 0);

    has_links = true;
    relay.send({peer, RY_LINK_NO_DIAL}, {});
    EXPECT_EQ(links_remembered(), 1);
}

}  // namespace
}  // namespace railyard::bond
