//! The successor function.

use wireproof_lang::model::LocationKind;

use crate::machine::{Entry, Machine};
use crate::moves::Run;
use crate::pairing::Pairing;
use crate::program::Site;
use crate::tree::Address;
use crate::{Anywhere, Constraint, Fault, Label, Move, Moves, Program, Prune, Reset};

/// Holds one discrete state of a program, lists its moves and takes them. Each thread has its own.
///
/// A discrete state is the location of each process, followed by the model's slots.
#[derive(Debug)]
pub struct Stepper<'p> {
    pub(crate) program: &'p Program,
    pub(crate) machine: Machine,
    pub(crate) pairing: Pairing,
    scratch: Moves,
    /// Where each move that can be undone starts in the machine's log.
    marks: Vec<usize>,
}

type Outcome<T = ()> = Result<T, Box<Fault>>;

impl<'p> Stepper<'p> {
    /// Starts in the first initial state.
    pub fn new(program: &'p Program) -> Stepper<'p> {
        let assembler = &program.assembler;
        let machine =
            Machine::new(&assembler.code, assembler.memory.initial.clone(), program.memory().state_size());
        Stepper {
            program,
            machine,
            pairing: Pairing::default(),
            scratch: Moves::default(),
            marks: Vec::new(),
        }
    }

    pub fn program(&self) -> &'p Program {
        self.program
    }

    #[inline]
    pub fn state(&self) -> &[i32] {
        &self.machine.memory[..self.program.memory().state_size()]
    }

    /// The state, to be overwritten with values in their ranges. What was fired can no longer be undone.
    #[inline]
    pub fn state_mut(&mut self) -> &mut [i32] {
        self.machine.log.clear();
        self.marks.clear();
        &mut self.machine.memory[..self.program.memory().state_size()]
    }

    pub fn load(&mut self, state: &[i32]) {
        self.state_mut().copy_from_slice(state);
    }

    /// Replaces `moves` by those that the system itself can make, as far as the data decides.
    #[inline]
    pub fn moves(&mut self, moves: &mut Moves, prune: &mut dyn Prune) -> Outcome {
        self.collect(|site| site.offers, moves, prune)
    }

    /// In an open system: the moves that the environment does not see.
    pub fn hidden_moves(&mut self, moves: &mut Moves) -> Outcome {
        self.collect(|site| site.hidden_offers, moves, &mut Anywhere)
    }

    /// In an open system: the moves in which the system sends exactly this.
    pub fn sending(&mut self, label: Label, moves: &mut Moves) -> Outcome {
        self.begin(moves);
        self.set_arguments(label.arguments);
        let offers = self.gather(&self.program.channels[label.channel].senders, None, moves)?;
        (offers.start..offers.end).try_for_each(|offer| self.start(offer, moves, &mut Anywhere))
    }

    /// The moves in which the system receives this from its environment. There are none if nobody takes it.
    pub fn receiving(&mut self, label: Label, moves: &mut Moves) -> Outcome {
        self.begin(moves);
        moves.values.extend(label.arguments);
        self.deliver(None, label.channel as u32, Run::since(0, &moves.values), moves, &mut Anywhere)
    }

    #[inline]
    fn begin(&mut self, moves: &mut Moves) {
        moves.clear();
        self.pairing.committed = self.is_committed();
    }

    #[inline]
    fn collect(
        &mut self,
        entry: impl Fn(&Site) -> Entry,
        moves: &mut Moves,
        prune: &mut dyn Prune,
    ) -> Outcome {
        self.begin(moves);
        let program = self.program;
        let joins = |process| program.site(&self.machine.memory, process).joins;
        // Unless a committed process can join another's move, only the committed ones can start one.
        let alone = self.pairing.committed && !program.committing.among(&self.machine.memory).any(joins);
        let mut starters = if alone { program.committing.cursor() } else { program.starting.cursor() };
        while let Some(process) = starters.next(&self.machine.memory) {
            self.machine.run(
                &program.assembler.code,
                entry(program.site(&self.machine.memory, process)),
                moves,
            )?;
        }
        for offer in 0..moves.offers.len() as u32 {
            self.start(offer, moves, prune)?;
        }
        if program.has_priorities {
            self.apply_priorities(moves, prune);
        }
        Ok(())
    }

    #[inline]
    pub fn is_committed(&self) -> bool {
        let (program, state) = (self.program, &self.machine.memory);
        program
            .committing
            .among(state)
            .any(|process| program.site(state, process).kind == LocationKind::Committed)
    }

    /// Whether time stands still: in an urgent or committed location, or while an urgent move is enabled.
    #[inline]
    pub fn is_urgent(&mut self) -> Outcome<bool> {
        let program = self.program;
        let mut any = false;
        for process in program.hurrying.among(&self.machine.memory) {
            let site = program.site(&self.machine.memory, process);
            if site.kind != LocationKind::Plain {
                return Ok(true);
            }
            any |= site.urgent_offers != Entry::EMPTY;
        }
        if !any {
            return Ok(false);
        }
        let mut moves = std::mem::take(&mut self.scratch);
        let urgent = self.has_urgent_move(&mut moves);
        self.scratch = moves;
        urgent
    }

