//! A lab can neither reach nor change its host, leaves nothing behind, and says what it lacks.

#![cfg(target_os = "linux")]

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BINARY, Outcome, Scratch};

/// A case that runs a shell script on its only node, which has no driver.
fn case(script: &str) -> String {
    let script = serde_json::Value::from(script.replace('$', "$$"));
    format!(
        "test-id: T\ntitle: T\npurpose: T\ncategory: Functional\nprotocol: none\nreferences: [none]\n\
         topology: {{nodes: [{{name: Host, role: DUT, driver: none, interfaces: [{{name: eth0}}]}}]}}\n\
         procedure: [{{action: Run., do: [run: {{command: [sh, -ec, {script}], within: 5min}}], check: [assert: 1 == 1]}}]\n\
         evaluation-criteria: {{pass-fail: PASS if it succeeds.}}\n"
    )
}

/// Runs the script as this user and, if that is root, as nobody too.
fn holds_in_a_lab(scratch: &Scratch, script: &str) {
    scratch.write("case.yaml", case(script));
    let run = |mut command: Command, out: &str| {
        let command = command.args(["run", "case.yaml", "--out", out]).env("HOST_TOKEN", "1");
        Outcome::of(command.current_dir(scratch.path())).exits(0);
    };
    run(Command::new(BINARY), "own");
    if scratch.path().metadata().unwrap().uid() == 0 {
        std::fs::set_permissions(scratch.path(), PermissionsExt::from_mode(0o777)).unwrap();
        // The checkout may lie where nobody cannot look.
        std::fs::copy(BINARY, scratch.path().join("wireproof")).unwrap();
        let mut nobody = Command::new("setpriv");
        nobody.args(["--reuid=65534", "--regid=65534", "--clear-groups", "./wireproof"]);
        run(nobody, "nobody");
    }
}

