// What a stream says when it fails. `peer` is the other end's address, as text.
#pragma once

#include <string_view>

#include "railyard/error.hpp"
#include "railyard/node.hpp"
#include "railyard/stream.hpp"
#include "services/stream/message.hpp"

namespace railyard::stream {

/// Whether streams can run on this node with these options.
[[nodiscard]] Result<void> check(const Node& node, const StreamOptions& options);

/// The open message ended with `code`, and patience has run out.
[[nodiscard]] Error cannot_connect(std::string_view peer, std::uint16_t service, Errc code);
/// A message to the peer, or the peer itself, ended with `code`.
[[nodiscard]] Error broken(std::string_view peer, Errc code);
[[nodiscard]] Error refusing(std::string_view peer, std::string_view trouble);
[[nodiscard]] Error silent(std::string_view peer, Duration timeout, std::string_view trouble);
[[nodiscard]] Error aborted_by(std::string_view peer, Cause cause, std::string_view reason);
[[nodiscard]] Error left_unread(std::string_view peer);

}  // namespace railyard::stream
