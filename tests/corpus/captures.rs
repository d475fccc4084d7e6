//! Recorded captures and format samples, against their known answers.

use std::collections::BTreeSet;

use wireproof_wire::capture::Reader;

use crate::support::{Outcome, Scratch, corpus, corpus_rows, repository, wireproof};

fn judge(model: &str, file: &str, more: &[&str]) -> Outcome {
    let capture = corpus(&format!("captures/ipv4ll/{file}"));
    wireproof([&["judge", "--json", "--model", model, capture.to_str().unwrap()], more].concat())
}

/// Each finding as the corpus's code for it, with its frame.
fn deviations(outcome: &Outcome) -> BTreeSet<(String, u64)> {
    let codes = [
        ("U", "must", "broadcast every ARP packet"),
        ("W", "must", "wait ANNOUNCE_WAIT"),
        ("R", "must", "one address per RATE_LIMIT_INTERVAL"),
        ("N", "should", "no more than ANNOUNCE_NUM"),
        ("H", "should", "announcement's target hardware address"),
        ("D", "should", "defend only against"),
        ("G", "should", "keep an address"),
    ];
    let coded = |finding: &serde_json::Value| {
        let message = finding["message"].as_str().unwrap();
        let code = codes.iter().find(|(_, level, text)| finding["level"] == *level && message.contains(text));
        (code.map_or(message, |code| code.0).to_owned(), finding["frame"].as_u64().unwrap_or(0))
    };
    outcome.json()["findings"].as_array().unwrap().iter().map(coded).collect()
}

/// Reads `H: 4, 5; W: 4 (1.28 s)`.
fn listed(text: &str) -> BTreeSet<(String, u64)> {
    let groups = text.split("; ").filter_map(|group| group.split_once(": "));
    let frames = groups.flat_map(|(code, frames)| frames.split(", ").map(move |frame| (code, frame)));
    frames.map(|(code, frame)| (code.to_owned(), frame.split(' ').next().unwrap().parse().unwrap())).collect()
}

fn check_every_row(model: &str, more: &[&str]) {
    let rows = corpus_rows("captures/ipv4ll/expected.tsv");
    assert_eq!(rows.len(), 33);
    for row in rows {
        let outcome = judge(model, &row[0], &[&["--subject", &row[1]], more].concat());
        assert_eq!(deviations(&outcome), listed(&row[5]), "{}", row[0]);
        let report = outcome.json();
        assert_eq!(report["verdict"], row[2], "{}", row[0]);
        if let Some(first) = report["findings"].as_array().unwrap().iter().find(|one| one["level"] == "must")
        {
            assert_eq!(first["frame"].to_string(), row[3], "{}", row[0]);
            assert_eq!(first["reference"], format!("RFC 3927 {}", row[4]), "{}", row[0]);
        }
    }
}

#[test]
fn link_local_captures_show_exactly_their_deviations() {
    check_every_row("ipv4ll", &[]);
}

#[test]
fn link_local_captures_show_the_same_from_boot() {
    check_every_row("ipv4ll", &["--from-boot"]);
}

#[test]
fn a_shorter_announce_wait_lets_zcip_pass() {
    judge("ipv4ll", "zcip/clean.pcap", &[]).exits(1);
    judge("ipv4ll", "zcip/clean.pcap", &["-D", "ANNOUNCE_WAIT=1"]).exits(0);
}

#[test]
fn renaming_every_identifier_changes_no_verdict() {
    let kept = "const int bool true false typedef struct return chan automaton clock void if for forall initial \
        committed urgent location should must while internal input output in select when queue push len remove empty \
        system query A imply not deadlock wire unit subject number mark link_down link_up request broadcast \
        arp spa tpa op sha tha eth dst ip src";
    let kept: BTreeSet<&str> = kept.split_whitespace().collect();
    let model = std::fs::read_to_string(repository("models/ipv4ll.wp")).unwrap();
    let rename = |piece: &str| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        let is_name = word.starts_with(char::is_alphabetic) && !kept.contains(word);
        if is_name {
            format!("q{}{}", word.chars().rev().collect::<String>(), &piece[word.len()..])
        } else {
            piece.to_owned()
        }
    };
    // Every second part is inside a string.
    let parts = model.split('"').enumerate().map(|(position, part)| match position % 2 {
        0 => part.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').map(rename).collect(),
        _ => part.to_owned(),
    });
    let renamed = parts.collect::<Vec<String>>().join("\"");
    assert!(!renamed.contains("Probing") && !renamed.contains("sender_ip"));
    let scratch = Scratch::new();
    check_every_row(scratch.write("renamed.wp", renamed).to_str().unwrap(), &[]);
}

#[test]
fn both_duelling_daemons_are_judged() {
    let outcome = judge("ipv4ll", "duel-avahi-zcip.pcap", &[]).exits(1);
    assert_eq!(deviations(&outcome), listed("W: 7; N: 11; H: 7, 9, 11"));
    assert_eq!(outcome.json()["captures"][0]["subjects"].as_array().unwrap().len(), 2);
    judge("ipv4ll", "duel-avahi-zcip.pcap", &["--subject", "0200.0000.7701"]).exits(0);
}

#[test]
fn pcapng_samples_read_as_described_and_alike_in_both_byte_orders() {
    let mut samples = 0;
    for group in ["basic", "advanced", "difficult"] {
        for entry in std::fs::read_dir(corpus(&format!("pcapng/output_le/{group}"))).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let Some(stem) = name.strip_suffix(".pcapng") else { continue };
            let [little, big] = ["le", "be"].map(|order| {
                let path = corpus(&format!("pcapng/output_{order}/{group}/{stem}.pcapng"));
                let description = std::fs::read_to_string(path.with_extension("txt")).unwrap();
                let blocks = description.split("Block sequence:").nth(1).unwrap();
                let mut reader = Reader::open(&path).unwrap();
                let mut frames = Vec::new();
                while let Some(frame) = reader.next_frame().unwrap() {
                    frames.push((frame.time, frame.interface, frame.length, frame.bytes.to_vec()));
                }
                let kinds: Vec<&str> = frames.iter().map(|frame| frame.0.map_or("SPB", |_| "EPB")).collect();
                let described =
                    blocks.split(',').map(str::trim).filter(|block| ["EPB", "SPB"].contains(block));
                assert_eq!(kinds, described.collect::<Vec<_>>(), "{stem}");
                assert_eq!(reader.recording().interfaces.len(), blocks.matches("IDB").count(), "{stem}");
                assert!(!reader.recording().cut_off, "{stem}");
                wireproof(["judge", "--model", "ipv4ll", path.to_str().unwrap()]).exits(3);
                samples += 1;
                frames
            });
            assert_eq!(little, big, "{stem}");
        }
    }
    assert_eq!(samples, 48);
}
