//! The HTML report, as text and in a browser, and `init`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wireproof_wire::Layouts;
use wireproof_wire::capture::{Reader, Writer};

use crate::support::{BINARY, Outcome, Scratch, cannot_run};

/// Markup that would show in a browser, and a character that would turn the text after it round.
const HOSTILE: &str = "</title></svg><img src=x onerror=alert(1)><script>alert(2)</script>\u{202e}";

/// A host and a tester, with these further keys.
fn case(id: &str, rest: &str) -> String {
    format!(
        "test-id: {}
title: {title}
purpose: {title}
category: Functional
protocol: ARP
references: [RFC 826]
topology:
  nodes:
    - {{name: Host, role: DUT, driver: none, interfaces: {{name: eth0, ip: 192.0.2.1/24, connected_to: '<b>T:eth0'}}}}
    - {{name: <b>T, role: tester, interfaces: {{name: eth0, mac: '02:00:00:00:00:09'}}}}
test-setup: {{}}
evaluation-criteria: {{}}
{rest}
---
",
        json!(id),
        title = json!(HOSTILE)
    )
}

/// Fails at the host's reply, which is the second frame.
const UNWANTED_REPLY: &str = "parameters: {Quiet: 5s}
procedure:
  - action: Ask.
    do: [send: {frame: {arp.sha: '02:00:00:00:00:09', arp.spa: 192.0.2.9, arp.tpa: 192.0.2.1}}]
    check: [silence: {match: arp, during: $Quiet}]";

const SWEPT: &str = "sweep: {Size: [64, 128, 256]}
procedure:
  - {action: Measure., check: [record: {throughput: '${Size * 1Mbps}'}, assert: Size > 0]}";

fn read(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path().join(name)).unwrap()
}

