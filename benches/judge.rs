//! `judge --model ipv4ll` as a whole process, on captures of several kinds and sizes. The figures are GNU time's.
//!
//!     cargo bench --bench judge

#[path = "../tests/cli/frames.rs"]
mod frames;
#[path = "../tests/cli/support.rs"]
mod support;

use std::process::Command;

use frames::{FIRST, HOST, PEER, PLAIN, SECOND, Timed, arp, claim, frame, pcap};
use support::{BINARY, Outcome, Scratch};

/// A claim, and then `count` frames that take turns, `gap` seconds apart.
fn traffic(turns: &[Timed], count: usize, gap: f64) -> Vec<u8> {
    let later = turns
        .iter()
        .cycle()
        .take(count)
        .enumerate()
        .map(|(at, turn)| (10.0 + at as f64 * gap, turn.1.clone()));
    pcap(PLAIN, claim(0.0, FIRST).into_iter().chain(later))
}

fn measure(name: &str, capture: Vec<u8>, arguments: &[&str]) {
    let scratch = Scratch::new();
    scratch.write("c.pcap", capture);
    let mut command = Command::new("time");
    command.args([
        "--quiet",
        "--format=%U %S %M",
        "--output=usage",
        BINARY,
        "judge",
        "--json",
        "--model",
        "ipv4ll",
        "c.pcap",
    ]);
    let report = Outcome::of(command.args(arguments).current_dir(scratch.path())).exits(0).json();
    let usage = std::fs::read_to_string(scratch.path().join("usage")).unwrap();
    let usage: Vec<f64> = usage.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    let (frames, seconds) = (report["captures"][0]["frames"].as_f64().unwrap(), usage[0] + usage[1]);
    let rate = frames / seconds.max(0.01);
    println!(
        "{name:<28} {frames:>9} frames {seconds:>6.2} s CPU {rate:>11.0} frames/s {:>5.1} MB",
        usage[2] / 1024.0
    );
}

fn main() {
    let subject = ["--subject", HOST];
    measure("one claim", traffic(&[], 0, 0.0), &subject);
    let unrelated = [frame(0.0, "ip.src=10.0.0.1 udp.dport=9"), frame(0.0, "ipv6.src=fe80::1 tcp.dport=9")];
    let datagram = [frame(0.0, &format!("eth.src={HOST} ip.src={FIRST} udp.dport=9"))];
    let bystanders = [arp(0.0, PEER, SECOND, "169.254.9.9", "")];
    let exchange = [arp(0.0, PEER, SECOND, FIRST, ""), arp(0.0, HOST, FIRST, SECOND, "arp.op=reply")];
    for scale in [1, 10] {
        measure("unrelated traffic", traffic(&unrelated, scale * 500_000, 1e-5), &subject);
        measure("the subject's datagrams", traffic(&datagram, scale * 100_000, 1e-4), &subject);
        measure("others' ARP", traffic(&bystanders, scale * 20_000, 1e-2), &subject);
        measure("requests and replies", traffic(&exchange, scale * 20_000, 1e-2), &subject);
        let host = |at: usize| {
            arp(0.0, &format!("02:00:00:00:01:{at:02x}"), &format!("169.254.1.{at}"), "169.254.9.9", "")
        };
        let hosts: Vec<Timed> = (0..scale * 10).map(host).collect();
        measure(&format!("{} hosts, all judged", hosts.len()), traffic(&hosts, 10_000, 1e-1), &[]);
    }
}
