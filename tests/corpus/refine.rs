//! The captures of real bridges, and the largest instances that an independent checker has decided.

use std::path::Path;

use serde_json::Value;

use crate::support::{Scratch, corpus, corpus_rows, repository, wireproof};

fn judge(model: &Path, folder: &str, more: &[&str]) -> Value {
    let folder = corpus("captures/bridge").join(folder);
    let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let mut arguments = vec!["judge".into(), "--json".into(), "--model".into(), model.to_owned()];
    arguments.extend(files.filter(|path| path.extension().is_some_and(|extension| extension == "pcap")));
    arguments.extend(["--hosts".into(), folder.join("hosts.tsv")]);
    arguments.extend(more.iter().map(Into::into));
    wireproof(arguments).json()
}

/// The frames with failing findings, all of which must be in this file and name this fault.
fn frames(folder: &str, file: &str, fault: &str) -> Vec<u64> {
    let report = judge(Path::new("bridge"), folder, &["--from-boot"]);
    let musts = report["findings"].as_array().unwrap().iter().filter(|finding| finding["level"] == "must");
    let frame = |finding: &Value| {
        let text = |key: &str| finding[key].as_str().unwrap();
        assert!(text("file").ends_with(file) && text("message").starts_with(fault), "{finding}");
        finding["frame"].as_u64().unwrap()
    };
    musts.map(frame).collect()
}

#[test]
fn real_bridges_get_their_verdicts() {
    let noisy = vec!["linux-1-noisy".to_owned(), "pass".to_owned()];
    for row in corpus_rows("captures/bridge/expected.tsv").into_iter().chain([noisy]) {
        for more in [&[][..], &["--from-boot"]] {
            assert_eq!(judge(Path::new("bridge"), &row[0], more)["verdict"], row[1], "{} {more:?}", row[0]);
        }
    }
}

#[test]
fn each_fault_is_found_in_its_frames() {
    assert_eq!(frames("fault-drop-pattern", "h01.pcap", "lost:"), [15, 16, 17, 18, 19]);
    assert_eq!(frames("fault-duplicate", "h02.pcap", "duplicated:"), [5, 9, 13, 17, 21, 35, 39, 43, 47, 51]);
    assert_eq!(frames("fault-reorder", "h02.pcap", "reordered:"), [11, 30]);
    let reflected = frames("fault-hairpin", "h01.pcap", "lost or reflected:");
    assert_eq!((reflected.len(), reflected[0]), (18, 2));
    let lost = frames("fault-no-broadcast", "h01.pcap", "lost:");
    assert_eq!((lost.len(), &lost[..5]), (20, &[1, 13, 14, 15, 27][..]));
}

#[test]
fn without_the_order_observer_reordering_passes() {
    let mut model = std::fs::read_to_string(repository("models/bridge.wp")).unwrap();
    let start = model.find("observer Order").unwrap();
    model.replace_range(start..start + model[start..].find("\n}").unwrap() + 2, "");
    let scratch = Scratch::new();
    let copy = scratch.write("copy.wp", model);
    assert_eq!(judge(&copy, "fault-reorder", &["--from-boot"])["verdict"], "pass");
    assert_eq!(judge(&copy, "fault-duplicate", &[])["verdict"], "fail");
}

#[test]
fn the_corrected_relation_holds_in_every_state_with_three_frames() {
    let report = wireproof(["refines", "bridge", "--relation", "Corrected(3, 3)", "--json"]).exits(0).json();
    assert_eq!(report["results"][0]["stats"]["states"], 1_661_673);
}
