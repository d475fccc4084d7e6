//! `judge` with one capture for each port of a relay.

use wireproof_wire::capture::{Direction, Statistics, Writer};

use crate::relay::{EVERYONE, FILES, HOSTS, frame, pcap_header, pcap_record};
use crate::support::{Outcome, Scratch, repository};

/// The time in milliseconds, the direction and the bytes of a frame.
type Seen = (u64, Direction, Vec<u8>);

/// What each host saw.
#[derive(Clone, Default)]
struct Network([Vec<Seen>; 3]);

impl Network {
    /// Three seconds of sound traffic, so that what happens at 1,500 ms is within the judged span.
    fn sound() -> Network {
        Network::default().carry(0, 1, &frame(1, EVERYONE, 1000), &[2, 3]).carry(
            3000,
            2,
            &frame(2, 1, 1001),
            &[1],
        )
    }

    fn carry(mut self, time: u64, from: usize, bytes: &[u8], to: &[usize]) -> Network {
        self.0[from - 1].push((time, Direction::Out, bytes.to_vec()));
        to.iter().fold(self, |network, &host| network.deliver(time + 1, host, bytes))
    }

    fn deliver(mut self, time: u64, host: usize, bytes: &[u8]) -> Network {
        self.0[host - 1].push((time, Direction::In, bytes.to_vec()));
        self.0.iter_mut().for_each(|frames| frames.sort_by_key(|frame| frame.0));
        self
    }

    fn sorted(&self) -> impl Iterator<Item = (&str, Vec<Seen>)> {
        FILES.into_iter().zip(self.0.clone()).map(|(file, mut frames)| {
            frames.sort_by_key(|frame| frame.0);
            (file, frames)
        })
    }

    /// As pcap, which has no direction, keeping so many bytes at each host.
    fn pcap(&self, kept: [usize; 3]) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("hosts.tsv", HOSTS);
        for ((file, frames), kept) in self.sorted().zip(kept) {
            let records = frames.iter().flat_map(|(time, _, bytes)| pcap_record(time * 1000, bytes, kept));
            scratch.write(file, pcap_header().into_iter().chain(records).collect::<Vec<u8>>());
        }
        scratch
    }

    /// As pcapng, in which the last host has these statistics.
    fn pcapng(&self, last: Statistics) -> Scratch {
        let scratch = self.pcap(WHOLE);
        for (file, frames) in self.sorted() {
            let mut writer = Writer::new(Vec::new()).unwrap();
            let interface = writer.interface("eth0").unwrap();
            for (time, direction, bytes) in frames {
                writer.frame(interface, time * 1_000_000, Some(direction), &bytes).unwrap();
            }
            writer
                .statistics(interface, if file == FILES[2] { last } else { Statistics::default() })
                .unwrap();
            scratch.write(file, writer.finish().unwrap());
        }
        scratch
    }

    fn judge(&self, more: &str) -> Outcome {
        judge(&self.pcapng(Statistics::default()), &format!("--hosts hosts.tsv {more}"))
    }
}

const WHOLE: [usize; 3] = [usize::MAX; 3];

fn judge(scratch: &Scratch, more: &str) -> Outcome {
    let model = if more.contains("--model") { "" } else { "--model bridge" };
    scratch.wireproof(format!("judge --json {model} {} {more}", FILES.join(" ")).split_whitespace())
}

/// Each failing finding, as its fault, file and frame.
fn faults(outcome: Outcome) -> Vec<String> {
    let report = outcome.json();
    let musts = report["findings"].as_array().unwrap().iter().filter(|finding| finding["level"] == "must");
    let show = |finding: &serde_json::Value| {
        let fault = finding["message"].as_str().unwrap().split(':').next().unwrap();
        format!("{fault} {} {}", finding["file"].as_str().unwrap(), finding["frame"])
    };
    let faults: Vec<String> = musts.map(show).collect();
    outcome.exits(i32::from(!faults.is_empty()));
    faults
}

const NONE: [&str; 0] = [];

