//! `judge`, on made-up captures.

#[path = "frames.rs"]
mod frames;

use std::process::Command;

use frames::{FIRST, Form, HOST, PEER, PLAIN, SECOND, Timed, arp, claim, frame, pcap};
use wireproof_wire::Layouts;
use wireproof_wire::capture::{Statistics, Writer};

use crate::support::{BINARY, Outcome, Scratch, wireproof};

fn judge_file(file: &[u8], more: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("c.pcap", file);
    scratch.wireproof([&["judge", "--model", "ipv4ll", "--subject", HOST, "c.pcap"], more].concat())
}

fn judge(frames: &[Timed], more: &[&str]) -> Outcome {
    judge_file(&pcap(PLAIN, frames.to_vec()), more)
}

/// Each finding as `level frame`, joined by commas.
fn findings(frames: &[Timed], more: &[&str]) -> String {
    let report = judge(frames, &[more, &["--json"]].concat()).json();
    let brief = |one: &serde_json::Value| format!("{} {}", one["level"].as_str().unwrap(), one["frame"]);
    report["findings"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(", ")
}

fn after_claim(more: impl IntoIterator<Item = Timed>) -> Vec<Timed> {
    claim(0.0, FIRST).into_iter().chain(more).collect()
}

fn conflict(time: f64) -> Timed {
    arp(time, PEER, FIRST, FIRST, "")
}

fn defence(time: f64) -> Timed {
    arp(time, HOST, FIRST, FIRST, "")
}

fn request(time: f64) -> Timed {
    arp(time, PEER, SECOND, FIRST, "")
}

fn reply(time: f64, more: &str) -> Timed {
    arp(time, HOST, FIRST, SECOND, &format!("arp.op=reply {more}"))
}

fn noise(time: f64) -> Timed {
    frame(time, "ip.src=10.0.0.1 udp.dport=9")
}

fn pcapng(frames: &[Timed], statistics: Statistics) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let interfaces = ["a", "b"].map(|name| writer.interface(name).unwrap());
    for (position, (time, bytes)) in frames.iter().enumerate() {
        writer.frame(interfaces[position % 2], (time * 1e9) as u64, None, bytes).unwrap();
    }
    writer.statistics(0, statistics).unwrap();
    writer.finish().unwrap()
}

#[test]
fn a_finding_names_clause_frame_what_was_seen_and_what_was_allowed() {
    let mut frames = claim(0.0, FIRST);
    judge(&frames, &["--coverage"]).exits(0).says("never reached must   RFC 3927 2.5: defend at most once");
    (frames[3].0, frames[4].0) = (4.5, 6.5);
    let outcome = judge(&frames, &["--coverage"]).exits(1).says("c.pcap frame 4: RFC 3927 2.2.1");
    let outcome = outcome.says("was 1.5 s where at least 2 s").says("arp.spa=169.254.7.7");
    outcome.says("violated      must   RFC 3927 2.2.1: wait").says("exercised     must   RFC 3927 2.1");
    judge(&frames, &["-D", "ANNOUNCE_WAIT=1"]).exits(0);
}

#[test]
fn slack_holds_both_ways_and_does_not_pile_up() {
    let shifted = |by: f64| {
        let mut frames = claim(0.0, FIRST);
        (frames[3].0, frames[4].0) = (5.0 + by, 7.0 + 2.0 * by);
        frames
    };
    assert_eq!(findings(&shifted(-0.045), &[]), "");
    assert_eq!(findings(&shifted(0.045), &[]), "");
    assert_eq!(findings(&shifted(-0.055), &[]), "must 4, must 5");
    assert_eq!(findings(&shifted(0.055), &[]), "should 4, must 5");
    assert_eq!(findings(&shifted(0.055), &["--slack", "60ms"]), "");
}

#[test]
fn a_capture_may_start_anywhere_unless_it_is_from_boot() {
    let frames = after_claim([conflict(20.0), defence(20.001), request(21.0), reply(21.0, "")]);
    for start in 0..frames.len() {
        assert_eq!(findings(&frames[start..], &[]), "", "from frame {start}");
    }
    assert_eq!(findings(&frames, &["--from-boot"]), "");
    assert_eq!(findings(&frames[1..], &["--from-boot"]), "must 3");
}

