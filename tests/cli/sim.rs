//! `sim` from piped commands, at random and along saved traces.

use std::process::Command;

use crate::check::LAMP;
use crate::support::{BINARY, Outcome, Scratch, wireproof};

fn lamp() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("lamp.wp", LAMP);
    scratch
}

fn typed(scratch: &Scratch, rest: &[&str], input: &str) -> Outcome {
    let input = std::fs::File::open(scratch.write("input", input)).unwrap();
    Outcome::of(
        Command::new(BINARY).args(["sim", "lamp.wp"]).args(rest).stdin(input).current_dir(scratch.path()),
    )
}

#[test]
fn choices_show_their_delays() {
    let outcome = typed(&lamp(), &["-D", "LONGEST=8"], "1 1.5\ndelay 0.25\n1\nstate\n").exits(0);
    let outcome = outcome.says("1  [any delay] press: User, Lamp Off -> On").says("t=1.5  press");
    let outcome = outcome.says("1  [2 < delay <= 8] Lamp On -> Off; uses = 1").says("2  [7 < delay <= 8]");
    outcome
        .says("1  [1.75 < delay <= 7.75]")
        .says("t=4  Lamp On -> Off")
        .says("Lamp.x = 2.5")
        .says("2 steps up to t=4");
}

#[test]
fn a_step_may_be_possible_at_separate_times() {
    let scratch = Scratch::new();
    scratch.write(
        "lamp.wp",
        "clock x; process Low() { state a { x < 9 }, b; init a; trans a -> b {}; }
        process High() { state a, b; init a; trans a -> b { guard x >= 2 && x < 3; }, a -> b { guard x == 5; }; }
        system Low < High;",
    );
    let outcome =
        typed(&scratch, &[], "1 2.5").exits(2).says("[2 <= delay < 3] High").says("[delay = 5] High");
    outcome.says("step 1 is possible only with: delay < 2 or 3 <= delay < 5 or 5 < delay < 9");
}

#[test]
fn a_saved_run_is_followed_and_can_be_taken_back() {
    let scratch = lamp();
    typed(
        &scratch,
        &[],
        "\u{feff}# two steps\r\n1\r\n\r\n1 4\r\n1\r\nBACK\r\nsave my run.json\r\nquit\r\nnonsense",
    )
    .exits(0);
    scratch.wireproof(["sim", "lamp.wp", "--trace", "my run.json"]).exits(0).says("2 steps up to t=4");
    let report =
        typed(&scratch, &["--trace", "my run.json", "-i", "--json"], "back 2\n1 3\n1 5").exits(0).json();
    assert_eq!(report["trace"][2]["time"], 8.0);
}

#[test]
fn a_mistake_in_piped_input_names_its_line() {
    for (input, message) in [
        ("1\n7", "line 2: there is no step 7"),
        ("1\ndelay 6", "line 2: the model cannot wait 6 here; it allows delay <= 5"),
        ("delay 1,5", "`1,5` is not a time"),
        ("delay -1", "`-1` is not a time"),
        ("delay 99999999999999999999", "is not a time"),
        ("back", "does not go back that far"),
        ("jump", "`jump` is no command"),
        ("save input/run.json", "cannot write input/run.json"),
    ] {
        typed(&lamp(), &[], input).exits(2).says(message);
    }
}

#[test]
fn a_seed_gives_one_run_which_can_be_followed() {
    let run = |seed| wireproof(["sim", "ipv4ll", "--seed", seed, "--steps", "40", "--json"]).exits(0);
    let (scratch, first) = (Scratch::new(), run("1"));
    assert_eq!(first.stdout, run("1").stdout);
    assert_ne!(first.stdout, run("2").stdout);
    assert_eq!(first.json()["trace"].as_array().unwrap().len(), 42);
    scratch.write("run.json", &first.stdout);
    assert_eq!(
        scratch.wireproof(["sim", "ipv4ll", "--trace", "run.json", "--json"]).exits(0).stdout,
        first.stdout
    );
}

#[test]
fn a_random_run_ends_at_a_deadlock_or_a_fault() {
    let scratch = lamp();
    scratch
        .wireproof(["sim", "lamp.wp", "--seed", "5"])
        .exits(0)
        .says("6 steps")
        .says("ending in a deadlock");
    scratch.write("lamp.wp", LAMP.replace("uses < 3", "true"));
    scratch.wireproof(["sim", "lamp.wp", "--seed", "5"]).exits(2).says("the value 4 is out of the range");
}

#[test]
fn a_counterexample_is_followed_only_in_its_own_model() {
    let scratch = lamp();
    scratch.write(
        "result.json",
        scratch.wireproof(["check", "lamp.wp", "-D", "LONGEST=8", "--json"]).exits(1).stdout,
    );
    let follow =
        |rest: &[&str]| scratch.wireproof([&["sim", "lamp.wp", "--trace", "result.json"], rest].concat());
    follow(&["-D", "LONGEST=8"]).exits(0).says("t=7.1  Lamp On -> Broken");
    follow(&[]).exits(1).says("step 2 of the trace").says("it was made with -D LONGEST=8");
    follow(&["--result", "2"]).exits(0).says("uses = 2");
    follow(&["--result", "3"]).exits(2).says("has no trace in result 3");
    scratch.wireproof(["sim", "ipv4ll", "--trace", "result.json"]).exits(2).says("other processes");
    scratch.wireproof(["sim", "lamp.wp", "--trace", "lamp.wp"]).exits(2).says("is not what `check --json`");
}
