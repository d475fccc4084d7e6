//! The Internet checksum (RFC 1071).

/// The sum of the big-endian 16-bit words of `bytes`, with an odd last byte padded.
pub(crate) fn sum(bytes: &[u8]) -> u64 {
    let (words, odd) = bytes.as_chunks::<2>();
    let even: u64 = words.iter().map(|&word| u64::from(u16::from_be_bytes(word))).sum();
    even + odd.first().map_or(0, |&byte| u64::from(byte) << 8)
}

/// The one's complement of the one's complement sum.
pub(crate) fn finish(mut sum: u64) -> u16 {
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    !(sum as u16)
}
