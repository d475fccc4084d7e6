//! Labs through their public interface, with the kernel as the device.

#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use wireproof_lab::*;

const PATIENCE: Duration = Duration::from_secs(20);

fn soon() -> Instant {
    Instant::now() + PATIENCE
}

fn host(name: &str, addresses: &[&str]) -> NodeSpec {
    let addresses = addresses.iter().map(|text| text.parse().unwrap()).collect();
    let interface = Interface { name: "eth0".into(), addresses, capture: true, ..Interface::default() };
    NodeSpec { name: name.into(), interfaces: vec![interface], ..NodeSpec::default() }
}

fn pair(shape: Shape) -> Topology {
    let nodes = vec![host("a", &["192.0.2.1/24"]), host("b", &["192.0.2.2/24"])];
    let link = Link { a: End::new("a", "eth0"), b: End::new("b", "eth0"), shape };
    Topology { nodes, links: vec![link], ..Topology::default() }
}

fn star(hosts: usize) -> Topology {
    let ports: Vec<_> = (0..hosts).map(|number| format!("p{number}")).collect();
    let interfaces =
        ports.iter().map(|name| Interface { name: name.clone(), ..Interface::default() }).collect();
    let bridge = Bridge { name: "br0".into(), ports, ..Bridge::default() };
    let switch = NodeSpec { name: "switch".into(), interfaces, bridges: vec![bridge], ..NodeSpec::default() };
    let mut topology = Topology { nodes: vec![switch], ..Topology::default() };
    for number in 0..hosts {
        topology.nodes.push(host(&format!("h{number}"), &[&format!("192.0.2.{}/24", number + 1)]));
        let (a, b) = (End::new(format!("h{number}"), "eth0"), End::new("switch", format!("p{number}")));
        topology.links.push(Link { a, b, shape: Shape::default() });
    }
    topology
}

fn broadcast(from: &Port, rest: &[u8]) -> Vec<u8> {
    [&[0xff; 6], &from.mac()[..], rest].concat()
}

