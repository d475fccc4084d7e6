//! `--testbed` against a real sshd and a real FRR. They, and the wireproof that drives them, are inside a lab.

#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use wireproof_lab::{Command, End, Interface, Lab, Link, Node, NodeSpec, Signal, Topology, find_program};

use crate::support::{BINARY, Outcome, Scratch, cannot_run, repository};

const PATIENCE: Duration = Duration::from_secs(120);
const SECRET: &str = "s3$'cr;t";

/// sshd drops privileges if it is root, which a lab's one user cannot do. So it runs as an ordinary user of a
/// nested namespace, where `$1` may give it a network of its own to change.
const SSHD: &str = r#"exec unshare --map-user=1000 --map-group=1000 --keep-caps $1 sh -ec '
    echo "waiting $$"; until ip -o link show dev mgmt >/dev/null 2>&1; do sleep 0.02; done
    [ -z "$0" ] || { ip address add 198.51.100.2/24 dev mgmt; ip link set dev mgmt up; }
    exec /usr/sbin/sshd -De -f /dev/null -h $PWD/host -o UsePAM=no -o StrictModes=no -o PidFile=none \
        -o AuthorizedKeysFile=$PWD/user.pub -o ListenAddress=198.51.100.2:2222' "$1""#;

const PASSWD: &str = "root:x:0:0::/run/wireproof:/bin/sh\nadmin:x:1000:1000::/run/wireproof:/bin/sh\n";

struct Site {
    lab: Lab,
    /// Where wireproof runs.
    desk: Node,
    router: Node,
    /// What puts a command into the network that sshd is in.
    inside: String,
}

