//! The lab beside `ip -batch`, and the traffic generator's frames per CPU-second.
//!
//! Both sides of the first build a bridge with 100 addressed hosts, rootless, and tear it down by leaving the
//! outer namespace, which is the fastest way for either. It needs iproute2 and util-linux.

#[path = "../tests/cli/support.rs"]
mod support;

use std::fmt::Write;
use std::process::Command;
use std::time::Instant;

use support::{Outcome, Scratch};

const HOSTS: usize = 100;
const ROUNDS: usize = 11;

/// The user and system time of the children that have been waited for.
fn children_cpu() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").expect("this benchmark needs Linux");
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

fn case(capture: bool) -> String {
    let mut text = String::from(
        "test-id: HOSTS\ntitle: Hosts\npurpose: Only builds a lab.\ncategory: Functional\nprotocol: Ethernet\n\
         references: [none]\nevaluation-criteria: {pass-fail: PASS always.}\n\
         procedure: [{action: Nothing., check: [assert: 1 == 1]}]\ntopology:\n  nodes:\n",
    );
    let ports: Vec<_> = (1..=HOSTS).map(|host| format!("{{name: p{host}}}")).collect();
    let ports = ports.join(", ");
    writeln!(text, "  - {{name: S, role: DUT, driver: linux-bridge, capture: false, interfaces: [{ports}]}}")
        .unwrap();
    for host in 1..=HOSTS {
        let interface = format!("{{name: eth0, ip: 192.0.2.{host}/24, connected_to: 'S:p{host}'}}");
        writeln!(text, "  - {{name: h{host}, role: tester, capture: {capture}, interfaces: [{interface}]}}")
            .unwrap();
    }
    text
}

/// One batch makes the namespaces and links. `ip` cannot enter a namespace within a batch, so each host's
/// address takes a batch of its own.
fn ip_script(scratch: &Scratch) -> String {
    let mut links = String::from("link add name br0 up type bridge mcast_snooping 0\n");
    let mut script = String::from("mount -t tmpfs run /run; ip -batch links");
    for host in 1..=HOSTS {
        writeln!(links, "netns add h{host}").unwrap();
        writeln!(links, "link add name p{host} up master br0 type veth peer name eth0 netns h{host}")
            .unwrap();
        let own =
            format!("address add 192.0.2.{host}/24 dev eth0\nlink set dev eth0 up\nlink set dev lo up\n");
        scratch.write(&format!("h{host}"), own);
        write!(script, "; ip -n h{host} -batch h{host}").unwrap();
    }
    scratch.write("links", links);
    script
}

fn building() {
    let scratch = Scratch::new();
    let script = ip_script(&scratch);
    scratch.write("plain.yaml", case(false));
    scratch.write("captured.yaml", case(true));
    let ip = || {
        Outcome::of(Command::new("unshare").args(["-Urnm", "sh", "-ec", &script]).current_dir(scratch.path()))
    };
    let contenders: [(&str, &dyn Fn() -> Outcome); 3] = [
        ("ip -batch", &ip),
        ("wireproof run", &|| scratch.wireproof(["run", "plain.yaml"])),
        ("wireproof run, capturing at every host", &|| scratch.wireproof(["run", "captured.yaml"])),
    ];
    let mut figures = [(); 3].map(|()| (Vec::new(), 0.0));
    for _ in 0..ROUNDS {
        for ((_, run), (walls, cpu)) in contenders.iter().zip(&mut figures) {
            let (began, spent) = (Instant::now(), children_cpu());
            run().exits(0);
            walls.push(began.elapsed());
            *cpu += (children_cpu() - spent) / ROUNDS as f64;
            // The kernel frees namespaces in the background, which must not slow the next contender.
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    }
    println!("{HOSTS} hosts on a bridge, built and torn down: median wall time, mean CPU time");
    for ((name, _), (mut walls, cpu)) in contenders.into_iter().zip(figures) {
        walls.sort();
        println!("  {name:40} {:6.3} s {cpu:6.3} s", walls[ROUNDS / 2].as_secs_f64());
    }
}

fn generating() {
    println!("64-byte frames sent, forwarded and counted, per CPU-second of the whole process");
    for driver in ["linux-bridge", "linux-router"] {
        let spent = children_cpu();
        let line = "run rfc2544 --id RFC2544-THROUGHPUT --json -D Protocol=IPv4 -D FrameSizes=64 -D Trial=5s \
            -D MinThroughput=0 --dut";
        let results = support::wireproof(line.split(' ').chain([driver])).exits(0).json();
        let steps = results["results"][0]["steps"].as_array().unwrap().iter();
        let events = steps.flat_map(|step| step["events"].as_array().unwrap());
        let sent = |text: &str| text.strip_prefix("sent ")?.split(' ').next()?.parse::<f64>().ok();
        let frames: f64 = events.filter_map(|event| sent(event["text"].as_str()?)).sum();
        println!("  {driver:40} {:8.0}", frames / (children_cpu() - spent));
    }
}

fn main() {
    building();
    generating();
}
