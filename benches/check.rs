//! `check` beside TChecker and SPIN, and on the Zeroconf and deep-target models. Every figure is that of a
//! whole process, taken by GNU time.
//!
//!     WIREPROOF_CORPUS=... TCK_REACH=... cargo bench --bench check -- [SECTION]...
//!
//! `BASELINE` names another table of TChecker models and configurations than the corpus's.

use std::path::{Path, PathBuf};
use std::process::Command;

#[path = "../tests/cli/support.rs"]
mod support;

use support::{BINARY, Outcome, Scratch, corpus, corpus_rows};

/// A short run is repeated, and the median is taken.
const REPEAT_BELOW: f64 = 2.0;
const MUTUAL_EXCLUSION: &str =
    "A[] forall (i : host_t) forall (j : host_t) (i != j && in_use[i] && in_use[j] imply ip[i] != ip[j])";

struct Run {
    seconds: f64,
    megabytes: f64,
    outcome: Outcome,
}

fn once(program: &Path, arguments: &[&str]) -> Run {
    let scratch = Scratch::new();
    let mut command = Command::new("time");
    command
        .args(["--quiet", "--format=%M", "--output=peak"])
        .arg(program)
        .args(arguments)
        .current_dir(scratch.path());
    let started = std::time::Instant::now();
    let outcome = Outcome::of(&mut command);
    let seconds = started.elapsed().as_secs_f64();
    let peak: f64 = std::fs::read_to_string(scratch.path().join("peak")).unwrap().trim().parse().unwrap();
    Run { seconds, megabytes: peak / 1024.0, outcome }
}

fn measure(program: &Path, arguments: &[&str]) -> Run {
    let mut runs = vec![once(program, arguments)];
    while runs[0].seconds < REPEAT_BELOW && runs.len() < 5 {
        runs.push(once(program, arguments));
    }
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs.swap_remove(runs.len() / 2)
}

fn check(arguments: &[&[&str]]) -> Run {
    measure(Path::new(BINARY), &[&["check", "--json"], &arguments.concat()[..]].concat())
}

