// Makes the GETs of a driver look as they do on RDMA: a fetch at the target, and no REPLY at the initiator.
// It is for sound links only, and cannot fence.
#pragma once

#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "railyard/lnd.h"
#include "wire/header.hpp"
#include "wire/nid.hpp"

namespace railyard::test {

class Fetches {
public:
    Fetches(const ry_lnd& inner, ry_ni* ni, const ry_host& outer) : inner_{inner}, ni_{ni}, outer_{outer} {}

    std::size_t send(const ry_link& link, ry_msg* msg) {
        if (msg->header.type == RY_GET && (link.flags & RY_LINK_GATEWAY) == 0) {
            gets_[wire::field::ObjectCookie::get(msg->header)] = msg;
            msg = stand_in(*msg, nullptr);
        }
        return inner_.send(ni_, &link, &msg, 1);
    }

    ry_verdict parse(ry_arrival arrival) {
        const std::uint64_t cookie = wire::field::ObjectCookie::get(arrival.header);
        if (const auto get = gets_.extract(cookie)) {
            ry_msg* sink = stand_in(*get.mapped(), get.mapped());
            sink->buffer.length = arrival.header.payload_length;
            inner_.recv(ni_, arrival.token, sink);
            return RY_WANTED;
        }
        if (arrival.header.type != RY_GET || !wire::ProcessEqual{}(arrival.header.src, arrival.from)) {
            return outer_.parse(&outer_, &arrival);
        }
        arrival.flags |= RY_ARRIVAL_FETCH;
        arrival.token = ~cookie;
        asked_[arrival.token] = arrival.header;
        if (outer_.parse(&outer_, &arrival) == RY_CONSUMED) recv(arrival.token, nullptr);
        return RY_CONSUMED;
    }

    /// False if the token is the inner driver's.
    bool recv(std::uint64_t token, ry_msg* source) {
        const auto asked = asked_.extract(token);
        if (!asked) return false;
        ry_msg* reply = source != nullptr ? source : stand_in({}, nullptr);
        reply->header = asked.mapped();
        std::swap(reply->header.dest, reply->header.src);
        reply->header.type = RY_REPLY;
        reply->header.payload_length = reply->buffer.length;
        replies_.push_back(reply);
        return true;
    }

    void flush() {
        for (ry_msg* reply : std::exchange(replies_, {})) {
            const ry_link link{reply->header.dest, 0};
            inner_.send(ni_, &link, &reply, 1);
        }
    }

    /// Turns the inner driver's finalize into the engine's. False if there is none to give.
    bool finalize(ry_msg*& msg, ry_outcome& outcome, std::uint32_t& fetched) {
        const auto original = originals_.extract(msg);
        if (!original) return true;
        outcome = RY_FETCHED;
        fetched = msg->buffer.length;
        msg = original.mapped();
        return msg != nullptr;
    }

private:
    ry_msg* stand_in(const ry_msg& like, ry_msg* original) {
        ry_msg* copy = &stand_ins_.emplace_back(like);
        originals_[copy] = original;
        return copy;
    }

    const ry_lnd& inner_;
    ry_ni* ni_;
    const ry_host& outer_;
    std::map<std::uint64_t, ry_msg*> gets_;
    std::map<std::uint64_t, ry_header> asked_;
    std::vector<ry_msg*> replies_;
    std::deque<ry_msg> stand_ins_;
    std::map<ry_msg*, ry_msg*> originals_;
};

}  // namespace railyard::test
