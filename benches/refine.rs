//! `selfsim`, and `judge` with the bridge's observers, as whole processes. The figures are GNU time's.
//!
//!     cargo bench --bench refine [-- selfsim | observers | large]

#[path = "../tests/cli/relay.rs"]
mod relay;
#[path = "../tests/cli/support.rs"]
mod support;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use relay::{EVERYONE, FILES, HOSTS, frame, pcap_header, pcap_record};
use support::{BINARY, Scratch, repository};

/// The seconds of wall and processor time and the megabytes of a command, if it is installed. It must succeed.
fn measure(scratch: &Scratch, program: &str, arguments: &str) -> Option<[f64; 3]> {
    let mut command = Command::new("time");
    command.args(["--quiet", "--format=%e %U %S %M", "--output=usage", program]).args(arguments.split(' '));
    let status = command.current_dir(scratch.path()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    let code = status.expect("GNU time is installed").code();
    assert!(matches!(code, Some(0 | 127)), "{program} {arguments} ends with {code:?}");
    let usage = std::fs::read_to_string(scratch.path().join("usage")).unwrap();
    let usage: Vec<f64> = usage.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    (code == Some(0)).then(|| [usage[0], usage[1] + usage[2], usage[3] / 1024.0])
}

fn selfsim(instances: &[&str]) {
    for instance in instances {
        let [wall, cpu, memory] = measure(&Scratch::new(), BINARY, &format!("selfsim {instance}")).unwrap();
        println!("{instance:<68} {wall:>7.2} s {cpu:>7.2} s CPU {memory:>6.0} MB");
    }
}

/// At least so many frames in the three captures: 100,000 go in each second, and one in ten is a broadcast.
fn write_captures(scratch: &Scratch, frames: u32) {
    let mut files = FILES.map(|file| BufWriter::new(File::create(scratch.path().join(file)).unwrap()));
    files.iter_mut().for_each(|file| file.write_all(&pcap_header()).unwrap());
    for tag in 0..(frames * 10).div_ceil(21) {
        let (from, to, broadcast) = (tag as usize % 3, (tag as usize + 1) % 3, tag % 10 == 0);
        let bytes = frame(from as u8 + 1, if broadcast { EVERYONE } else { to as u8 + 1 }, tag);
        for host in (0..3).filter(|&host| broadcast || host == from || host == to) {
            let time = 10 * u64::from(tag) + 4 * u64::from(host != from);
            files[host].write_all(&pcap_record(time, &bytes, usize::MAX)).unwrap();
        }
    }
}

fn observers() {
    for frames in [1_000_000, 10_000_000] {
        let scratch = Scratch::new();
        scratch.write("hosts.tsv", HOSTS);
        scratch.write("copy.wp", std::fs::read(repository("models/bridge.wp")).unwrap());
        write_captures(&scratch, frames);
        let show = |name: &str, runs: Option<Vec<[f64; 3]>>| {
            let Some(runs) = runs else { return println!("{name:<28} is not installed") };
            let cpu: f64 = runs.iter().map(|run| run[1]).sum();
            let (rate, memory) = (f64::from(frames) / cpu, runs[0][2]);
            println!("{name:<28} {frames:>9} frames {cpu:>6.2} s CPU {rate:>9.0} frames/s {memory:>5.0} MB");
        };
        let judge = format!("judge --model copy.wp --hosts hosts.tsv {}", FILES.join(" "));
        show("judge, model given by path", measure(&scratch, BINARY, &judge).map(|run| vec![run]));
        for (peer, arguments) in [("tcpdump", "-n -e"), ("tshark", "-n -T fields -e eth.src -e eth.dst")] {
            if frames == 1_000_000 {
                let run = |file| measure(&scratch, peer, &format!("{arguments} -r {file}"));
                show(peer, FILES.into_iter().map(run).collect());
            }
        }
    }
}

fn main() {
    let parts: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let asked = |part: &str| parts.iter().any(|asked| asked == part);
    if parts.is_empty() || asked("selfsim") {
        selfsim(&[
            "bridge Bridge --ports 3,3 -D HOSTS=2 -D FRAMES=3",
            "bridge Bridge --ports 3,3 -D HOSTS=2 -D FRAMES=3 --reductions none",
            "bridge Bridge --ports 4,4 -D HOSTS=2 -D FRAMES=2",
            "bridge Bridge --ports 3,3 -D HOSTS=3 -D FRAMES=3",
            "bridge Bridge --ports 3,3 --property all",
            "proxy Proxy --ports 3,3 -D REQUESTS=4",
        ]);
    }
    if parts.is_empty() || asked("observers") {
        observers();
    }
    if asked("large") {
        selfsim(&["bridge Bridge --ports 3,3 -D HOSTS=3 -D FRAMES=4"]);
    }
}