#[track_caller]
fn sh(node: &Node, line: &str) -> String {
    let output = node.run(&Command::shell(line), PATIENCE).unwrap();
    assert!(output.exit.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Site {
    /// With `changeable`, the user of SSH may change the router's interfaces, and else only talk to FRR.
    fn new(changeable: bool) -> Option<Site> {
        if let Some(name) =
            ["sshd", "ssh", "ip", "vtysh"].into_iter().find(|name| find_program(name).is_none())
        {
            cannot_run(&format!("{name} is not installed"));
            return None;
        }
        let interface = |name: &str, address: &str| Interface {
            name: name.into(),
            addresses: address.parse().into_iter().collect(),
            capture: name == "cable",
            ..Interface::default()
        };
        let node = |name: &str, interfaces: [Interface; 2]| NodeSpec {
            name: name.into(),
            interfaces: interfaces.into(),
            ..NodeSpec::default()
        };
        let link = |a, b| Link { a: End::new("desk", a), b: End::new("router", b), ..Link::default() };
        let topology = Topology {
            nodes: vec![
                node("desk", [interface("mgmt", "198.51.100.1/24"), interface("cable", "")]),
                node("router", [interface("mgmt", "198.51.100.2/24"), interface("wan", "192.0.2.1/24")]),
            ],
            links: vec![link("mgmt", "mgmt"), link("cable", "wan")],
            visible: vec![BINARY.into(), repository("docs")],
            ..Topology::default()
        };
        let lab = Lab::build(&topology).unwrap();
        let (desk, router) = (lab.node("desk").unwrap(), lab.node("router").unwrap());
        for node in [&desk, &router] {
            node.write("/etc/passwd", PASSWD.as_bytes()).unwrap();
        }
        sh(&router, "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
        desk.write("key", &router.read("user").unwrap()).unwrap();
        desk.write("known", &[b"[198.51.100.2]:2222 ", &router.read("host.pub").unwrap()[..]].concat())
            .unwrap();
        sh(&desk, "chmod 600 key");
        let sshd = router
            .spawn(
                &Command::shell(SSHD).args(["sh", if changeable { "--net" } else { "" }].map(str::to_owned)),
            )
            .unwrap();
        let said = |text: &str| {
            let log = || String::from_utf8_lossy(&sshd.log()).into_owned();
            let found = lab.wait(Instant::now() + PATIENCE, || {
                (log().contains(text) || sshd.exit().is_some()).then(log)
            });
            found.filter(|log| log.contains(text)).unwrap_or_else(|| panic!("{}", log()))
        };

        let pid = said("\n").split_whitespace().nth(1).unwrap().to_owned();
        let inside = format!("nsenter -n -t {pid}");
        if changeable {
            sh(
                &router,
                &format!(
                    "ip link set dev wan netns {pid}; {inside} ip link set dev wan up; ip link set dev mgmt netns {pid}"
                ),
            );
        }
        said("Server listening");
        Some(Site { lab, desk, router, inside })
    }

    /// Starts FRR as a device's own start-up would.
    fn start_frr(&self) {
        self.router.write("/etc/group", b"root:x:0:\nfrrvty:x:0:root\n").unwrap();
        self.router.write("/run/frr/vtysh.conf", b"").unwrap();
        for daemon in ["zebra", "ospfd"] {
            let line = format!("exec /usr/lib/frr/{daemon} -u root -g root -P 0 -f /dev/null --log stdout");
            let process = self.router.spawn(&Command::shell(line)).unwrap();
            let ready = || String::from_utf8_lossy(&process.log()).contains("starting: vty@").then_some(());
            self.lab.wait(Instant::now() + PATIENCE, ready).unwrap();
        }
    }

    fn command(&self, head: &str, driver: &str, case: &str) -> Command {
        let testbed = format!(
            "testbed: T\n{head}\nnodes:\n  Tester: {{interfaces: {{eth0: cable}}}}\n  DUT:\n    driver: {driver}\n    \
             ssh: {{host: 198.51.100.2, port: 2222, user: admin, identity: key, known-hosts: known, config: /dev/null}}\n    \
             interfaces: {{eth0: wan}}\n"
        );
        let case = format!(
            "test-id: T\ntitle: T\npurpose: T\ncategory: Functional\nprotocol: OSPFv2\nreferences: [RFC 2328]\n\
             evaluation-criteria: {{logging: [Transcripts]}}\ntopology:\n  nodes:\n  \
             - {{name: DUT, role: DUT, interfaces: [{{name: eth0, ip: 192.0.2.1/24}}]}}\n  \
             - {{name: Tester, role: tester, interfaces: [{{name: eth0, connected_to: 'DUT:eth0'}}]}}\n{case}\n"
        );
        self.desk.write("testbed.yaml", testbed.as_bytes()).unwrap();
        self.desk.write("case.yaml", case.as_bytes()).unwrap();
        let arguments = "run case.yaml --testbed testbed.yaml --out out --junit out/junit.xml";
        Command::new(BINARY).args(arguments.split(' ')).env("OSPF_KEY", SECRET)
    }

    fn run(&self, head: &str, driver: &str, case: &str) -> Outcome {
        let output = self.desk.run(&self.command(head, driver, case), PATIENCE).unwrap();
        let wireproof_lab::Exit::Code(code) = output.exit else { panic!("{output:?}") };
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { code, stdout, stderr }
    }

    fn output_files(&self) -> BTreeMap<String, Vec<u8>> {
        sh(&self.desk, "find out -type f")
            .lines()
            .map(|path| (path.to_owned(), self.desk.read(path).unwrap()))
            .collect()
    }

    fn frames_sent(&self) -> usize {
        self.lab.port("desk", "cable").unwrap().frames(0).iter().filter(|frame| frame.outgoing).count()
    }
}

fn step(operations: &str) -> String {
    format!("procedure: [{{action: Act., do: [{operations}], check: [assert: 1 == 1]}}]")
}

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// The driver that the manual gives for a router that already runs FRR.
fn documented_driver() -> String {
    let page = std::fs::read_to_string(repository("docs/testbeds.md")).unwrap();
    page.split("```")
        .find_map(|block| block.strip_prefix("yaml\n").filter(|text| text.starts_with("driver:")))
        .unwrap()
        .into()
}

#[test]
fn frr_is_configured_over_ssh_and_restored_and_its_password_is_in_no_output() {
    let Some(site) = Site::new(false) else { return };
    site.start_frr();
    site.desk.write("frr.yaml", documented_driver().as_bytes()).unwrap();
    let configuration = || sh(&site.router, "vtysh --config_dir /run/frr -c 'show running-config'");
    let before = configuration();
    let case = "parameters: {OSPF.Enabled: true, OSPF.HelloInterval: 1s, OSPF.AuType: simple}
procedure:
  - action: Listen.
    check:
      - await: {match: {ip.proto: 89}, within: 30s, as: hello}
      - expect: {state: ospf-interfaces, match: [{name: wan, hello-interval: 1}]}
      - run: {command: [vtysh, --config_dir, /run/frr, -c, show running-config], as: shown}
      - fail: {message: 'It said $shown and sent $hello', level: note}";
    let head = "mode: active\nallow: [configure]\nsecrets: {OSPF.Key: {env: OSPF_KEY}}";
    let outcome = site.run(head, "frr.yaml", case).exits(0).says("authentication-key ********");
    assert_eq!(configuration(), before);

    let on_the_wire = site.lab.port("desk", "cable").unwrap().frames(0);
    assert!(
        on_the_wire.iter().any(|frame| contains(&frame.data, SECRET)),
        "the router never used the secret"
    );
    let mut files = site.output_files();
    for name in ["out/T/Tester.eth0.pcapng", "out/T/DUT.ssh.txt", "out/results.json", "out/junit.xml"] {
        assert!(contains(&files[name], "********"), "{name} should have held the secret");
    }
    files.insert("the terminal".into(), (outcome.stdout + &outcome.stderr).into());
    let hex: String = SECRET.bytes().map(|byte| format!("{byte:02x}")).collect();
    for (name, bytes) in files {
        assert!(!contains(&bytes, "cr;t") && !contains(&bytes, &hex), "the secret is in {name}");
    }
}

#[test]
fn a_passive_testbed_observes_and_each_other_effect_needs_its_own_consent() {
    let Some(site) = Site::new(false) else { return };
    site.desk.write("watch.yaml", b"driver: watch\nstate: {name: {command: [hostname]}}\n").unwrap();
    let observe = "procedure: [{action: Look., check: [expect: {state: name, match: router}]}]";
    site.run("mode: passive", "watch.yaml", observe).exits(0);
    assert!(contains(&site.output_files()["out/T/DUT.ssh.txt"], "$ hostname\nrouter\n"));

    let refused = |head: &str, operation: &str, needs: &str| {
        site.run(head, "none", &step(operation)).exits(2).says(needs)
    };
    refused("", "send: {frame: {arp.op: request}}", "`mode: active`");
    let others = "mode: active\nallow: [load, malformed]";
    refused(others, "run: [touch, /run/touched]", "allow: [configure]");
    refused(others, "expect: {command: [touch, /run/touched], match: ''}", "allow: [configure]");
    refused(others, "link-down: 'DUT:eth0'", "allow: [configure]");
    refused(
        "mode: active\nallow: [configure, load]",
        "send: {frame: {ip.checksum: 1}}",
        "allow: [malformed]",
    );
    assert!(site.router.read("/run/touched").is_err());
    assert_eq!(site.frames_sent(), 0);
    site.run("mode: active", "none", &step("send: {frame: {arp.op: request}}"));
    assert_eq!(site.frames_sent(), 1);
}

#[test]
fn load_on_local_interfaces_needs_consent() {
    let Some(site) = Site::new(false) else { return };
    sh(&site.desk, "ip link add name left up type veth peer name right; ip link set dev right up");
    let case = "test-id: T\ntitle: T\npurpose: T\ncategory: Performance\nprotocol: IPv4\nreferences: [RFC 2544]
topology: {nodes: [{name: T, role: tester, interfaces: [{name: a, connected_to: 'T:b'}, {name: b}]}]}
procedure: [{action: Load., check: [throughput: {from: 'T:a', to: 'T:b', line-rate: 1Mbps, frame-sizes: 64, trial: 100ms}]}]
evaluation-criteria: {performance: [throughput >= 100kbps]}";
    site.desk.write("load.yaml", case.as_bytes()).unwrap();
    for (allow, code) in [("configure", 2), ("load", 0)] {
        let testbed = format!(
            "testbed: T\nmode: active\nallow: {allow}\nnodes: {{T: {{interfaces: {{a: left, b: right}}}}}}"
        );
        site.desk.write("local.yaml", testbed.as_bytes()).unwrap();
        let run = Command::new(BINARY).args(["run", "load.yaml", "--testbed", "local.yaml"]);
        let output = site.desk.run(&run, PATIENCE).unwrap();
        assert_eq!(
            output.exit,
            wireproof_lab::Exit::Code(code),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
        assert_eq!(site.desk.read("/sys/class/net/left/statistics/tx_packets").unwrap() == b"0\n", code == 2);
    }
}

#[test]
fn an_unknown_or_changed_host_key_stops_the_run() {
    let Some(site) = Site::new(false) else { return };
    let other = [b"[198.51.100.2]:2222 ", &site.router.read("user.pub").unwrap()[..]].concat();
    for known in [Vec::new(), other] {
        site.desk.write("known", &known).unwrap();
        site.run("mode: active\nallow: configure", "none", &step("run: [touch, /run/touched]"))
            .exits(2)
            .says("host key");
        assert_eq!(site.desk.read("known").unwrap(), known);
    }
    assert!(site.router.read("/run/touched").is_err());
}

#[test]
fn arguments_stay_text_and_a_device_is_restored_even_after_kill_9() {
    let Some(site) = Site::new(true) else { return };
    let state = || {
        sh(
            &site.router,
            &format!(
                "{0} ip -br -4 address show dev wan; {0} ip -o link show dev wan | cut -d' ' -f3-5; ls /tmp",
                site.inside
            ),
        )
    };
    let (before, head) = (state(), "mode: active\nallow: configure");
    let odd = "run: [touch, \"/run/a b;'$$(c)`d`*\"], configure: {set: {Interface.MTU: 1400}}, link-down: 'DUT:eth0'";
    site.run(head, "none", &step(odd)).exits(0);
    assert!(site.router.read("/run/a b;'$(c)`d`*").is_ok());
    assert_eq!(state(), before);

    site.desk.write("escape.yaml", b"driver: escape\nfiles: {/run/theirs: x}\n").unwrap();
    site.run(head, "escape.yaml", &step("wait: 0s")).exits(2).says("only in its own folder");

    let driver = "driver: daemon\ndaemons: [{name: d, command: [sleep, '200']}]\n\
        cleanup: [{command: [tee, -a, /run/cleaned], input: once}]\n";
    site.desk.write("daemon.yaml", driver.as_bytes()).unwrap();
    site.run(head, "daemon.yaml", &step("wait: 0s")).exits(0);
    assert_eq!(sh(&site.router, "cat /run/cleaned; rm /run/cleaned"), "once");

    let run = site.desk.spawn(&site.command(head, "daemon.yaml", &step("wait: 100s"))).unwrap();
    let eventually = |holds: &dyn Fn() -> bool| {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !holds() {
            assert!(Instant::now() < deadline, "{}{}", state(), String::from_utf8_lossy(&run.log()));
            std::thread::sleep(Duration::from_millis(50));
        }
    };
    let daemon_runs = || sh(&site.router, "cat /proc/[0-9]*/comm || true").contains("sleep");
    eventually(&|| daemon_runs() && state().contains("192.0.2.1/24"));
    run.signal(Signal::Kill);
    eventually(&|| !daemon_runs() && state() == before);
    assert_eq!(site.router.read("/run/cleaned").unwrap(), b"once");
}

#[test]
fn a_daemon_that_dies_fails_but_a_lost_connection_is_an_error() {
    let Some(site) = Site::new(false) else { return };
    // The second daemon ends the sshd process that serves its own connection.
    for (ending, code) in [("exit 9", 1), ("kill $PPID", 2)] {
        let driver = format!(
            "driver: d\ndaemons: [{{name: d, command: [sh, -c, 'until rm /run/go; do sleep 0.05; done; {ending}']}}]"
        );
        site.desk.write("d.yaml", driver.as_bytes()).unwrap();
        site.run(
            "mode: active\nallow: configure",
            "d.yaml",
            &step("run: [sh, -c, '(sleep 0.5; touch /run/go) >/dev/null 2>&1 &'], wait: 30s"),
        )
        .exits(code);
    }
}

#[test]
fn a_wrong_testbed_file_is_refused_before_anything_is_touched() {
    let scratch = Scratch::new();
    for (rest, message) in [
        ("allow: [load]\nnodes: {}", "a passive testbed allows nothing"),
        ("mode: active\nallow: [everything]\nnodes: {}", "configure"),
        ("nodes: {Host: {ssh: , interfaces: {eth0: x}}}", "host"),
        ("nodes: {Host: {shh: router}}", "unknown key `shh`"),
        ("nodes: {}\nsecrets: {Key: {env: WIREPROOF_UNSET}}", "WIREPROOF_UNSET is not set"),
        ("nodes: {}", "has no node `Host`"),
        ("nodes: {host: {}}", "no real interface for Host:eth0"),
    ] {
        scratch.write("testbed.yaml", format!("\u{feff}testbed: T\r\n{}\r\n", rest.replace('\n', "\r\n")));
        scratch.wireproof(["run", "ipv4ll", "--testbed", "testbed.yaml"]).exits(2).says(message);
    }
}
