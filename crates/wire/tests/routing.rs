//! The OSPFv2 and BGP codecs held against real bytes, in both directions.

use wireproof_wire::{Kind, Layouts, Value};

/// A Hello that FRR signed with the MD5 key `abc`.
const SIGNED: &str = "01005e000005020000010001080045c0005015f000000159009fc0000201e0000005\
    0201002cc00002010000000000000002000001106b3915f0ffffff0000010201000000040000000000000000\
    1278608ea64f7b1c879b80bab1f8f5dc";

fn pairs(fields: &str) -> impl Iterator<Item = (&str, &str)> {
    fields.split_whitespace().map(|pair| pair.split_once('=').unwrap())
}

fn build(fields: &str) -> Result<Vec<u8>, String> {
    Layouts::builtin().build_text(pairs(fields))
}

fn show(frame: &[u8], name: &str) -> String {
    let layouts = Layouts::builtin();
    layouts.dissect(frame).value(layouts.resolve(name).unwrap()).map_or("-".into(), |value| value.to_string())
}

fn bytes(hex: &str) -> Vec<u8> {
    let Ok(Value::Bytes(bytes)) = Kind::Bytes.parse(hex) else { panic!("{hex}") };
    bytes
}

fn pinned() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let lines = include_str!("routing.txt").lines().filter_map(|line| line.split_once(" -> "));
    lines.map(|(fields, hex)| (fields, bytes(hex)))
}

#[test]
fn pinned_packets_are_built_and_read() {
    let layouts = Layouts::builtin();
    assert_eq!(pinned().count(), 8);
    for (fields, frame) in pinned() {
        assert_eq!(build(fields).unwrap(), frame, "{fields}");
        let packet = layouts.dissect(&frame);
        for (name, text) in pairs(fields) {
            let id = layouts.resolve(name).unwrap();
            assert_eq!(packet.value(id), Some(layouts.field(id).parse(text).unwrap()), "{name}");
        }
        assert_eq!(layouts.build(&packet.decode()).unwrap(), frame, "{fields}");
    }
}

#[test]
fn the_key_gives_the_digest_that_a_router_sent() {
    let (layouts, frame) = (Layouts::builtin(), bytes(SIGNED));
    let signed_with = |key: &str| {
        let mut fields = layouts.dissect(&frame).decode();
        fields.retain(|(id, _)| !layouts.field(*id).is_computed());
        fields.push((layouts.resolve("ospf.key").unwrap(), Value::Bytes(key.into())));
        layouts.build(&fields).unwrap()
    };
    assert_eq!(signed_with("abc"), frame);
    assert_ne!(show(&signed_with("abd"), "ospf.digest"), show(&frame, "ospf.digest"));
}

#[test]
fn wrong_values_go_on_the_wire_and_are_seen() {
    for (fields, name, seen) in [
        ("ospf.priority=1", "ospf.checksum_ok", "1"),
        ("ospf.checksum=0xbad", "ospf.checksum_ok", "0"),
        ("ospf.version=3", "ospf.version", "3"),
        ("ospf.length=48", "ospf.neighbors", "-"),
        ("ospf.length=48", "ospf.checksum_ok", "0"),
        ("ospf.length=44 ospf.neighbors=1.1.1.1", "ospf.neighbors", "[]"),
        ("ospf.options=0xff ospf.external=0", "ospf.options", "253"),
        ("ospf.payload=ffffff00", "ospf.hello_interval", "-"),
        ("ospf.payload=ff ospf.external=1 ospf.mask=0.0.0.0", "ospf.payload", "ff"),
        ("ospf.type=update ospf.lsa_body=00,01", "ospf.lsa_checksum_ok", "[1, 1]"),
        ("ospf.type=update ospf.lsa_body=00,01 ospf.lsa_checksum=7", "ospf.lsa_checksum_ok", "[0, 1]"),
        ("ospf.type=update ospf.lsa_count=9 ospf.lsa_length=0", "ospf.lsa_id", "[]"),
        ("bgp.length=5000", "bgp.length", "[5000]"),
        ("bgp.version=3", "bgp.version", "3"),
        ("bgp.parameters=02080200410400010000", "bgp.capabilities", "[2, 65]"),
        ("bgp.as_path=4200000000,1", "bgp.as_path", "[4200000000, 1]"),
        ("bgp.nlri=10.0.0.255 bgp.nlri_bits=25", "bgp.nlri", "[10.0.0.128]"),
        ("bgp.nlri=10.0.0.0 bgp.nlri_bits=33", "bgp.payload", "00000000210a00000000"),
        ("bgp.marker=00000000000000000000000000000000", "bgp.type", "-"),
    ] {
        assert_eq!(show(&build(fields).unwrap(), name), seen, "{fields}");
    }
}

#[test]
fn a_value_that_would_not_reach_the_wire_is_refused() {
    for (fields, cause) in [
        ("ospf.mtu=1500", "ospf.mtu has no place"),
        ("ospf.type=request ospf.lsa_age=1", "ospf.lsa_age has no place"),
        ("ospf.key_id=1", "ospf.key_id has no place"),
        ("ospf.password=\"ninebytes\"", "at most 8 bytes"),
        ("ospf.checksum_ok=0", "can only be read"),
        ("bgp.type=keepalive bgp.as=1", "bgp.as has no place"),
        ("bgp.nlri=10.0.0.0", "needs a length for each"),
        ("bgp.as_path=70000 bgp.as_size=2", "does not fit"),
    ] {
        assert!(build(fields).unwrap_err().contains(cause), "{fields}: {:?}", build(fields));
    }
}

#[test]
fn any_damage_is_read_without_a_panic() {
    let layouts = Layouts::builtin();
    let mut random = fastrand::Rng::with_seed(1);
    let mut read = 0;
    for frame in pinned().map(|(_, frame)| frame).chain([bytes(SIGNED)]) {
        for _ in 0..1000 {
            let mut damaged = frame.clone();
            for _ in 0..random.usize(1..4) {
                damaged[random.usize(34..frame.len())] = [0, 255, random.u8(..)][random.usize(..3)];
            }
            damaged.truncate(random.usize(34..2 * frame.len()));
            let packet = layouts.dissect(&damaged);
            let last = packet.layers().last().unwrap();
            read += layouts.fields(last).filter_map(|id| packet.value(id)).count();
        }
    }
    assert!(read > 90_000, "{read}");
}
