//! The monitor against random runs of the whole `ipv4ll` network on the plain semantics, which shares no
//! code with it: a true run never has a finding, and a run with a fault always has one.

use std::time::Duration;

use fastrand::Rng;
use wireproof_base::{Finding, Level};
use wireproof_engine::plain::Plain;
use wireproof_judge::{Action, Datum, Event, Monitor, Specification, Start};
use wireproof_lang::Document;
use wireproof_lang::model::Model;

const SECOND: u64 = 1_000_000_000;
const TICKS: i64 = 4;
const SLACK: Duration = Duration::from_millis(50);

/// An event, and whether host 0 sent it.
type Observed = (bool, Event);

fn document() -> Document {
    // The model lies outside this crate's package, so it is read when the test runs.
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../models/ipv4ll.wp");
    let small = [("MAX_CONFLICTS", "1"), ("RATE_LIMIT_INTERVAL", "8")];
    Document::read(path.as_ref(), |_| None).unwrap().with_defines(&small).unwrap()
}

/// What host 0 sends and receives in one run, each up to the slack late.
fn random_run(network: &Model, specification: &Specification, random: &mut Rng) -> Vec<Observed> {
    let plain = Plain::new(network, TICKS);
    let mut state =
        plain.initial_values(network.processes.iter().map(|process| process.initial[0]).collect());
    let (mut run, mut time, mut stamp) = (Vec::new(), 0, 0);
    let join_at = random.u64(..12 * SECOND);
    while run.len() < 30 && time < 60 * SECOND {
        if random.u8(..4) > 0
            && let Some(later) = plain.delay(&state, 1).unwrap()
        {
            (state, time) = (later, time + SECOND / TICKS as u64);
            continue;
        }
        let Some(step) = random.choice(plain.steps(&state).unwrap()) else { continue };
        let (channel, mut arguments) = step.label.unwrap();
        let name = network.channels[channel].name.as_str();
        if (name == "restart" && random.u8(..40) > 0) || (name == "join" && time < join_at) {
            continue;
        }
        state = step.target.unwrap();
        if !["send", "answer", "receive", "restart"].contains(&name) || arguments[0] != 0 {
            continue;
        }
        if ["answer", "receive"].contains(&name) {
            arguments[1] = 0;
        }
        let channel = specification.model().channels.iter().position(|known| known.name == name).unwrap();
        let datum = |(slot, value): (usize, i32)| match specification.numbered(channel, slot) {
            Some(_) if value != 0 => Datum::Named(7000 + value as u128),
            _ => Datum::Plain(value),
        };
        let actions =
            vec![Action { channel, arguments: arguments.into_iter().enumerate().map(datum).collect() }];
        stamp = (time + random.u64(..SLACK.as_nanos() as u64 - 1000)).max(stamp);
        let event = Event { time: stamp, actions, frame: Some(run.len() as u64 + 1), ..Event::default() };
        run.push((["send", "answer"].contains(&name), event));
    }
    run
}

fn follow<'s>(specification: &'s Specification, start: Start, run: &[Observed]) -> Monitor<'s> {
    let since = if start == Start::Boot { 0 } else { run[0].1.time };
    let mut monitor = Monitor::new(specification, start, since, SLACK).unwrap();
    for (position, (sent, event)) in run.iter().enumerate() {
        if *sent { monitor.output(event) } else { monitor.input(event.clone()) }.unwrap();
        if position == run.len() / 2 {
            monitor = monitor.clone();
        }
    }
    monitor.advance(run[run.len() - 1].1.time).unwrap();
    assert_eq!(monitor.doubts(), [""; 0]);
    monitor
}

fn first_must(monitor: &Monitor<'_>) -> Option<Finding> {
    monitor.findings().into_iter().find(|finding| finding.level == Level::Must)
}

/// The fields of the ARP packet that an event carries.
fn packet(event: &mut Event) -> &mut [Datum] {
    let arguments = &mut event.actions[0].arguments;
    let start = arguments.len() - 7;
    &mut arguments[start..]
}

#[test]
fn true_runs_have_no_finding_and_faulted_runs_have_one() {
    let specification = Specification::new(&document(), None).unwrap();
    let busy = [("ADDRESSES", "2"), ("JOIN", "true"), ("RESTARTS", "true")];
    let network = document().with_defines(&busy).unwrap().system().unwrap();
    let mut coverage = wireproof_judge::Coverage::none(&specification);
    let mut claims = 0;
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let run = random_run(&network, &specification, &mut random);
        let outputs: Vec<usize> = (0..run.len()).filter(|&at| run[at].0).collect();
        let Some(&victim) = random.choice(&outputs) else { continue };
        let whole = follow(&specification, Start::Boot, &run);
        assert_eq!(whole.findings(), [], "seed {seed}");
        coverage.merge(&whole.coverage());
        let tail = &run[random.usize(..run.len())..];
        assert_eq!(follow(&specification, Start::Anywhere, tail).findings(), [], "seed {seed}");

        let mut unicast = run.clone();
        packet(&mut unicast[victim].1)[4] = Datum::Plain(0);
        let finding = first_must(&follow(&specification, Start::Boot, &unicast));
        assert_eq!(finding.unwrap().frame, Some(victim as u64 + 1), "seed {seed}");

        let is_claim = |&at: &usize| packet(&mut run[at].1.clone())[0] != Datum::Plain(0);
        let Some(claim) = outputs.iter().copied().find(is_claim) else { continue };
        // An input that came just before the claim may have crossed it, and changes what is owed.
        if run[claim].1.time - run[claim - 1].1.time < SECOND / 6 {
            continue;
        }
        claims += 1;
        let mut silent = follow(&specification, Start::Boot, &run[..=claim]);
        silent.advance(run[claim].1.time + 3 * SECOND).unwrap();
        assert!(first_must(&silent).unwrap().message.contains("ANNOUNCE_INTERVAL"), "seed {seed}");

        let mut early = run[..=claim].to_vec();
        early[claim].1.time -= SECOND / 8;
        early.sort_by_key(|(_, event)| event.time);
        let finding = first_must(&follow(&specification, Start::Boot, &early));
        assert!(finding.unwrap().message.contains("ANNOUNCE_WAIT"), "seed {seed}");
    }
    assert!(claims > 20, "{claims}");
    for text in ["defend at most once", "select a new address", "answer a request", "probe again when"] {
        assert!(
            coverage.clauses.iter().any(|clause| clause.text.contains(text) && clause.exercised),
            "{text}"
        );
    }
}
