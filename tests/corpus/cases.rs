//! The example of the Internet-Draft, as it stands.

use crate::support::{corpus, wireproof};

const EXAMPLE: &str = "draft/TC-OSPF-HI-001.yaml";

#[test]
fn the_drafts_example_lints_with_warnings_only() {
    let path = corpus(EXAMPLE);
    let outcome =
        wireproof(["lint", path.to_str().unwrap()]).exits(0).says("001.yaml:49:5").says("001.yaml:57:5");
    assert_eq!(format!("{outcome:?}").matches("warning: ").count(), 2, "{outcome:?}");
}

#[test]
fn the_drafts_example_is_set_up_and_then_inconclusive_when_unattended() {
    let scratch = crate::support::Scratch::new();
    let driver = "driver: recorder
settings: [OSPF.Enabled, OSPF.HelloInterval, OSPF.Area, OSPF.Network.Type]
files:
  seen: '{% for port in interfaces %}{{ port.ip }} {{ port.OSPF | tojson }}{% endfor %}'";
    scratch.write("recorder.yaml", driver);
    let path = corpus(EXAMPLE);
    scratch
        .wireproof(["run", path.to_str().unwrap(), "--dut", "recorder.yaml", "--out", "."])
        .exits(3)
        .says("no operator");
    for (node, address, hello) in [("DeviceA", "192.0.2.1/24", "10s"), ("TesterA", "192.0.2.100/24", "5s")] {
        let seen =
            std::fs::read_to_string(scratch.path().join(format!("TC-OSPF-HI-001/{node}.seen"))).unwrap();
        let (ip, ospf) = seen.split_once(' ').unwrap();
        let ospf: serde_json::Value = serde_json::from_str(ospf).unwrap();
        assert_eq!((ip, &ospf["Enabled"], &ospf["HelloInterval"]), (address, &true.into(), &hello.into()));
    }
}