fn text(path: PathBuf) -> String {
    path.to_str().unwrap().to_owned()
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn tchecker() {
    let peer = PathBuf::from(std::env::var_os("TCK_REACH").expect("set TCK_REACH to TChecker's tck-reach"));
    let table = std::env::var_os("BASELINE").map_or_else(|| corpus("tchecker/baseline.tsv"), PathBuf::from);
    let (mut defaults, mut plains) = (Vec::new(), Vec::new());
    println!(
        "| model | TChecker | default | ratio | one thread, no reductions | ratio |\n|---|---|---|---|---|---|"
    );
    for row in std::fs::read_to_string(&table).unwrap().lines().skip(1) {
        let [file, labels, algorithm, order, table_size, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let model = text(table.with_file_name(file));
        let asked = |option| if labels == "-" { vec![] } else { vec![option, labels] };
        let theirs = measure(
            &peer,
            &[&asked("-l")[..], &["-a", algorithm, "-s", order, "--table-size", table_size, &model]].concat(),
        );
        let reachable = theirs.outcome.stdout.contains("REACHABLE true");
        assert!(theirs.outcome.stdout.contains("REACHABLE"), "{:?}", theirs.outcome);
        let ours = |options: &[&str], ratios: &mut Vec<f64>| {
            let run = check(&[&[&model], &asked("--labels"), options]);
            assert_eq!(run.outcome.code, i32::from(labels != "-" && !reachable), "{file}");
            ratios.push(theirs.seconds / run.seconds);
            format!("{:.3} s, {:.0} MB | {:.0}", run.seconds, run.megabytes, theirs.seconds / run.seconds)
        };
        let default = ours(&[], &mut defaults);
        let plain = if algorithm == "concur19" {
            "|".to_owned()
        } else {
            ours(&["--threads", "1", "--reductions", "none"], &mut plains)
        };
        let name = Path::new(file).file_stem().unwrap().display();
        println!("| {name} | {:.2} s, {:.0} MB | {default} | {plain} |", theirs.seconds, theirs.megabytes);
    }
    println!(
        "| geometric mean | | | **{:.0}** | | **{:.0}** |",
        geometric_mean(&defaults),
        geometric_mean(&plains)
    );
}

fn spin() {
    let scratch = Scratch::new();
    let build = |program, arguments: &[&str]| {
        Outcome::of(Command::new(program).args(arguments).current_dir(scratch.path())).exits(0)
    };
    build("spin", &["-a", &text(corpus("untimed/two_bridges.pml"))]);
    build("cc", &["-O2", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"]);
    let theirs = measure(&scratch.path().join("pan"), &["-w24", "-E"]);
    println!("| SPIN | {:.2} s | {:.0} MB |", theirs.seconds, theirs.megabytes);
    for threads in ["1", "2"] {
        let ours = check(&[&[
            &text(corpus("untimed/two_bridges.xta")),
            "--reductions",
            "none",
            "--threads",
            threads,
        ]]);
        let states = ours.outcome.json()["results"][0]["stats"]["stored"].to_string();
        assert!(
            theirs.outcome.stdout.contains(&format!("{states} states, stored")),
            "{}",
            theirs.outcome.stdout
        );
        println!("| wireproof, {threads} thread(s) | {:.2} s | {:.0} MB |", ours.seconds, ours.megabytes);
    }
}

fn row(name: &str, arguments: &[&[&str]]) -> f64 {
    let run = check(arguments);
    let answer = run.outcome.json();
    let (verdict, stored) = (answer["verdict"].as_str().unwrap(), &answer["results"][0]["stats"]["stored"]);
    println!("| {name} | {verdict} | {stored} | {:.2} s | {:.0} MB |", run.seconds, run.megabytes);
    run.seconds
}

fn zeroconf_row(name: &str, options: &[&str]) -> f64 {
    let model = text(corpus(&format!("zeroconf/{name}.xta")));
    row(format!("{name} {}", options.join(" ")).trim(), &[&[&model, "-q", MUTUAL_EXCLUSION], options])
}

const ABSTRACT: &[&str] = &["--abstract", "conflicts,y"];

fn zeroconf() {
    zeroconf_row("full_2_1_2", &[]);
    zeroconf_row("full_2_1_2", &["-q", "A[] not deadlock"]);
    row("ipv4ll", &[&["ipv4ll"]]);
    for addresses in ["ADDRESSES=2", "ADDRESSES=3"] {
        row(&format!("ipv4ll {addresses}, abstracted"), &[&["ipv4ll", "-D", addresses], ABSTRACT]);
    }
    zeroconf_row("abstract_3_1_3", &[]);
    zeroconf_row("full_3_1_3", ABSTRACT);
    zeroconf_row("full_2_1_4", ABSTRACT);
}

fn cores() {
    let plain = ["-D", "NETWORKS=4", "--reductions", "none"];
    for (name, options) in [("abstract_3_1_3", &[][..]), ("abstract_2_1_2", &plain)] {
        let [one, two] =
            ["1", "2"].map(|threads| zeroconf_row(name, &[options, &["--threads", threads]].concat()));
        println!("| {name}: gain from the second core | {:.2} |", one / two);
    }
}

fn deep() {
    for known in
        corpus_rows("uppaal/expected.tsv").iter().filter(|known| known[0].starts_with("deep-targets"))
    {
        row(&known[0], &[&[&text(corpus(&format!("uppaal/{}", known[0]))), "-q", &known[1]]]);
    }
}

fn main() {
    let sections: [(&str, fn()); 6] = [
        ("tchecker", tchecker),
        ("spin", spin),
        ("zeroconf", zeroconf),
        ("cores", cores),
        ("deep", deep),
        ("largest", || _ = zeroconf_row("full_3_1_4", ABSTRACT)),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, section) in sections
        .into_iter()
        .filter(|section| wanted.is_empty() || wanted.iter().any(|name| name == section.0))
    {
        println!("\n## {name}");
        section();
    }
}