#[test]
fn the_hosts_files_are_read_only_and_stay_so() {
    let scratch = Scratch::new();
    let file = scratch.write("file", "host's");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o666)).unwrap();
    let (file, folder) = (file.display(), scratch.path().display());
    // Of the mounts that can be seen, only the lab's own are writable.
    let script = format!(
        r#"grep -q host {file}
        if echo changed > {file} || mount -o remount,bind,rw {folder} || umount {folder}; then exit 1; fi
        for mount in $(cut -d' ' -f5 /proc/self/mountinfo) /proc/sys/kernel/panic /proc/sysrq-trigger; do
            case $mount in /proc|/proc/sys/net|/dev|/dev/*|/run|/tmp|/var/*) continue;; esac
            if [ -w "$mount" ]; then echo "$mount is writable" >&2; exit 1; fi
        done
        [ -z "$(find /dev -type b)" ] && [ -z "$(ls /var/lib)" ] && touch /var/lib/x /tmp/x /run/x"#
    );
    holds_in_a_lab(&scratch, &script);
    assert_eq!(std::fs::read_to_string(scratch.path().join("file")).unwrap(), "host's");
}

#[test]
fn the_hosts_sockets_routes_processes_and_environment_are_out_of_sight() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let (beside, hidden) = (scratch.path().join("socket"), other.path().join("socket"));
    let _listeners = [&beside, &hidden].map(|path| UnixListener::bind(path).unwrap());
    let script = format!(
        r#"[ -e {0} ]; [ ! -S {0} ]; [ ! -S {1} ]
        [ "$(wc -l < /proc/net/route)" -le 1 ]; [ "$(echo $(ls /sys/class/net))" = "eth0 lo" ]
        set -- /proc/[0-9]*; [ $# = 2 ]
        [ -z "$HOST_TOKEN" ]"#,
        beside.display(),
        hidden.display()
    );
    holds_in_a_lab(&scratch, &script);
}

/// Each process with its parent, leaving out those that have ended.
fn processes() -> Vec<(u32, u32)> {
    let read = |entry: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|&state| state != "Z")?;
        Some((entry.file_name().to_str()?.parse().ok()?, fields.next()?.parse().ok()?))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}

fn family(root: u32) -> Vec<u32> {
    let (all, mut found, mut next) = (processes(), vec![root], 0);
    while let Some(&parent) = found.get(next) {
        found.extend(all.iter().filter(|&&(_, above)| above == parent).map(|&(child, _)| child));
        next += 1;
    }
    found
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds() {
        assert!(Instant::now() < deadline, "it never held that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Nothing but processes holds a lab's namespaces, so they go with them.
#[test]
fn no_process_outlives_an_interrupted_or_killed_run() {
    for signal in ["INT", "KILL"] {
        let scratch = Scratch::new();
        scratch.write("case.yaml", case("trap '' INT TERM HUP; setsid -f sleep 200; exec sleep 200"));
        let mut command = Command::new("env");
        command.args(["--default-signal", BINARY, "run", "case.yaml"]).current_dir(scratch.path());
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let sleeps =
            |pid: &&u32| std::fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"sleep\n");
        eventually("the daemons run", || family(run.id()).iter().filter(sleeps).count() == 2);
        let started = family(run.id());
        Outcome::of(Command::new("sh").args(["-c", &format!("kill -s {signal} {}", run.id())])).exits(0);
        run.wait().unwrap();
        eventually("all are gone", || processes().iter().all(|(pid, _)| !started.contains(pid)));
    }
}

#[test]
fn forbidden_user_namespaces_are_named_with_the_cure() {
    let scratch = Scratch::new();
    scratch.write("case.yaml", case("true"));
    // The limit is that of a namespace of this test's own.
    let forbidding = |arguments: &str| {
        let script = format!("echo 0 > /proc/sys/user/max_user_namespaces && exec \"$0\" {arguments}");
        Outcome::of(
            Command::new("unshare").args(["-Ur", "sh", "-c", &script, BINARY]).current_dir(scratch.path()),
        )
    };
    forbidding("run case.yaml")
        .exits(2)
        .says("needs user namespaces")
        .says("sysctl -w user.max_user_namespaces");
    forbidding("doctor")
        .exits(1)
        .says("missing  user and network")
        .says("sysctl -w user.max_user_namespaces");
}

#[test]
fn doctor_names_a_missing_program_and_what_installs_it() {
    let scratch = Scratch::new();
    scratch.wireproof(["doctor"]).exits(0).says("ok       bridges").says("driver linux-router");
    scratch
        .write("absent.yaml", "driver: absent\nrequires: [sh, absentd]\ninstall: apt-get install absent\n");
    scratch
        .wireproof(["doctor", "absent.yaml"])
        .exits(1)
        .says(": absentd not found")
        .says("apt-get install absent");
    assert_eq!(scratch.wireproof(["doctor", "absent.yaml", "--json"]).json()["verdict"], "fail");
    scratch.wireproof(["doctor", "no-such-driver"]).exits(2);
}

#[test]
fn a_failed_case_opens_a_shell_in_its_lab() {
    let scratch = Scratch::new();
    scratch.write("case.yaml", case("echo left-behind > /run/clue; false"));
    let mut terminal = Command::new("script");
    terminal.args(["-qefc", "\"$WIREPROOF\" run case.yaml --shell-on-failure", "screen"]);
    terminal.env("WIREPROOF", BINARY).env("SHELL", "/bin/sh").current_dir(scratch.path());
    let mut terminal = terminal.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let shows = |text| {
        std::fs::read_to_string(scratch.path().join("screen")).is_ok_and(|screen| screen.contains(text))
    };
    eventually("the shell prompts", || shows("Host# "));
    let mut keys = terminal.stdin.take().unwrap();
    keys.write_all(b"cat /run/clue; exit\n").unwrap();
    assert_eq!(terminal.wait().unwrap().code(), Some(2));
    assert!(shows("left-behind\r\n"));
}
