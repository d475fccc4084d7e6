//! Linux cooked headers, as `tcpdump -i any` writes them, turned into Ethernet headers.

use super::Direction;

const COOKED: u16 = 113;
const COOKED_V2: u16 = 276;

/// Writes the Ethernet frame into `frame` and gives its direction, if `bytes` have a cooked header.
pub(super) fn uncook(link_type: u16, bytes: &[u8], frame: &mut Vec<u8>) -> Option<Direction> {
    let (kind, source, protocol, payload) = match link_type {
        COOKED if bytes.len() >= 16 => (bytes[1], &bytes[6..12], &bytes[14..16], &bytes[16..]),
        COOKED_V2 if bytes.len() >= 20 => (bytes[10], &bytes[12..18], &bytes[0..2], &bytes[20..]),
        _ => return None,
    };
    // The packet types of packet(7).
    let (destination, direction) = match kind {
        1 => ([0xff; 6], Direction::In),
        2 => ([1, 0, 0, 0, 0, 0], Direction::In),
        4 => ([0xff; 6], Direction::Out),
        _ => ([0; 6], Direction::In),
    };
    frame.clear();
    for part in [&destination, source, protocol, payload] {
        frame.extend_from_slice(part);
    }
    Some(direction)
}
