// A call in Lustre's manner: a small request, bulk data that the server fetches, and a small reply.
//
//   client                                      server
//   posts its text and a reply buffer
//   PUT to request_portal: the text's size  ->
//                                           <-  GET from bulk_portal
//                                           <-  PUT to reply_portal: the count of lines, in header_data
//
// All three carry the client's number for the call as their match bits.
#pragma once

#include <cstdint>
#include <railyard/railyard.hpp>

namespace rpc {

inline constexpr railyard::Portal request_portal{10};
inline constexpr railyard::Portal bulk_portal{11};
inline constexpr railyard::Portal reply_portal{12};

struct Request {
    std::uint64_t text_size = 0;  // A real protocol would fix the byte order.
};

inline constexpr std::uint64_t refused = UINT64_MAX;  ///< In place of a count.

}  // namespace rpc
