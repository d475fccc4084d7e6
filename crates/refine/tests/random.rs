//! Random pairs of automata, held against a subset construction over the plain semantics.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use wireproof_base::Verdict;
use wireproof_engine::plain::{Plain, State};
use wireproof_lang::Document;
use wireproof_lang::model::{ChannelKind, Model};
use wireproof_refine::{Semantics, Settings, refines};

const QUEUES: usize = 4;

/// A rule that moves values only towards later queues, so that none overflows.
fn rule(rng: &mut Rng, number: usize) -> String {
    let (from, flag) = (rng.usize(..QUEUES - 1), rng.usize(..2));
    let (to, any) = (rng.usize(from + 1..QUEUES), rng.usize(..QUEUES));
    let (guard, effect) = match rng.u8(..10) {
        0 => (format!(" && f[{flag}]"), String::new()),
        1 => (format!(" && !f[{flag}]"), format!("f[{flag}] = true;")),
        2 => (String::new(), format!("f[{flag}] = !f[{flag}];")),
        3 => (format!(" && q[{any}].empty()"), String::new()),
        4 => (format!(" && q[{any}].len() > 1"), String::new()),
        _ => Default::default(),
    };
    let output = ["x", "y", "z"][rng.usize(..3)];
    match rng.u8(..12) {
        0..=2 => format!(
            "internal t{number} when !q[{from}].empty(){guard} {{ q[{to}].push(q[{from}].pop()); {effect} }}"
        ),
        3 => format!(
            "internal t{number} when !q[{from}].empty(){guard} {{ shift(q[{from}], q[{to}]); {effect} }}"
        ),
        4 => format!(
            "internal t{number}(int[0, 1] k) when k < q[{to}].len() && q[{to}][k] == 1{guard} {{ q[{to}].remove(k); {effect} }}"
        ),
        5 => format!("internal t{number} task optional when true{guard} {{ f[{flag}] = false; }}"),
        6 if rng.bool() => format!("internal t{number} when true{guard} {{ spin = !spin; }}"),
        6 => format!("internal t{number} in Here -> There when !q[{any}].empty(){guard} {{ {effect} }}"),
        7 => format!(
            "output {output}(bit v) in There -> Here when v == 0{guard} && !q[{any}].empty() {{ q[{any}].pop(); }}"
        ),
        _ => format!(
            "output {output}(bit v) when !q[{to}].empty() && v == q[{to}].head(){guard} {{ q[{to}].pop(); {effect} }}"
        ),
    }
}

fn document(rng: &mut Rng) -> String {
    let pipeline = [
        "internal first when !q[0].empty() { q[2].push(q[0].pop()); }",
        "internal second when !q[1].empty() { q[3].push(q[1].pop()); }",
        "output x(bit v) when !q[2].empty() && v == q[2].head() { q[2].pop(); }",
        "output y(bit v) when !q[3].empty() && v == q[3].head() { q[3].pop(); }",
    ];
    let mut rules: Vec<String> = pipeline.into_iter().filter(|_| rng.u8(..4) > 0).map(String::from).collect();
    rules.extend((0..rng.usize(1..5)).map(|number| rule(rng, number)));
    let mut others = rules.clone();
    for number in 10..10 + rng.usize(1..3) {
        others.push(rule(rng, number));
        if rng.u8(..3) == 0 {
            others.swap_remove(rng.usize(..others.len()));
        }
    }
    let learn = ["", "f[0] = v == 1;", "f[1] = true;"][rng.usize(..3)];
    let automaton = |name: &str, rules: &[String]| {
        format!(
            "automaton {name} {{ Line q[{QUEUES}]; bool f[2], spin; initial location Here; location There;
             input put(bit v, bit p) {{ q[p].push(v); {learn} }}\n{}\n}}\n",
            rules.join("\n")
        )
    };
    let (first, second) = if rng.bool() { (&rules, &others) } else { (&others, &rules) };
    let (listens, waits) = [("", ""), ("input x(bit v) { ready = true; }", "&& (ready || made == 0)")]
        [usize::from(rng.u8(..4) == 0)];
    format!(
        "typedef int[0, 1] bit; typedef queue<bit, 3> Line;
         void shift(Line &source, Line &target) {{ target.push(source.pop()); }}
         automaton Environment {{ int[0, 3] made; bool ready; {listens}
             output put(bit v, bit p) when made < {} {waits} {{ made++; }} }}\n{}{}",
        rng.usize(2..4),
        automaton("A", first),
        automaton("B", second),
    )
}