#[test]
fn a_missed_deadline_is_a_finding_and_judging_goes_on() {
    let unanswered = after_claim([request(10.0), request(20.0), reply(20.0, &format!("eth.dst={PEER}"))]);
    assert_eq!(findings(&unanswered, &[]), "must 6, should 6, must 8");
    assert_eq!(
        findings(&after_claim([request(10.0), request(10.1), reply(10.3, ""), reply(10.3, "")]), &[]),
        "should 6"
    );
    judge(&after_claim([conflict(10.0), noise(30.0)]), &[])
        .exits(1)
        .says("the deadline after frame 6 passed");
    let one_announcement = &claim(0.0, FIRST)[..4];
    let ending = |end: u64| pcapng(one_announcement, Statistics { end: Some(end), ..Statistics::default() });
    judge_file(&ending(6_900_000_000), &[]).exits(0);
    judge_file(&ending(7_100_000_000), &[]).exits(1).says("ANNOUNCE_INTERVAL");
}

#[test]
fn conflicts_are_defended_once_or_given_way_to() {
    let twice =
        |gap: f64| after_claim([conflict(10.0), defence(10.0), conflict(10.0 + gap), defence(10.0 + gap)]);
    assert_eq!(findings(&twice(11.0), &[]), "");
    judge(&twice(3.0), &[]).exits(1).says("frame 9").says("DEFEND_INTERVAL");
    assert_eq!(findings(&after_claim([conflict(10.0)].into_iter().chain(claim(10.5, SECOND))), &[]), "");
    let datagram = frame(14.0, &format!("eth.src={HOST} ip.src={FIRST} udp.dport=9"));
    assert_eq!(findings(&after_claim([datagram.clone()]), &[]), "");
    assert_eq!(findings(&after_claim([conflict(10.0), datagram]), &[]), "must 7");
    // A late defence is a warning, even when another frame came while it was awaited.
    assert_eq!(findings(&after_claim([conflict(10.0), noise(10.1), defence(10.2)]), &[]), "should 8");
}

#[test]
fn frames_may_cross_within_the_slack() {
    let crossing = |time: f64| {
        let mut frames = claim(0.0, FIRST)[..2].to_vec();
        frames.insert(1, conflict(time));
        findings(&[frames, claim(2.0, SECOND)].concat(), &[])
    };
    assert_eq!(crossing(1.49), "");
    assert!(crossing(1.0).starts_with("must 3"));
}

#[test]
fn any_number_of_addresses_is_told_apart() {
    let address = |count: u32| format!("169.254.{}.{}", 10 + count / 200, count % 200);
    let others = (0..1000)
        .map(|count| arp(8.0 + f64::from(count) / 100.0, PEER, &address(count), &address(count + 1), ""));
    assert_eq!(
        findings(&after_claim(others.chain([request(30.0), noise(40.0)])), &[]),
        "must 1006, should 1006"
    );
}

#[test]
fn nothing_relevant_dropped_frames_and_cut_fields_are_inconclusive() {
    judge(&[], &[]).exits(3).says("nothing to judge");
    judge(&[noise(0.0), request(1.0)], &[]).exits(3).says(HOST);
    let lossy = Statistics { dropped: 2, ..Statistics::default() };
    judge_file(&pcapng(&claim(0.0, FIRST), lossy), &[]).exits(3).says("dropped 2 frames");
    judge_file(&pcap(Form { snap_length: 40, ..PLAIN }, claim(0.0, FIRST)), &[]).exits(3).says("snap length");
    judge_file(&pcap(Form { link_type: 105, ..PLAIN }, claim(0.0, FIRST)), &[])
        .exits(3)
        .says("neither Ethernet");
    judge_file(b"these are notes, and no capture", &[])
        .exits(2)
        .says("c.pcap")
        .says("neither pcap nor pcapng");
}