#[test]
fn each_faulty_frame_gives_one_finding_that_names_the_fault() {
    let (unicast, broadcast, later) = (frame(1, 2, 1), frame(1, EVERYONE, 1), frame(1, 2, 2));
    let mut altered = broadcast.clone();
    altered[70] ^= 0x10;
    let with = |bytes: &[u8], to: &[usize]| Network::sound().carry(1500, 1, bytes, to);
    assert_eq!(faults(with(&unicast, &[2, 3]).judge("")), NONE);
    for (network, expected) in [
        (with(&unicast, &[]), "lost h1.pcap 2"),
        (with(&broadcast, &[2]), "lost h1.pcap 2"),
        (with(&unicast, &[3]), "misdirected h1.pcap 2"),
        (with(&unicast, &[2, 2, 2]), "duplicated h2.pcap 3"),
        (with(&broadcast, &[1, 1, 2]), "reflected h1.pcap 3"),
        (with(&broadcast, &[]).deliver(1501, 2, &altered).deliver(1502, 3, &altered), "corrupted h2.pcap 2"),
        (with(&unicast, &[]).carry(1510, 1, &later, &[2]).deliver(1520, 2, &unicast), "reordered h2.pcap 3"),
        (with(&unicast, &[]).deliver(2600, 2, &unicast), "lost h1.pcap 2"),
        (Network::sound().deliver(1500, 2, &broadcast).deliver(1501, 3, &broadcast), "invented h2.pcap 2"),
    ] {
        assert_eq!(faults(network.judge("")), [expected]);
    }
}

#[test]
fn without_direction_a_reflection_cannot_be_told_from_a_loss() {
    let scratch = Network::sound().carry(1500, 1, &frame(1, EVERYONE, 1), &[1, 2, 3]).pcap(WHOLE);
    assert_eq!(faults(judge(&scratch, "--hosts hosts.tsv")), ["lost or reflected h1.pcap 3"]);
    judge(&scratch, "").exits(2).says("does not record direction");
    assert_eq!(faults(judge(&Network::sound().pcapng(Statistics::default()), "")), NONE);
}

#[test]
fn identical_frames_are_matched_in_order() {
    let (twin, other) = (frame(1, 2, 1), frame(1, 2, 2));
    let burst = (0..3).fold(Network::sound(), |network, at| network.carry(1500 + at, 1, &twin, &[]));
    let out = |count| (0..count).fold(burst.clone(), |network, at| network.deliver(1510 + at, 2, &twin));
    assert_eq!(faults(out(3).judge("")), NONE);
    assert_eq!(faults(out(2).judge("")), ["lost h1.pcap 4"]);
    assert_eq!(faults(out(4).judge("")), ["duplicated h2.pcap 5"]);
    let one_lost =
        Network::sound().carry(1500, 1, &twin, &[]).carry(1510, 1, &other, &[2]).carry(1520, 1, &twin, &[2]);
    assert_eq!(faults(one_lost.judge("")), ["lost h1.pcap 2"]);
}

#[test]
fn padding_and_snap_lengths_do_not_make_frames_differ() {
    let mut short = frame(1, 2, 1)[..46].to_vec();
    (short[17], short[39]) = (32, 12);
    let padded =
        Network::sound().carry(1500, 1, &short, &[]).deliver(1501, 2, &[&short[..], &[0xee; 14]].concat());
    assert_eq!(faults(padded.judge("")), NONE);
    judge(&padded.pcap([64, 80, 9999]), "--hosts hosts.tsv").exits(0).says("first 64 bytes");
}

#[test]
fn only_the_edges_of_the_span_are_excused() {
    let edges = Network::sound().deliver(900, 2, &frame(1, 2, 1)).carry(2100, 1, &frame(1, 2, 2), &[]);
    assert_eq!(faults(edges.judge("")), NONE);
    assert_eq!(faults(edges.judge("--from-boot")), ["invented h2.pcap 2", "lost h1.pcap 2"]);
    assert_eq!(faults(edges.judge("-D MAX_TRANSIT=500")).len(), 2);
    let brief = Network::default().carry(0, 1, &frame(1, 2, 1), &[2]);
    brief.judge("").exits(3).says("nothing is left to judge");
    brief.judge("--from-boot").exits(0);
    Network::default().judge("--from-boot").exits(3);
}

#[test]
fn a_capture_counts_for_what_it_records_of_itself() {
    let lost = Network::sound().carry(1500, 1, &frame(1, EVERYONE, 1), &[2]);
    judge(&lost.pcapng(Statistics { end: Some(1_400_000_000), ..Statistics::default() }), "").exits(0);
    judge(&lost.pcapng(Statistics { dropped: 1, ..Statistics::default() }), "").exits(3).says("dropped 1");
    let scratch = lost.clone().deliver(1501, 3, &frame(1, EVERYONE, 1)).deliver(1400, 3, &frame(1, 3, 5));
    let scratch = scratch.carry(1399, 1, &frame(1, 3, 5), &[]).pcap(WHOLE);
    let bytes = std::fs::read(scratch.path().join("h3.pcap")).unwrap();
    scratch.write("h3.pcap", &bytes[..bytes.len() - 9]);
    judge(&scratch, "--hosts hosts.tsv").exits(0).says("cut off after frame 2");
}

