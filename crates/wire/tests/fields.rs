//! Layouts held against real bytes, in both directions.

use std::sync::Arc;

use wireproof_wire::{Codec, Field, Kind, Layouts, Mac, Value};

const VRRP: &str = "
layout vrrp on ip.proto = 112 {
    version u4 == 2; type u4 = 1; vrid u8; priority u8 = 100
    count u8 = count(addresses)
    auth_type u8; interval u8 = 1
    checksum x16 = checksum(packet)
    addresses ipv4[]
    auth bytes[8]
}";

fn pairs(fields: &str) -> impl Iterator<Item = (&str, &str)> {
    fields.split_whitespace().map(|pair| pair.split_once('=').unwrap())
}

fn show(layouts: &Layouts, frame: &[u8], name: &str) -> Option<String> {
    let id = layouts.resolve(name).unwrap();
    layouts.dissect(frame).value(id).map(|value| layouts.field(id).show(&value))
}

/// The fields build these bytes, the bytes hold these fields, and decoding loses nothing.
fn check(layouts: &Layouts, fields: &str, hex: &str) {
    let frame = layouts.build_text(pairs(fields)).unwrap();
    assert_eq!(Value::Bytes(frame.clone()).to_string(), hex.replace(' ', ""));
    let packet = layouts.dissect(&frame);
    for (name, text) in pairs(fields) {
        let id = layouts.resolve(name).unwrap();
        assert_eq!(packet.value(id), Some(layouts.field(id).parse(text).unwrap()), "{name}");
    }
    assert_eq!(layouts.build(&packet.decode()).unwrap(), frame);
}

#[test]
fn pinned_frames_are_built_and_read() {
    let mut layouts = Layouts::builtin().clone();
    layouts.add("vrrp.layout", VRRP).unwrap();
    for line in include_str!("frames.txt").lines().filter(|line| !line.starts_with('#')) {
        let (fields, hex) = line.split_once(" -> ").unwrap();
        check(&layouts, fields, hex);
    }
}

#[test]
fn wrong_values_go_on_the_wire_and_are_seen() {
    let layouts = Layouts::builtin();
    let frame = layouts.build_text(pairs("udp.dport=9 udp.checksum=0xbad")).unwrap();
    assert_eq!(show(layouts, &frame, "udp.checksum").unwrap(), "0x0bad");
    assert_eq!(show(layouts, &frame, "udp.checksum_ok").unwrap(), "0");
    assert_eq!(show(layouts, &frame, "ip.checksum_ok").unwrap(), "1");
    let other_format = layouts.build_text(pairs("arp.hlen=8")).unwrap();
    assert_eq!(show(layouts, &other_format, "arp.spa"), None);
    let later_fragment = layouts.build_text(pairs("ip.offset=3 udp.dport=9")).unwrap();
    assert_eq!(show(layouts, &later_fragment, "udp.dport"), None);
}

#[test]
fn impossible_frames_are_refused_with_the_cause() {
    let refusal = |fields| Layouts::builtin().build_text(pairs(fields)).unwrap_err();
    assert!(refusal("arp.op=1 udp.dport=9").contains("arp, udp"));
    assert!(refusal("ip.ttl=256").contains("0 to 255"));
    assert!(refusal("arp.op=ask").contains("request, reply"));
    assert!(refusal("ip.payload=00 udp.dport=9").contains("no room for udp"));
    assert!(Layouts::builtin().resolve("arp.sap").unwrap_err().help.unwrap().contains("arp.spa"));
}

#[test]
fn padding_and_short_snap_lengths_are_told_from_data() {
    let layouts = Layouts::builtin();
    for fields in ["arp.op=reply", "vlan.id=7 icmp.payload=aa"] {
        let frame = layouts.build_text(pairs(fields)).unwrap();
        let padded = [&frame[..], &[0; 18]].concat();
        assert_eq!(layouts.dissect(&padded).unpadded(), frame);
        assert!(!layouts.dissect(&padded).is_cut_short());
        assert!((0..41).all(|snap| layouts.dissect_part(&frame[..snap], frame.len()).is_cut_short()));
    }
}

