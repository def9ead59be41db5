#include "plugins/socket/link_table.hpp"

#include <fmt/core.h>

namespace railyard::socklnd {
namespace {

/// Beyond this, new callers are told to try again.
constexpr std::size_t most_links = 16384;
constexpr Duration longest_farewell = 40ms;

}  // namespace

LinkTable::LinkTable(Context& context)
    : context_{context}, reaper_{context.loop, [this](std::uint32_t) { retired_.clear(); }} {}

LinkTable::~LinkTable() {
    // The loop's clock has stopped.
    const auto deadline = std::chrono::steady_clock::now() + longest_farewell;
    while (!links_.empty()) {
        const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(
            deadline - std::chrono::steady_clock::now());
        try {
            links_.begin()->second->shut_down(std::max(left, 0ms));
        } catch (const std::bad_alloc&) {
            return;  // The rest close with no farewell.
        }
    }
}

Link& LinkTable::add(const ry_process& peer, const platform::IpAddress& address, std::uint64_t incarnation) {
    const auto retire = [this](Link& link) {
        retired_.push_back(std::move(links_.extract(link.peer()).mapped()));
        reaper_.wake();
    };
    return *(links_[peer] = std::make_unique<Link>(context_, peer, address, incarnation, retire));
}

void LinkTable::close_all(const Fault& fault) {
    while (!links_.empty()) links_.begin()->second->close(fault);
}

/// Why the caller may not be who it says, if so. An unprivileged client gets the name that LNet would give
/// it.
const char* LinkTable::vet(const platform::SocketAddress& from, Hello& hello) const {
    const Net net = wire::from_abi(context_.self.nid).net();
    if (hello.type == ConnectionType::none) return "its hello names no type of connection";
    if (wire::from_abi(hello.source.nid).net() != net) return "its NID is on another net";
    if (kit::is_privileged(from.port())) return nullptr;
    if (context_.settings.accept == Accept::all) {
        if (hello.source.pid == RY_LUSTRE_PID) {
            hello.source = {wire::to_abi(Nid{net, from.address().bytes()}), renamed_pid_bit | from.port()};
        }
        return nullptr;
    }
    if (hello.source.pid == RY_LUSTRE_PID)
        return "PID 12345 must call from a port below 1024, unless `accept` is \"all\"";
    if (address_of(hello.source.nid) != from.address()) {
        return "an unprivileged caller must call from its NID's address, unless `accept` is \"all\"";
    }
    return nullptr;
}

void LinkTable::warn(const platform::SocketAddress& from, const Hello& hello, const char* reason) const {
    context_.loop.log(RY_LOG_WARNING,
                      fmt::format("refused {} at {} port {}: {}", wire::from_abi(hello.source).to_string(),
                                  from.address().to_string(), from.port(), reason));
}

const char* LinkTable::beyond_share(const Stream& stream, const platform::IpAddress& host) const {
    const std::size_t held = context_.shares.of(host);
    if (!leaves_enough(stream.descriptor(), held))
        return "its host has its share of the open files; to allow more, raise their limit (ulimit -n)";
    return held >= context_.settings.conns_per_host ? "its host has `conns_per_host` connections here"
                                                    : nullptr;
}

const char* LinkTable::no_place(const Link* link, const platform::IpAddress& from, const Hello& hello) const {
    if (link == nullptr)
        return links_.size() >= most_links ? "this interface has all the links that it can hold" : nullptr;
    // The holder of a NID's address may take its link back from any other; nobody else may touch one.
    const bool is_intruder = link->address() != from && from != address_of(hello.source.nid);
    return is_intruder ? "that peer is at another address" : nullptr;
}

void LinkTable::admit(Stream stream, const platform::SocketAddress& from, Hello hello) {
    if (const char* reason = vet(from, hello)) return warn(from, hello, reason);
    if (const Nid nid = wire::from_abi(hello.source.nid); stream.is_encrypted() && !stream.tls()->covers(nid))
        return warn(from, hello, stream.tls()->mismatch(nid).c_str());
    if (const char* reason = context_.loop.objection_to(hello.source)) return warn(from, hello, reason);

    Link* link = find(hello.source);
    const bool is_elsewhere = link != nullptr && link->address() != from.address();
    // Its call may have overtaken its closing of an idle link.
    if (link != nullptr && !is_elsewhere && link->is_outdated_by(hello)) link->part();
    const bool is_new = link == nullptr || is_elsewhere || link->is_outdated_by(hello);
    // One that replaces a link of its own frees as much as it takes.
    const bool takes_more = link == nullptr || is_elsewhere || !is_new;
    const char* objection = takes_more ? beyond_share(stream, from.address()) : nullptr;
    if (objection == nullptr) objection = no_place(link, from.address(), hello);
    if (objection != nullptr) warn(from, hello, objection);
    const bool is_taken = objection == nullptr && (is_new || link->admits(mirror(hello.type)));

    const Hello answer{hello.version, context_.self, hello.source.nid,
                       is_new ? ++context_.last_incarnation : link->incarnation(),
                       is_taken ? mirror(hello.type) : ConnectionType::none};
    // Answer first: a call that was abandoned while it waited fails here, and displaces nothing.
    if (stream.write_whole(encode_hello(answer)) != 0 || !is_taken) {
        if (!is_new) link->advance();  // It may have given up its own call for this one.
        return stream.close();
    }
    if (is_new) {
        if (link != nullptr) link->close(Fault{RY_SIDE_REMOTE, "the peer started the link anew"});
        link = &add(hello.source, from.address(), answer.incarnation);
    }
    link->accepted(std::move(stream), hello);
}

}  // namespace railyard::socklnd