#[test]
fn every_form_of_a_capture_gives_the_same_findings() {
    let long = frame(9.0, &format!("ip.src=10.0.0.1 tcp.options={}", "01".repeat(40)));
    let frames = after_claim([long, request(10.0), reply(10.001, &format!("eth.dst={PEER}")), noise(20.0)]);
    let layouts = Layouts::builtin();
    let tagged = frames.iter().map(|(time, bytes)| {
        let mut fields = layouts.dissect(bytes).decode();
        fields.retain(|(id, _)| layouts.field(*id).name != "eth.type");
        fields.push((layouts.resolve("vlan.id").unwrap(), wireproof_wire::Value::Number(7)));
        (*time, layouts.build(&fields).unwrap())
    });
    let mut swapped = frames.clone();
    swapped.swap(5, 6);
    let whole = pcap(PLAIN, frames.clone());
    let scratch = Scratch::new();
    let gzipped =
        Command::new("gzip").arg("-c").arg(scratch.write("whole.pcap", &whole)).output().unwrap().stdout;
    let forms = [
        pcap(Form { big_endian: true, ..PLAIN }, frames.clone()),
        pcap(Form { nanoseconds: true, ..PLAIN }, frames.clone()),
        pcap(Form { big_endian: true, nanoseconds: true, snap_length: 42, ..PLAIN }, frames.clone()),
        pcap(PLAIN, frames.iter().map(|(time, bytes)| (*time, [&bytes[..], &[0; 18]].concat()))),
        pcap(PLAIN, tagged),
        pcap(PLAIN, swapped),
        pcapng(&frames, Statistics::default()),
        gzipped,
    ];
    let expected = judge_file(&whole, &[]).exits(1).says("frame 8: RFC 3927 2.5").stdout;
    for (position, form) in forms.iter().enumerate() {
        assert_eq!(judge_file(form, &[]).exits(1).stdout, expected, "form {position}");
    }
    judge_file(&whole[..whole.len() - 9], &[]).exits(1).says("frame 8: RFC").says("cut off after frame 8");
    let mut piped = Command::new(BINARY);
    piped.args(["judge", "--model", "ipv4ll", "--subject", "0200.0000.0A01", "-"]);
    piped.stdin(std::fs::File::open(scratch.path().join("whole.pcap")).unwrap());
    Outcome::of(&mut piped).exits(1).says("standard input frame 8");
}

#[test]
fn cooked_captures_are_judged_as_far_as_they_tell() {
    // The packet types are 0 for unicast, 1 for broadcast and 4 for outgoing.
    let cooked = |link_type: u32, capturer: u8, frames: &[Timed]| {
        let cook = |(time, bytes): &Timed| {
            let kind = if bytes[10] == capturer { 4 } else { u8::from(bytes[0] == 0xff) };
            let (source, protocol, payload) = (&bytes[6..12], &bytes[12..14], &bytes[14..]);
            let first = [&[0, kind, 0, 1, 0, 6], source, &[0, 0], protocol, payload];
            let second = [protocol, &[0, 0, 0, 0, 0, 2, 0, 1, kind, 6], source, &[0, 0], payload];
            (*time, if link_type == 113 { first.concat() } else { second.concat() })
        };
        judge_file(&pcap(Form { link_type, ..PLAIN }, frames.iter().map(cook)), &[])
    };
    let unicast = after_claim([request(10.0), reply(10.0, &format!("eth.dst={PEER}"))]);
    for link_type in [113, 276] {
        cooked(link_type, 0xee, &unicast[..5]).exits(0);
        cooked(link_type, 0xee, &unicast).exits(1).says("frame 7");
        cooked(link_type, 0x0a, &unicast).exits(3).says("cooked");
    }
}

#[test]
fn without_a_subject_every_link_local_host_is_judged() {
    let scratch = Scratch::new();
    let routable = arp(8.0, "02:00:00:00:00:99", "10.0.0.1", "10.0.0.2", "");
    let reserved = arp(9.0, PEER, "0.0.0.0", "169.254.0.9", "");
    scratch.write("c.pcap", pcap(PLAIN, after_claim([routable, reserved])));
    let outcome = scratch.wireproof([
        "judge",
        "--model",
        "ipv4ll",
        "c.pcap",
        "--from-boot",
        "--annotate",
        "out.pcapng",
    ]);
    outcome.exits(1).says("2 stations judged").says(&format!("{PEER}: select from"));
    let annotated = std::fs::read(scratch.path().join("out.pcapng")).unwrap();
    assert!(String::from_utf8_lossy(&annotated).contains("must (RFC 3927 2.1)"));
    scratch.wireproof(["judge", "--model", "ipv4ll", "out.pcapng"]).exits(1).says("frame 7");
    scratch
        .wireproof(["judge", "--model", "ipv4ll", "c.pcap", "--annotate", "./c.pcap"])
        .exits(2)
        .says("capture itself");
}

