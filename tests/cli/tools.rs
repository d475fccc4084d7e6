//! The program as a citizen of a shell, and as a package.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{BINARY, Outcome, repository, wireproof};

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        wireproof(["completions", shell]).exits(0).says("selfsim").says("max-memory");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let runs: [(&[&str], i32); 4] = [
        (&["check", "ipv4ll", "-q", "A[] not Host(0).in_use"], 1),
        (&["check", "ipv4ll", "-q", "E<> true", "--json"], 0),
        (&["show", "ipv4ll"], 0),
        (&["schema", "case"], 0),
    ];
    for (arguments, code) in runs {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let scratch = tempfile::tempdir().unwrap();
        let mut command = Command::new(BINARY);
        let outcome =
            Outcome::of(command.args(arguments).current_dir(&scratch).stdout(writer).stdin(Stdio::null()));
        assert_eq!(outcome.exits(code).stderr, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn colour_and_progress_appear_only_on_a_terminal() {
    let arguments = "check ipv4ll -D HOSTS=4 -D NETWORKS=4 --timeout 3 --threads 1 --reductions none";
    let piped = wireproof(arguments.split(' ')).exits(3);
    assert!(!piped.stdout.contains('\x1b') && piped.stderr.is_empty(), "{piped:?}");

    let mut terminal = Command::new("script");
    terminal.args(["--quiet", "--command", &format!("'{BINARY}' {arguments}"), "/dev/null"]);
    Outcome::of(terminal.env("TERM", "xterm").env_remove("NO_COLOR"))
        .says("\x1b[33minconclusive")
        .says(" a second, ");
}

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn the_package_has_every_built_in_file() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["package", "--list", "--allow-dirty", "--offline", "--package", "wireproof"]);
    let listed = Outcome::of(cargo.current_dir(repository(""))).exits(0).stdout;
    for file in ["models", "suites", "drivers", "src"].iter().flat_map(|folder| files(&repository(folder))) {
        let name = file.strip_prefix(repository("")).unwrap().to_str().unwrap().replace('\\', "/");
        assert!(listed.lines().any(|line| line == name), "{name} would not be packaged");
    }
}

#[test]
fn only_the_lab_is_tied_to_one_system() {
    let crates = std::fs::read_dir(repository("crates")).unwrap().map(|entry| entry.unwrap().path());
    let sources =
        crates.filter(|path| !path.ends_with("lab")).map(|path| path.join("src")).chain([repository("src")]);
    for file in sources.flat_map(|folder| files(&folder)) {
        let text = std::fs::read_to_string(&file).unwrap();
        for word in ["os::unix", "os::linux", "os::fd", "libc::", "rustix", "unsafe {"] {
            assert!(!text.contains(word), "{} uses {word}", file.display());
        }
    }
}
