#include "wire/header.hpp"

#include <cstring>

#include "wire/nid.hpp"

namespace railyard::wire {
namespace {

/// Both forms are two NIDs and then the same 56 bytes.
constexpr std::size_t tail_size = 56;

}  // namespace

bool fits(const ry_header& header, HeaderForm form) {
    return form == HeaderForm::large || (fits_nid4(header.dest.nid) && fits_nid4(header.src.nid));
}

void encode_header(const ry_header& header, HeaderForm form, std::uint8_t* out) {
    if (form == HeaderForm::large) {
        std::memcpy(out, &header.dest.nid, sizeof(ry_nid));
        std::memcpy(out + sizeof(ry_nid), &header.src.nid, sizeof(ry_nid));
    } else {
        store(out, to_nid4(header.dest.nid));
        store(out + 8, to_nid4(header.src.nid));
    }
    std::uint8_t* tail = out + size_of(form) - tail_size;
    store(tail, header.dest.pid);
    store(tail + 4, header.src.pid);
    store(tail + 8, header.type);
    store(tail + 12, header.payload_length);
    std::memcpy(tail + 16, header.command, sizeof header.command);
}

ry_header decode_header(const std::uint8_t* in, HeaderForm form) {
    ry_header header;
    if (form == HeaderForm::large) {
        std::memcpy(&header.dest.nid, in, sizeof(ry_nid));
        std::memcpy(&header.src.nid, in + sizeof(ry_nid), sizeof(ry_nid));
    } else {
        header.dest.nid = from_nid4(load<std::uint64_t>(in));
        header.src.nid = from_nid4(load<std::uint64_t>(in + 8));
    }
    const std::uint8_t* tail = in + size_of(form) - tail_size;
    header.dest.pid = load<std::uint32_t>(tail);
    header.src.pid = load<std::uint32_t>(tail + 4);
    header.type = load<std::uint32_t>(tail + 8);
    header.payload_length = load<std::uint32_t>(tail + 12);
    std::memcpy(header.command, tail + 16, sizeof header.command);
    return header;
}

}  // namespace railyard::wire