    fn has_urgent_move(&mut self, moves: &mut Moves) -> Outcome<bool> {
        let program = self.program;
        moves.clear();
        self.pairing.committed = false;
        let mut hurrying = program.hurrying.cursor();
        while let Some(process) = hurrying.next(&self.machine.memory) {
            self.machine.run(
                &program.assembler.code,
                program.site(&self.machine.memory, process).urgent_offers,
                moves,
            )?;
        }
        for offer in 0..moves.offers.len() as u32 {
            self.start(offer, moves, &mut Anywhere)?;
        }
        let rules = &program.network().rules;
        Ok(moves.list.iter().any(|&of| {
            moves.rules(of).any(|rule| rules[rule].urgent)
                && moves.rules(of).all(|rule| !rules[rule].weakened)
                && moves.broken(of).next().is_none()
        }))
    }

    /// Takes a move of the current state. The new state's invariant is still to be checked.
    /// Whether or not it faults, [`Stepper::undo`] leads back.
    #[inline]
    pub fn fire(&mut self, moves: &Moves, of: Move) -> Outcome {
        let (program, machine) = (self.program, &mut self.machine);
        self.marks.push(machine.log.len());
        machine.resets.clear();
        for offer in moves.offers_of(of) {
            let rule = &program.rules[offer.rule as usize];
            for (&binder, &value) in rule.binders.iter().zip(&moves.values[offer.values as usize..]) {
                machine.memory[binder as usize] = value;
            }
            machine.run(&program.assembler.code, rule.update, &mut self.scratch)?;
            let location = std::mem::replace(&mut machine.memory[rule.process as usize], rule.target);
            machine.log.push((rule.process, location));
        }
        Ok(())
    }

    /// What the last move did to the clocks, in order.
    #[inline]
    pub fn resets(&self) -> &[Reset] {
        &self.machine.resets
    }

    /// The positions of the state that moves have stored to since it was loaded. One may come several times.
    #[inline]
    pub fn changes(&self) -> impl Iterator<Item = Address> {
        self.machine.log.iter().map(|&(address, _)| address)
    }

    /// Takes back the last move that has not been taken back yet.
    #[inline]
    pub fn undo(&mut self) {
        let mark = self.marks.pop().unwrap_or(0);
        for &(address, old) in self.machine.log[mark..].iter().rev() {
            self.machine.memory[address as usize] = old;
        }
        self.machine.log.truncate(mark);
    }

    /// What the invariant of the current state asks of the clocks, or `None` if the data breaks it.
    #[inline]
    pub fn invariant(&mut self) -> Outcome<Option<&[Constraint]>> {
        let program = self.program;
        self.scratch.constraints.clear();
        self.scratch.broken.clear();
        let mut bounded = program.bounded.cursor();
        while let Some(process) = bounded.next(&self.machine.memory) {
            let site = program.site(&self.machine.memory, process);
            site.bounds.iter().for_each(|&bound| self.scratch.constraints.push(bound));
            if self.machine.run(&program.assembler.code, site.invariant, &mut self.scratch)? == 0 {
                return Ok(None);
            }
        }
        Ok(Some(&self.scratch.constraints))
    }

    /// In a relaxed program, straight after [`Stepper::invariant`]: the clauses of it that the data breaks.
    pub fn invariant_broken(&self) -> impl Iterator<Item = usize> {
        self.scratch.broken.iter().map(|&clause| clause as usize)
    }

    /// Appends all that the clocks must satisfy for a move to be taken now, its target's invariant included,
    /// and says whether the data allows it.
    pub fn enabling(&mut self, moves: &Moves, of: Move, needs: &mut Vec<Constraint>) -> Outcome<bool> {
        needs.extend(moves.guard(of));
        let first = needs.len();
        let allowed = self
            .fire(moves, of)
            .and_then(|()| Ok(self.invariant()?.map(|asked| needs.extend(asked)).is_some()));
        needs[first..].iter_mut().for_each(|need| *need = need.before(&self.machine.resets));
        self.undo();
        allowed
    }

    /// The value of code that [`Program::add`] compiled, and the constraints that it asks for.
    #[inline]
    pub fn evaluate(&mut self, entry: Entry) -> Outcome<(i32, &[Constraint])> {
        self.scratch.constraints.clear();
        let value = self.machine.run(&self.program.assembler.code, entry, &mut self.scratch)?;
        Ok((value, &self.scratch.constraints))
    }

    /// Which of [`Program::branches`] have run on this stepper.
    pub fn branches(&self) -> &[bool] {
        &self.machine.branches
    }
}
