//! The mutants of an automaton that a `wire` block names.

use std::sync::Arc;
use std::time::Duration;

use wireproof_base::Verdict;
use wireproof_judge::{Judge, Settings};
use wireproof_suite::format::topology::Topology;
use wireproof_suite::run::{Frame, JudgeRequest, Judgement, Outcome, Peer, Stop};
use wireproof_wire::Mac;
use wireproof_wire::capture::{self, Direction, Interface, Link, Recording};

use super::operators::{Mutant, mutants};
use super::refinement::Reference;
use super::{Score, Species, Trial, score};
use crate::Result;
use crate::automaton::{Automaton, Edges};
use crate::device::{Device, Pace, Taste, Temper};

struct Subject<'a> {
    automaton: &'a Arc<Automaton>,
    reference: Reference<'a>,
    mutants: &'a [Mutant],
}

/// Every `judge` step of the cases is taken to name this model.
pub fn score_subject(automaton: &Arc<Automaton>, trial: &Trial) -> Result<Score> {
    let reference = Reference::new(automaton, Settings::default().slack.as_micros() as i64)?;
    let outgoing = || automaton.forms.iter().filter(|form| form.outgoing).flat_map(|form| &form.actions);
    let mutants = mutants(automaton.model(), |channel| outgoing().any(|action| action.0 == channel));
    score(&Subject { automaton, reference, mutants: &mutants }, &mutants, trial)
}

impl Species for Subject<'_> {
    type Specimen = (Arc<Automaton>, Edges);

    const RUNS: usize = 9;

    fn specimen(&self, mutant: Option<usize>) -> Result<Self::Specimen> {
        let Some(mutant) = mutant.map(|at| &self.mutants[at]) else {
            return Ok((self.automaton.clone(), Edges::default()));
        };
        Ok((Arc::new(self.automaton.variant(&mutant.model, mutant.quirk)?), mutant.edges))
    }

    fn refines(&self, (mutant, _): &Self::Specimen) -> bool {
        self.reference.is_refined_by(mutant).unwrap_or(false)
    }

    fn device(
        &self,
        (automaton, edges): &Self::Specimen,
        run: usize,
        macs: &[Mac],
        seed: u64,
    ) -> Outcome<Box<dyn Peer>> {
        let pace = [Pace::Earliest, Pace::Latest, Pace::Prompt][run % 3];
        let taste = [Taste::First, Taste::Last, Taste::Random][run / 3];
        let &[mac] = macs else {
            return Err(Stop::Inconclusive("the model is a device with one interface".into()));
        };
        Ok(Box::new(Device::with(
            automaton.clone(),
            mac,
            seed,
            Temper { pace, taste, favourite: *edges, is_chatty: taste == Taste::Random },
        )?))
    }

    fn judge(
        &self,
        request: &JudgeRequest,
        _: &Topology,
        captures: &[Vec<Frame>],
        end: Duration,
    ) -> Outcome<Judgement> {
        let (mut verdicts, mut findings, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
        let nanoseconds = |time: Duration| time.as_nanos() as u64;
        for subject in &request.subjects {
            let sent = Some(if subject.is_own { Direction::Out } else { Direction::In });
            let mut settings = Settings {
                subject: Some(subject.mac),
                from_boot: request.from_boot,
                sent,
                ..Settings::default()
            };
            settings.slack = request.slack.unwrap_or(settings.slack);
            let (mut judge, mut marks) =
                (Judge::new(&self.automaton.specification, &settings), subject.marks.iter().peekable());
            let frames = &captures[subject.seen_at];
            for frame in frames {
                while let Some(&(time, mark)) = marks.next_if(|(time, _)| *time <= frame.time) {
                    judge.mark(nanoseconds(time), mark);
                }
                judge.frame(&capture::Frame {
                    number: frame.number,
                    time: Some(nanoseconds(frame.time)),
                    interface: 0,
                    direction: Some(if frame.outgoing { Direction::Out } else { Direction::In }),
                    link: Link::Ethernet,
                    bytes: &frame.bytes,
                    length: frame.bytes.len(),
                })?;
            }
            marks.for_each(|&(time, mark)| judge.mark(nanoseconds(time), mark));
            let interfaces = vec![Interface { end: Some(nanoseconds(end)), ..Interface::default() }];
            let outcome = judge.finish(
                &Recording { frames: frames.len() as u64, interfaces, ..Recording::default() },
                "simulation",
            )?;
            verdicts.push(outcome.verdict);
            findings.extend(outcome.findings);
            reasons.extend(outcome.doubts);
        }
        Ok(Judgement { verdict: Verdict::overall(verdicts), findings, reasons, coverage: Vec::new() })
    }
}
