//! Made-up link-local captures, for the judge's tests and its benchmark.

#![allow(dead_code)] // No program uses every helper.

use wireproof_wire::Layouts;

pub const HOST: &str = "02:00:00:00:0a:01";
pub const PEER: &str = "02:00:00:00:ee:01";
pub const FIRST: &str = "169.254.7.7";
pub const SECOND: &str = "169.254.8.8";

/// A time in seconds, and a frame.
pub type Timed = (f64, Vec<u8>);

/// `fields` are written `name=value name=value`.
pub fn frame(time: f64, fields: &str) -> Timed {
    let pairs = fields.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    (time, Layouts::builtin().build_text(pairs).unwrap())
}

pub fn arp(time: f64, from: &str, sender: &str, target: &str, more: &str) -> Timed {
    frame(time, &format!("eth.src={from} arp.sha={from} arp.spa={sender} arp.tpa={target} {more}"))
}

/// A faultless claim that takes seven seconds.
pub fn claim(start: f64, address: &str) -> Vec<Timed> {
    let probes = [0.0, 1.5, 3.0].map(|time| arp(start + time, HOST, "0.0.0.0", address, ""));
    let announcements = [5.0, 7.0].map(|time| arp(start + time, HOST, address, address, ""));
    [&probes[..], &announcements].concat()
}

#[derive(Clone, Copy)]
pub struct Form {
    pub big_endian: bool,
    pub nanoseconds: bool,
    pub link_type: u32,
    pub snap_length: usize,
}

pub const PLAIN: Form = Form { big_endian: false, nanoseconds: false, link_type: 1, snap_length: 65535 };

pub fn pcap(form: Form, frames: impl IntoIterator<Item = Timed>) -> Vec<u8> {
    let word = |value: u32| if form.big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
    let (magic, ticks) = if form.nanoseconds { (0xa1b2_3c4d, 1e9) } else { (0xa1b2_c3d4, 1e6) };
    let version = if form.big_endian { 0x0002_0004 } else { 0x0004_0002 };
    let mut file = [magic, version, 0, 0, form.snap_length as u32, form.link_type].map(word).concat();
    for (time, bytes) in frames {
        let kept = bytes.len().min(form.snap_length);
        let header =
            [1_700_000_000 + time as u32, (time.fract() * ticks) as u32, kept as u32, bytes.len() as u32];
        file.extend(header.map(word).as_flattened());
        file.extend(&bytes[..kept]);
    }
    file
}