#[test]
fn macs_are_read_in_every_style() {
    for text in ["02:00:00:0a:0b:01", "02-00-00-0A-0B-01", "0200.000a.0b01", "2:0:0:a:b:1", " 0200000A0B01 "]
    {
        assert_eq!(text.parse(), Ok(Mac([2, 0, 0, 10, 11, 1])), "{text}");
    }
    for text in ["", "02:00:00:0a:0b", "200.a.b01", "+2:00:00:0a:0b:01", "10.0.0.1", ":::::::::::::"] {
        assert!(text.parse::<Mac>().is_err(), "{text}");
    }
}

#[test]
fn a_faulty_layout_is_refused_with_its_place() {
    for (body, cause) in [
        ("a u7", "not whole bytes"),
        ("a u8; a u8", "already has a field"),
        ("a float", "expected a type"),
        ("a bytes; b bytes", "only one variable field"),
        ("a u8 = 256", "0 to 255"),
        ("a u8 = count(b); b u8", "only the variable field"),
        ("a u8 = checksum(packet)", "16 bits"),
        ("a u4; b mac", "whole bytes"),
    ] {
        let text = format!("// é\r\nlayout t on ip.proto = 99 {{ {body} }}");
        let shown = Layouts::builtin().clone().add("t.layout", &text).unwrap_err().to_string();
        assert!(shown.contains(cause) && shown.contains("t.layout:2:"), "{shown}");
    }
}

#[test]
fn damaged_frames_and_layouts_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let frames: Vec<Value> = (include_str!("frames.txt").lines().filter_map(|line| line.split_once(" -> ")))
        .map(|(_, hex)| Kind::Bytes.parse(hex).unwrap())
        .collect();
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut text = VRRP.as_bytes().to_vec();
        text[random.usize(..VRRP.len())] = *random.choice(b" ;0189ux[]()=").unwrap();
        let mut layouts = Layouts::builtin().clone();
        accepted += usize::from(layouts.add("v", str::from_utf8(&text).unwrap()).is_ok());
        let Value::Bytes(mut frame) = random.choice(&frames).unwrap().clone() else { unreachable!() };
        let length = frame.len();
        (0..3).for_each(|_| frame[random.usize(12..length)] = random.u8(..));
        let packet = layouts.dissect_part(&frame[..random.usize(..=length)], length);
        layouts.all_fields().for_each(|id| drop(packet.value(id)));
        assert!(packet.unpadded().len() <= length);
        drop(layouts.build(&packet.decode()));
    }
    assert!(accepted > 50);
}

/// A word with its length in front.
struct Word;

impl Codec for Word {
    fn name(&self) -> &str {
        "word"
    }

    fn parents(&self) -> Vec<(&str, u64)> {
        vec![("tcp.dport", 7), ("tcp.sport", 7)]
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("text", Kind::Bytes, false)]
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        !bytes.is_empty()
    }

    fn read(&self, _: usize, bytes: &[u8]) -> Option<Value> {
        Some(Value::Bytes(bytes.get(1..=bytes[0].into())?.to_vec()))
    }

    fn write(&self, given: &[(usize, &Value)]) -> Result<Vec<u8>, String> {
        let [(0, Value::Bytes(text))] = given else { return Err("give word.text".into()) };
        Ok([&[text.len() as u8], &text[..]].concat())
    }
}

#[test]
fn a_codec_stands_behind_the_same_fields() {
    let mut layouts = Layouts::builtin().clone();
    layouts.add_codec(Arc::new(Word)).unwrap();
    let frame = layouts.build_text(pairs("tcp.sport=7 word.text=\"hi\"")).unwrap();
    for (name, value) in [("word.text", "6869"), ("tcp.dport", "0"), ("tcp.checksum_ok", "1")] {
        assert_eq!(show(&layouts, &frame, name).unwrap(), value);
    }
}
