//! Holds the compiled evaluator against the plain one, on seeded random programs.
//!
//! `WIREPROOF_SEEDS=5000` runs that many seeds, and `WIREPROOF_SEEDS=100..200` those seeds.

mod dice;
mod generator;

use std::collections::BTreeMap;

use wireproof_engine::plain::{Plain, State};
use wireproof_engine::{Anywhere, Moves, Options, Part, Program, Stepper};
use wireproof_lang::Document;
use wireproof_lang::model::Model;

/// The variables after each step, or `None` where it faults. All is `None` if a guard faults.
type Successors = Option<BTreeMap<Vec<Part>, Option<Vec<i32>>>>;

fn load(text: &str) -> Result<Model, String> {
    let document = Document::parse("random.wp", text, |_| None);
    document.and_then(|document| document.system()).map_err(|error| error.to_string())
}

fn compiled(program: &Program, state: &State) -> Successors {
    let (mut stepper, mut moves) = (Stepper::new(program), Moves::default());
    stepper.state_mut()[1..].copy_from_slice(&state.slots);
    stepper.moves(&mut moves, &mut Anywhere).ok()?;
    let fire = |&of| {
        let slots = stepper.fire(&moves, of).ok().map(|()| stepper.state()[1..].to_vec());
        stepper.undo();
        assert_eq!(stepper.state()[1..], state.slots, "a move is undone");
        (program.parts(&moves, of), slots)
    };
    Some(moves.list().iter().map(fire).collect())
}

/// How many steps ended well and how many faulted, or where the evaluators differ.
fn compare(model: &Model) -> Result<[usize; 2], String> {
    let (plain, program) = (Plain::new(model, 1), Program::compile(model, Options::default()).unwrap());
    let (mut open, mut counts) = (vec![plain.initial_values(vec![0])], [0; 2]);
    while let Some(state) = open.pop() {
        let steps = plain.steps(&state).ok();
        let right: Successors = steps.clone().map(|steps| {
            steps.into_iter().map(|step| (step.parts, step.target.ok().map(|next| next.slots))).collect()
        });
        let given = compiled(&program, &state);
        if given != right {
            return Err(format!("from {:?}\n  {given:?}\nnot\n  {right:?}", state.slots));
        }
        for step in steps.into_iter().flatten() {
            counts[usize::from(step.target.is_err())] += 1;
            open.extend(step.target.ok().filter(|_| counts[0] < 24));
        }
    }
    Ok(counts)
}

/// The difference, on a program without the lines that it does not need.
fn smallest(text: &str, mut difference: String) -> String {
    let mut lines = Vec::from_iter(text.lines());
    for line in (0..lines.len()).rev() {
        let shorter = load(&[&lines[..line], &lines[line + 1..]].concat().join("\n"));
        if let Ok(Err(still)) = shorter.map(|model| compare(&model)) {
            lines.remove(line);
            difference = still;
        }
    }
    format!("{difference}\n{}", lines.join("\n"))
}

#[test]
fn compiled_programs_do_what_plain_ones_do() {
    let (mut ended, mut faulted, mut reports) = (0, 0, Vec::new());
    for seed in dice::seeds(400) {
        let text = generator::program(&mut dice::Dice::new(seed));
        match compare(&load(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}"))) {
            Ok([well, badly]) => (ended, faulted) = (ended + well, faulted + badly),
            Err(difference) => reports.push(format!("seed {seed}: {}", smallest(&text, difference))),
        }
        if reports.len() == 3 {
            break;
        }
    }
    assert!(reports.is_empty(), "{}", reports.join("\n\n"));
    assert!(ended > faulted && faulted * 100 > ended, "{ended} steps ended well, and {faulted} faulted");
}