const BEACON: &str = r#"
const int PEERS = 1;
typedef int[0, PEERS] peer_t;
automaton Beacon() {
    clock x; peer_t home; bool begun;
    initial location Up must("B 1", "beat every 200 ms") x <= 2;
    output beat(int[0, 9] level, peer_t first)
        when level > 0
        must("B 2", "keep one home") !begun || first == home
    { x = 0; home = first; begun = true; }
}
wire {
    unit 100ms;
    subject Beacon();
    layout "beacon.layout";
    number PEERS;
    output beat(level, first) when beacon { level = beacon.level; first = beacon.peers[0]; }
}
"#;

#[test]
fn a_protocol_that_we_do_not_ship_needs_a_model_and_a_layout() {
    let layout =
        "layout beacon on udp.dport = 999 {\n level u8\n count u8 = count(peers)\n peers ipv4[]\n}\n";
    let mut layouts = Layouts::builtin().clone();
    layouts.add("beacon.layout", layout).unwrap();
    let scratch = Scratch::new();
    scratch.write("m/beacon.layout", layout);
    let judged = |model: &str, beats: &[(f64, &str, &str)]| {
        let build = |&(time, level, peers)| {
            (time, layouts.build_text([("beacon.level", level), ("beacon.peers", peers)]).unwrap())
        };
        scratch.write("m/beacon.wp", model);
        scratch.write("c.pcap", pcap(PLAIN, beats.iter().map(build)));
        scratch.wireproof(["judge", "--model", "m/beacon.wp", "c.pcap"])
    };
    let first = (0.0, "1", "10.0.0.1");
    judged(BEACON, &[first, (0.2, "9", "10.0.0.1, 10.0.0.2")]).exits(0);
    judged(BEACON, &[first, (0.3, "1", "10.0.0.1")]).exits(1).says("B 1");
    judged(BEACON, &[first, (0.2, "1", "10.0.0.2")]).exits(1).says("B 2");
    judged(BEACON, &[first, (0.2, "0", "10.0.0.1")]).exits(1).says("no rule allows");
    judged(BEACON, &[first, (0.2, "10", "10.0.0.1")]).exits(3).says("outside its types");
    judged(&BEACON.replace("beacon.level", "beacon.levle"), &[])
        .exits(2)
        .says("beacon.wp:17")
        .says("`beacon.level`?");
    judged(&BEACON.replace("number PEERS;", ""), &[]).exits(2).says("needs a numbered type");
    judged(&BEACON.replace("level = beacon.level;", ""), &[]).exits(2).says("`level` is given no value");
}

#[test]
fn the_link_local_model_is_safe_until_the_network_is_slow() {
    wireproof(["check", "ipv4ll"]).exits(0).says("mutual exclusion").says("no deadlock");
    let shared = "E<> Host(0).in_use && Host(1).in_use";
    wireproof(["check", "ipv4ll", "-D", "NETWORKS=4", "-D", "MAX_DELAY=4", "-q", shared])
        .exits(0)
        .says("Probing -> Using");
}

#[test]
fn joined_links_keep_a_duplicate_only_until_its_holders_hear_each_other() {
    let check = |more: &[&str]| {
        wireproof(
            [&["check", "ipv4ll", "-D", "MAX_CONFLICTS=0", "-D", "RATE_LIMIT_INTERVAL=1"], more].concat(),
        )
    };
    let duplicate = "(Host(0).in_use && Host(1).in_use)";
    check(&["-D", "JOIN=true", "-q", &format!("joined && {duplicate} --> !{duplicate}")])
        .exits(1)
        .says("join");
    check(&[
        "-D",
        "JOIN=true",
        "-q",
        "E<> Host(0).Conflict",
        "-q",
        &format!("Host(0).Conflict --> !{duplicate}"),
    ])
    .exits(0);
    check(&["-D", "RESTARTS=true"]).exits(0);
}