/// A set of states of an automaton and its environment, closed under hidden steps.
type Set = BTreeSet<State>;
type Label = (String, Vec<i32>);

/// The sets after each label. Quiescence is the label with no name.
fn successors(model: &Model, mut pending: Vec<State>) -> (Set, BTreeMap<Label, Vec<State>>) {
    let (plain, mut set, mut after) = (Plain::new(model, 1), Set::new(), BTreeMap::<_, Vec<State>>::new());
    while let Some(state) = pending.pop() {
        if !set.insert(state.clone()) {
            continue;
        }
        let mut quiet = true;
        for step in plain.steps(&state).unwrap() {
            let ((channel, arguments), part) = (step.label.unwrap(), &step.parts[0]);
            quiet &= part.process == 1 || model.processes[0].edges[part.edge].task.is_some();
            match &model.channels[channel] {
                channel if channel.kind == ChannelKind::Internal => pending.push(step.target.unwrap()),
                channel => {
                    after.entry((channel.name.clone(), arguments)).or_default().push(step.target.unwrap())
                }
            }
        }
        if quiet {
            after.entry(Default::default()).or_default().push(state);
        }
    }
    (set, after)
}

/// The length of the shortest trace of A that B does not have.
fn reference(document: &Document, semantics: Semantics) -> Option<usize> {
    let models = ["A, Environment", "B, Environment"].map(|text| document.instantiate(text).unwrap());
    let mut level =
        vec![models.each_ref().map(|model| Vec::from_iter(Plain::new(model, 1).start(vec![0, 0]).unwrap()))];
    let mut seen = BTreeSet::new();
    for length in 1.. {
        for [own, other] in std::mem::take(&mut level) {
            let ((own, traces), (other, mut allowed)) =
                (successors(&models[0], own), successors(&models[1], other));
            let new = seen.insert((own, other));
            for (label, states) in traces {
                if new && (semantics == Semantics::Quiescence || !label.0.is_empty()) {
                    let Some(answers) = allowed.remove(&label) else { return Some(length) };
                    level.push([states, answers]);
                }
            }
        }
        if level.is_empty() {
            break;
        }
    }
    None
}

#[test]
fn every_search_agrees_with_the_subset_construction() {
    let cases = std::env::var("WIREPROOF_CASES").map_or(120, |count| count.parse().unwrap());
    let (mut passes, mut reduced) = (0, 0);
    for seed in 0..cases {
        let text = document(&mut Rng::with_seed(seed));
        let document =
            Document::parse("random.wp", &text, |_| None).unwrap_or_else(|error| panic!("{error}"));
        let semantics = [Semantics::Quiescence, Semantics::Traces][seed as usize % 2];
        let expected = reference(&document, semantics);
        let states = [true, false].map(|reductions| {
            let settings = Settings { semantics, reductions, ..Settings::default() };
            let outcome =
                refines(&document, "A", "B", &settings).unwrap_or_else(|error| panic!("{error}\n{text}"));
            let found = (outcome.verdict != Verdict::Pass).then(|| outcome.trace().count());
            assert_eq!(found, expected, "seed {seed}, reductions {reductions}: {outcome:?}\n{text}");
            outcome.stats.states
        });
        passes += u64::from(expected.is_none());
        reduced += u64::from(expected.is_none() && states[0] < states[1]);
    }
    assert!(passes > cases / 10 && cases - passes > cases / 10, "{passes} of {cases} pass");
    assert!(reduced > passes / 10, "only {reduced} of {passes} are reduced");
}