#[test]
fn a_clock_offset_is_given_and_never_guessed() {
    let mut network = Network::sound().carry(1500, 1, &frame(1, 3, 1), &[3]);
    network.0[2].iter_mut().for_each(|frame| frame.0 += 5000);
    network.0[..2].iter_mut().flatten().for_each(|frame| frame.0 += 5020);
    network.judge("").exits(1).says("give --offset");
    network.judge("--offset h3.pcap=20ms").exits(0);
    network.judge("--offset h1.pcap=-20ms --offset h2.pcap=-0.02").exits(0);
    network.judge("--offset h4.pcap=1s").exits(2).says("not among the captures");
}

#[test]
fn only_a_listed_protocol_from_no_host_is_the_devices_own() {
    let with = |from, protocol| {
        let mut bytes = frame(from, EVERYONE, 1);
        bytes[23] = protocol;
        Network::sound().deliver(1500, 2, &bytes).judge("")
    };
    with(9, 2).exits(0).says("IGMP from no host");
    assert_eq!(faults(with(3, 2)), ["invented h2.pcap 2"]);
    assert_eq!(faults(with(9, 17)), ["invented h2.pcap 2"]);
}

#[test]
fn the_rules_are_those_of_the_model() {
    let (first, second) = (frame(1, 2, 1), frame(1, 2, 2));
    let swapped =
        Network::sound().carry(1500, 1, &first, &[]).carry(1510, 1, &second, &[2]).deliver(1520, 2, &first);
    let scratch = swapped.pcap(WHOLE);
    let report = judge(&scratch, "--hosts hosts.tsv").exits(1).json();
    let statuses: Vec<&str> =
        report["coverage"].as_array().unwrap().iter().map(|one| one["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, [["exercised"; 6].as_slice(), &["violated"]].concat());
    let mut model = std::fs::read_to_string(repository("models/bridge.wp")).unwrap();
    let start = model.find("observer Order").unwrap();
    model.replace_range(start..start + model[start..].find("\n}").unwrap() + 2, "");
    scratch.write("copy.wp", &model);
    judge(&scratch, "--hosts hosts.tsv --model copy.wp").exits(0);
    scratch.write("copy.wp", model.replace("field dst = eth.dst;", "field dst = eth.dest;"));
    judge(&scratch, "--hosts hosts.tsv --model copy.wp").exits(2).says("copy.wp:").says("eth.dst");
}

#[test]
fn many_addresses_are_told_apart() {
    let network = (0..5000u32).fold(Network::sound(), |mut network, station| {
        let mut bytes = frame(1, 2, station);
        bytes[7..9].copy_from_slice(&(station as u16).to_be_bytes());
        network.0[1].extend((station != 4999).then(|| (1501, Direction::In, bytes.clone())));
        network.carry(1500, 1, &bytes, &[])
    });
    assert_eq!(faults(network.judge("")), ["lost h1.pcap 5001"]);
}

#[test]
fn host_tables_are_read_as_people_save_them() {
    let scratch = Network::sound().carry(1500, 1, &frame(1, 3, 1), &[]).pcap(WHOLE);
    let with = |table: &str| {
        scratch.write("t.tsv", table);
        judge(&scratch, "--hosts t.tsv")
    };
    for table in [
        "\u{feff}# café\r\n\r\nName\tMAC\tFile\r\né\t0200.0000.0B01\th1.pcap\r\n\t02-00-00-00-0b-02 \t./h2.pcap\r\n\t2:0:0:0:b:3\tH3.PCAP\r\n\t\t\r\n",
        "\"file\";\"mac\";note\n\"h1.pcap\";020000000b01;\"a;b\"\nh2.pcap;020000000b02\ncaps\\h3.pcap;020000000b03",
        "# file mac\nh1.pcap   02:00:00:00:0b:01 # first\nh2.pcap 02:00:00:00:0b:02\nh3.pcap 02:00:00:00:0b:03\nh3.pcap 02:00:00:00:0b:09\n",
    ] {
        assert_eq!(faults(with(table)), ["lost h1.pcap 2"]);
    }
    with("capture\tmac\n").exits(2).says("`file` and `mac`");
    with(&HOSTS.replace("0b:02", "0b")).exits(2).says("t.tsv:3:9").says("not a MAC address");
    with(&HOSTS.replace("0b:02", "0b:01")).exits(2).says("already behind h1.pcap");
    with(&HOSTS.replace("h3", "h4")).exits(2).says("not among the captures");
}