/// Opens a page in Chromium, and gives what a script beside it finds there.
fn in_browser(scratch: &Scratch, page: &str) -> Option<Value> {
    const PROBE: &str = "<pre id=out></pre><iframe width=1280 src=PAGE onload=\"
        const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
        const middle = one => (box => Math.round(box.left + box.width / 2))(one.getBoundingClientRect());
        const arrows = all('.marked .left, .marked .right').map(one => one.getBoundingClientRect());
        out.textContent = JSON.stringify({
            heading: page.querySelector('h1').innerText,
            text: page.body.innerText,
            foreign: all('script, img, link, iframe, object, [src], [onerror]').length,
            overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
            links: all('a').map(one => one.getAttribute('href')),
            anchors: all('[id]').map(one => '#' + one.id),
            marked: all('.marked').map(one => [one.innerText, getComputedStyle(one).backgroundColor]),
            lanes: all('[open] .heads span').map(middle),
            arrows: arrows.map(box => [Math.round(box.left), Math.round(box.right)]),
            points: all('figure circle').map(one => one.getBoundingClientRect().top),
        }).replace(/[<>&]/g, sign => '\\\\u00' + sign.charCodeAt(0).toString(16))\"></iframe>";
    let Some(chromium) = ["chromium", "chromium-browser"].into_iter().find_map(wireproof_lab::find_program)
    else {
        cannot_run("chromium is not installed");
        return None;
    };
    let probe = scratch.write("probe.html", PROBE.replace("PAGE", page));
    let mut command = Command::new(chromium);
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    command.args(["--allow-file-access-from-files", "--dump-dom"]);
    command.arg(format!("--user-data-dir={}", scratch.path().join("profile").display()));
    // Chromium does not start as root otherwise.
    command.args((scratch.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let dom = Outcome::of(command.arg(probe)).exits(0).stdout;
    let found = dom.split_once("<pre id=\"out\">").unwrap().1.split_once("</pre>").unwrap().0;
    let found: Value = serde_json::from_str(found).unwrap_or_else(|cause| panic!("{cause}: {dom}"));

    assert_eq!((&found["foreign"], &found["overflows"]), (&json!(0), &json!(false)));
    for link in found["links"].as_array().unwrap() {
        let target = scratch.path().join(page).parent().unwrap().join(link.as_str().unwrap());
        assert!(
            found["anchors"].as_array().unwrap().contains(link) || target.is_file(),
            "{link} leads nowhere"
        );
    }
    Some(found)
}

#[test]
fn a_run_shows_its_verdicts_first_and_marks_the_offending_frame() {
    let scratch = Scratch::new();
    scratch.write("cases.yaml", case("report.html", SWEPT) + &case(HOSTILE, UNWANTED_REPLY));
    scratch.wireproof(["run", "cases.yaml", "--out", "out"]).exits(1).says("see out/report.html");
    let Some(page) = in_browser(&scratch, "out/report.html") else { return };

    assert!(page["heading"].as_str().unwrap().starts_with("fail"), "{}", page["heading"]);
    let text = page["text"].as_str().unwrap();
    assert!(text.contains("1 fail, 3 pass") && text.contains("<script>alert(2)</script>\\u{202e}"), "{text}");
    assert!(text.find("RFC 826") < text.find("DUT") && text.contains("eth0 192.0.2.1/24"), "{text}");
    let [frame, fields] = &page["marked"].as_array().unwrap()[..] else { panic!("{}", page["marked"]) };
    assert!(
        frame[0].as_str().unwrap().contains("op=reply") && frame[0].as_str().unwrap().contains("#2"),
        "{frame}"
    );
    assert!(fields[0].as_str().unwrap().contains("arp.spa 192.0.2.1"), "{fields}");
    assert_ne!(frame[1], "rgba(0, 0, 0, 0)");
    assert_eq!(page["arrows"][0], page["lanes"], "the arrow joins the two lanes");
    // Twice as much lies twice as far above the one before.
    let heights: Vec<f64> = serde_json::from_value(page["points"].clone()).unwrap();
    assert!(
        (2.0 * (heights[0] - heights[1]) - (heights[1] - heights[2])).abs() < 1.0 && heights[0] > heights[1]
    );
}

#[test]
fn findings_of_a_run_are_comments_in_its_captures() {
    let scratch = Scratch::new();
    scratch.write("case.yaml", case("A", UNWANTED_REPLY));
    let finding = &scratch.wireproof(["run", "case.yaml", "--out", "out", "--json"]).exits(1).json()["results"]
        [0]["findings"][0];
    let path = scratch.path().join("out").join(finding["file"].as_str().unwrap());
    let (bytes, mut reader) = (std::fs::read(&path).unwrap(), Reader::open(&path).unwrap());
    let place = |part: &[u8]| bytes.windows(part.len()).position(|window| window == part).unwrap();
    reader.next_frame().unwrap();
    let reply = place(reader.next_frame().unwrap().unwrap().bytes);
    let comment = format!("must RFC 826: {}", finding["message"].as_str().unwrap());
    // It follows the frame's 42 bytes, their padding, its direction and the option's own header.
    assert_eq!(place(comment.as_bytes()) - reply, 44 + 8 + 4);
}

#[test]
fn an_interrupted_run_leaves_a_report_that_is_no_pass() {
    let scratch = Scratch::new();
    let slow =
        "parameters: {Time: 60s}\nprocedure: [{action: Wait., do: [wait: $Time], check: [assert: 1 > 0]}]";
    scratch.write("cases.yaml", case("QUICK", SWEPT) + &case("SLOW", slow));
    let mut run = Command::new(BINARY);
    let mut child = run
        .args(["run", "cases.yaml", "--out", "."])
        .current_dir(scratch.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let (deadline, page) = (Instant::now() + Duration::from_secs(30), scratch.path().join("report.html"));
    while Instant::now() < deadline
        && !std::fs::read_to_string(&page).is_ok_and(|page| page.contains("3 of 4"))
    {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let page = read(&scratch, "report.html");
    assert!(page.contains("<title>inconclusive") && page.contains("Only 3 of 4 cases have ended"), "{page}");
    assert!(page.contains("QUICK[Size=256]") && page.trim_end().ends_with("</html>"));
}

#[test]
fn a_large_run_puts_its_one_failure_first_and_stays_small() {
    let scratch = Scratch::new();
    let many = format!(
        "sweep: {{N: {:?}}}\nprocedure: [{{action: Count., check: [assert: N != 77]}}]",
        Vec::from_iter(1..=120)
    );
    scratch.write("cases.yaml", case("MANY", &many));
    scratch.wireproof(["run", "cases.yaml", "--out", "."]).exits(1);
    let page = read(&scratch, "report.html");
    assert!(page.len() < 120 * 4000, "{} bytes", page.len());
    let Some(page) = in_browser(&scratch, "report.html") else { return };
    let text = page["text"].as_str().unwrap();
    assert!(text.contains("1 fail, 119 pass") && text.find("MANY[") == text.find("MANY[N=77]"), "{text}");
}

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.wireproof(["init"]).exits(0);
    scratch
}

/// Requests and their replies, of which the one at `wrong` names another hardware address.
fn write_exchanges(path: &Path, count: u64, wrong: u64) {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let interface = writer.interface("eth0").unwrap();
    for number in 1..=2 * count {
        let (host, asker) = ("02:00:00:00:00:01", "02:00:00:00:00:09");
        let own = if number == wrong { "02:00:00:00:00:66" } else { host };
        let fields = match number % 2 {
            1 => [("eth.src", asker), ("arp.op", "request"), ("arp.tpa", "192.0.2.1")],
            _ => [("eth.src", host), ("arp.op", "reply"), ("arp.sha", own)],
        };
        writer
            .frame(interface, number * 1_000_000, None, &Layouts::builtin().build_text(fields).unwrap())
            .unwrap();
    }
    std::fs::write(path, writer.finish().unwrap()).unwrap();
}

#[test]
fn a_judgement_shows_the_frames_around_a_finding_and_the_coverage() {
    let scratch = project();
    write_exchanges(&scratch.path().join("long.pcapng"), 500, 600);
    scratch.wireproof(["judge", "--model", "arp.wp", "long.pcapng", "--html", "pages/judged.html"]).exits(1);
    let Some(page) = in_browser(&scratch, "pages/judged.html") else { return };
    let text = page["text"].as_str().unwrap();
    for part in [
        "591 frames",
        "#592",
        "0.599000",
        "#603",
        "397 frames",
        "address\tviolated 1×",
        "asked\tnever reached",
    ] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
    assert!(page["marked"][0][0].as_str().unwrap().contains("#600"));
    assert!(page["marked"][1][0].as_str().unwrap().contains("arp.sha 02:00:00:00:00:66"));
    assert!(page["links"].as_array().unwrap().contains(&json!("./../long.pcapng")));
}

#[test]
fn a_counterexample_is_a_chart() {
    let scratch = project();
    let query = "A[] not (Asker.Answered && 1 < 2)";
    scratch.wireproof(["check", "arp.wp", "-q", query, "--html", "checked.html"]).exits(1);
    let Some(page) = in_browser(&scratch, "checked.html") else { return };
    let text = page["text"].as_str().unwrap();
    assert!(
        text.contains(query) && text.find("request: Asker Ready -> Waiting") < text.find("reply(true)"),
        "{text}"
    );
    assert_eq!(page["lanes"].as_array().unwrap().len(), 2);
    assert!(page["marked"][1][0].as_str().unwrap().contains("Asker.Answered"));
}

#[test]
fn a_page_is_not_written_over_an_input() {
    let scratch = project();
    write_exchanges(&scratch.path().join("a.pcapng"), 1, 0);
    let before = read(&scratch, "arp.wp");
    scratch.wireproof(["check", "arp.wp", "--html", "./arp.wp"]).exits(2).says("is an input");
    scratch
        .wireproof(["judge", "--model", "arp.wp", "a.pcapng", "--html", "a.pcapng"])
        .exits(2)
        .says("is an input");
    assert_eq!(read(&scratch, "arp.wp"), before);
    scratch.wireproof(["judge", "--model", "arp.wp", "a.pcapng"]).exits(0);
}

#[test]
fn a_new_project_does_what_its_readme_says() {
    let scratch = project();
    let readme = read(&scratch, "README.md");
    let commands: Vec<&str> = readme.lines().filter_map(|line| line.strip_prefix("wireproof ")).collect();
    assert_eq!(commands.len(), 3);
    for command in commands {
        assert_eq!(scratch.wireproof(command.split(' ')).exits(0).stderr, "");
    }
    assert!(read(&scratch, "wireproof-results/report.html").contains("Clause coverage"));
    let failing = readme.rsplit_once("`wireproof ").unwrap().1.split_once('`').unwrap().0;
    scratch.wireproof(failing.split(' ')).exits(1);
}

#[test]
fn init_changes_no_file_that_is_there() {
    let scratch = Scratch::new();
    scratch.write("old/README.md", "mine");
    let made = scratch.wireproof(["init", "old", "--json"]).exits(0).json();
    assert_eq!(
        (made["files"].as_array().unwrap().len(), read(&scratch, "old/README.md")),
        (4, "mine".into())
    );

    scratch.write("taken/drivers/kernel.yaml", "mine");
    scratch.wireproof(["init", "taken"]).exits(2).says("drivers/kernel.yaml");
    assert_eq!(read(&scratch, "taken/drivers/kernel.yaml"), "mine");
    assert!(!scratch.path().join("taken/arp.wp").exists());

    std::os::unix::fs::symlink("elsewhere", scratch.path().join("arp.wp")).unwrap();
    scratch.wireproof(["init"]).exits(2).says("arp.wp");
    assert!(!scratch.path().join("elsewhere").exists());
}