fn sh(node: &Node, line: &str) -> String {
    let output = node.run(&Command::shell(line), PATIENCE).unwrap();
    assert!(output.exit.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_frame_is_captured_at_both_ends_with_direction_time_and_tag() {
    for shape in [Shape::default(), Shape { delay: Duration::from_millis(30), ..Shape::default() }] {
        let lab = Lab::build(&pair(shape)).unwrap();
        let [a, b] = lab.ports() else { panic!() };
        let (frame, before) = (broadcast(a, b"\x88\xa8\x20\x07\x88\xb6 tagged"), now());
        a.send(&frame).unwrap();
        let got = lab.wait(soon(), || b.frames(0).pop()).unwrap();
        let [sent] = &a.frames(0)[..] else { panic!() };
        assert_eq!((&sent.data, sent.outgoing, &got.data, got.outgoing), (&frame, true, &frame, false));
        assert!(before <= sent.time && before + shape.delay <= got.time && got.time <= now());
        assert_eq!((b.len(), lab.doubts()), (1, vec![]));
    }
}

#[test]
fn the_self_check_leaves_no_frame_and_teaches_the_bridge_nothing() {
    let lab = Lab::build(&star(3)).unwrap();
    lab.check().unwrap();
    assert!(lab.ports().iter().all(Port::is_empty));
    // Each entry has 16 bytes, and the eighth says that the address is the bridge's own.
    let table = || lab.node("switch").unwrap().read("/sys/class/net/br0/brforward").unwrap();
    let learnt = || table().chunks(16).filter(|entry| entry[7] == 0).count();
    assert_eq!(learnt(), 0);
    let [first, _, last] = lab.ports() else { panic!() };
    first.send(&broadcast(first, b"\x88\xb6")).unwrap();
    lab.wait(soon(), || last.frames(0).pop()).unwrap();
    assert_eq!(learnt(), 1);
}

#[test]
fn a_wrong_lab_fails_its_check() {
    let wrong = |spoil: &dyn Fn(&Node) -> Result<()>| {
        let lab = Lab::build(&pair(Shape::default())).unwrap();
        spoil(&lab.node("b").unwrap()).unwrap();
        lab.check().unwrap_err().to_string()
    };
    assert!(wrong(&|node| node.set_link("eth0", false)).contains("a:eth0 is down"));
    let address = "192.0.2.2/24".parse().unwrap();
    assert!(wrong(&|node| node.remove_address("eth0", address)).contains("b:eth0 lacks 192.0.2.2/24"));
}

#[test]
fn bridge_options_take_effect() {
    let lab = Lab::build(&star(2)).unwrap();
    let switch = lab.node("switch").unwrap();
    let mut bridge = Bridge { name: "br0".into(), ..Bridge::default() };
    bridge.options.push(("ageing_time".into(), "200".into()));
    bridge.port_options.push(("p0".into(), "hairpin".into(), "on".into()));
    switch.configure_bridge(&bridge).unwrap();
    assert_eq!(switch.read("/sys/class/net/br0/bridge/ageing_time").unwrap(), b"200\n");
    let port = &lab.ports()[0];
    port.send(&broadcast(port, b"\x88\xb6")).unwrap();
    lab.wait(soon(), || port.frames(0).into_iter().find(|frame| !frame.outgoing)).unwrap();
    bridge.options.push(("aging".into(), "1".into()));
    assert!(switch.configure_bridge(&bridge).unwrap_err().to_string().contains("ageing_time"));
}

#[test]
fn the_far_end_sees_a_link_go_down_and_come_back() {
    for shape in [Shape::default(), Shape { delay: Duration::from_millis(1), ..Shape::default() }] {
        let lab = Lab::build(&pair(shape)).unwrap();
        let ([a, b], [from, to]) = (lab.nodes(), lab.ports()) else { panic!() };
        for round in 1..=3 {
            a.set_link("eth0", false).unwrap();
            assert_eq!(b.read("/sys/class/net/eth0/carrier").unwrap(), b"0\n");
            a.set_link("eth0", true).unwrap();
            from.send(&broadcast(from, b"\x88\xb6")).unwrap();
            lab.wait(soon(), || (to.len() == round).then_some(())).unwrap();
        }
    }
}

#[test]
fn the_same_seed_loses_the_same_frames() {
    let arrivals = |seed| {
        let lab = Lab::build(&Topology { seed, ..pair(Shape { loss: 0.5, ..Shape::default() }) }).unwrap();
        let [a, b] = lab.ports() else { panic!() };
        (0..100).for_each(|number| a.send(&broadcast(a, &[0x88, 0xb6, number])).unwrap());
        lab.wait(soon(), || (b.len() >= 30).then_some(())).unwrap();
        b.frames(0)[..30].iter().map(|frame| frame.data[14]).collect::<Vec<_>>()
    };
    assert_eq!(arrivals(1), arrivals(1));
    assert_ne!(arrivals(1), arrivals(2));
}

#[test]
fn routes_and_both_ip_versions_are_set() {
    let mut topology = pair(Shape::default());
    topology.nodes[0].interfaces[0].addresses.push("2001:db8::1/64".parse().unwrap());
    for (to, via) in [("198.51.100.7/24", "192.0.2.2"), ("2001:db8:1::/48", "2001:db8::2")] {
        topology.nodes[0].routes.push(Route {
            to: to.parse().unwrap(),
            via: via.parse().ok(),
            interface: None,
        });
    }
    topology.nodes[0].sysctls.push(("net.ipv4.ip_forward".into(), "1".into()));
    let lab = Lab::build(&topology).unwrap();
    let node = lab.node("a").unwrap();
    let state = sh(&node, "cat /proc/net/route /proc/net/ipv6_route /proc/sys/net/ipv4/ip_forward");
    assert!(
        state.contains("006433C6\t020200C0")
            && state.contains("20010db800010000")
            && state.ends_with("\n1\n")
    );
    for key in ["kernel.hostname", "net.//.kernel.hostname"] {
        assert!(matches!(node.sysctl(key, "x"), Err(Error::Invalid(_))));
    }
}

#[test]
fn commands_give_their_output_exit_and_timeouts() {
    let lab = Lab::build(&pair(Shape::default())).unwrap();
    let node = lab.node("a").unwrap();
    let command = Command::shell("cat; echo $X $(hostname) >&2; exit 3").stdin("in").env("X", "y");
    let output = node.run(&command, PATIENCE).unwrap();
    assert_eq!(
        (output.exit, &output.stdout[..], &output.stderr[..]),
        (Exit::Code(3), &b"in"[..], &b"y a\n"[..])
    );
    assert_eq!(sh(&node, "head -c 1000000 /dev/zero").len(), 1_000_000);
    assert_eq!(
        node.run(&Command::shell("sleep 60"), Duration::from_millis(20)).unwrap().exit,
        Exit::TimedOut
    );
    assert!(matches!(node.spawn(&Command::new("no-such-daemon")), Err(Error::MissingProgram { .. })));

    let daemon = node.spawn(&Command::shell("echo ready; exec sleep 60")).unwrap();
    lab.wait(soon(), || daemon.log().starts_with(b"ready").then_some(())).unwrap();
    assert_eq!(daemon.stop(PATIENCE), Exit::Signal(15));
}

#[test]
fn files_and_processes_are_private_to_a_node_until_it_is_reset() {
    let lab = Lab::build(&pair(Shape::default())).unwrap();
    let [a, b] = lab.nodes() else { panic!() };
    let hosts = std::fs::read("/etc/group").unwrap();
    a.write("/etc/group", b"mine").unwrap();
    a.write("/var/lib/daemon/state", b" too").unwrap();
    assert_eq!(sh(a, "setsid sleep 60 & cat /etc/group /var/lib/daemon/state"), "mine too");
    assert_eq!((b.read("/etc/group").unwrap(), std::fs::read("/etc/group").unwrap()), (hosts.clone(), hosts));
    let processes = |node: &Node| sh(node, "set -- /proc/[0-9]*; echo $#");
    assert_eq!((processes(a), processes(b)), ("3\n".into(), "2\n".into()));
    a.reset().unwrap();
    assert!(a.read("/var/lib/daemon/state").is_err());
    assert_eq!(processes(a), "2\n");
}
