//! Captures of a made-up bridge with three hosts, for the tests and benchmark of the observers.

#![allow(dead_code)] // The benchmark uses only a part.

pub const HOSTS: &str =
    "file\tmac\nh1.pcap\t02:00:00:00:0b:01\nh2.pcap\t02:00:00:00:0b:02\nh3.pcap\t02:00:00:00:0b:03\n";
pub const FILES: [&str; 3] = ["h1.pcap", "h2.pcap", "h3.pcap"];
pub const EVERYONE: u8 = 0xff;

/// A UDP datagram of 98 bytes between two hosts, told from others by its tag.
pub fn frame(from: u8, to: u8, tag: u32) -> Vec<u8> {
    let mac = |host| if host == EVERYONE { [0xff; 6] } else { [2, 0, 0, 0, 0x0b, host] };
    let ip = [
        8, 0, 0x45, 0, 0, 84, 0, 0, 0, 0, 64, 17, 0, 0, 10, 0, 0, from, 10, 0, 0, to, 0, 9, 0, 9, 0, 64, 0, 0,
    ];
    let mut bytes = [&mac(to)[..], &mac(from), &ip, &tag.to_be_bytes().repeat(4)].concat();
    bytes.resize(98, 0xa5);
    bytes
}

pub fn pcap_header() -> Vec<u8> {
    [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65535, 1].map(u32::to_le_bytes).concat()
}

/// A record with the first `kept` bytes of a frame.
pub fn pcap_record(microseconds: u64, bytes: &[u8], kept: usize) -> Vec<u8> {
    let kept = &bytes[..kept.min(bytes.len())];
    let header = [microseconds / 1_000_000, microseconds % 1_000_000, kept.len() as u64, bytes.len() as u64];
    [&header.map(|word| (word as u32).to_le_bytes()).concat(), kept].concat()
}
