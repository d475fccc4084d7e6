//! Broken clauses, put into words. One faulty frame gives one finding.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use wireproof_base::{Finding, Level};
use wireproof_wire::Layouts;

use super::binding::{Binding, MAX_FIELDS};
use super::flights::Flight;
use super::stream::{Event, note};
use super::{Coverage, Port};

/// The most findings that are listed for one clause. The rest are counted.
const MAX_LISTED: u64 = 1000;

/// A finding about a frame that had no partner, which may yet turn up.
struct Stray {
    finding: usize,
    time: u64,
    /// It went in, and did not come out in time.
    entered: bool,
    explained: bool,
}

pub(super) struct Findings<'a> {
    binding: &'a Binding,
    ports: &'a [Port],
    /// Each with the time of its frame.
    list: Vec<(u64, Finding)>,
    violated: Vec<u64>,
    /// By content.
    strays: HashMap<u64, Stray>,
    /// By protocol and port: the clause that would have been broken, the first frame, and how many.
    own: BTreeMap<(u16, u32), (usize, u64, u64)>,
}

/// The packet fields of a frame.
pub(super) type Values = [u64; MAX_FIELDS];

impl<'a> Findings<'a> {
    pub fn new(binding: &'a Binding, ports: &'a [Port]) -> Findings<'a> {
        let violated = vec![0; binding.monitor.model().clauses.len()];
        Findings {
            binding,
            ports,
            list: Vec::new(),
            violated,
            strays: HashMap::default(),
            own: BTreeMap::new(),
        }
    }

    pub fn is_listed(&self, clause: usize) -> bool {
        self.violated[clause] < MAX_LISTED
    }

    fn text(&self, clause: usize) -> &'a str {
        &self.binding.monitor.model().clauses[clause].text
    }

    /// A capture as a message calls it: without its folder, unless that tells it from another.
    fn name(&self, port: u32) -> &'a str {
        let short = |port: &'a Port| port.name.rsplit(std::path::is_separator).next().unwrap_or(&port.name);
        let own = &self.ports[port as usize];
        let is_clear = self.ports.iter().filter(|&other| short(other) == short(own)).count() == 1;
        if is_clear { short(own) } else { &own.name }
    }

    fn fields(&self, values: &Values) -> String {
        let shown = self.binding.fields.iter().zip(values).map(|(&(_, field), &value)| {
            let field = Layouts::builtin().field(field);
            format!("{}={}", field.name, field.show(&field.kind.value(value.into())))
        });
        shown.collect::<Vec<_>>().join(" ")
    }

    /// Counts a finding, and gives its position if it is listed.
    fn add(
        &mut self,
        clause: usize,
        (time, port, frame): (u64, u32, u64),
        message: impl FnOnce(&Self) -> String,
    ) -> Option<usize> {
        let listed = self.is_listed(clause);
        self.violated[clause] += 1;
        listed.then(|| {
            let cited = &self.binding.monitor.model().clauses[clause];
            let (level, reference, file) =
                (cited.level, cited.reference.clone(), Some(self.ports[port as usize].name.clone()));
            self.list
                .push((time, Finding { level, reference, message: message(self), file, frame: Some(frame) }));
            self.list.len() - 1
        })
    }

    /// A frame broke a clause as it went in, or as it came out after going in as `flight`.
    pub fn wrong(&mut self, clause: usize, event: &Event, flight: &Flight) {
        self.add(clause, (event.time, event.port, event.number), |this| {
            let (text, fields) = (this.text(clause), this.fields(&event.values));
            format!(
                "{text}. This one ({fields}) went in as frame {} of {}",
                flight.number,
                this.name(flight.port)
            )
        });
    }

    /// A frame's transit time is over, and it has not done what it must.
    pub fn overdue(&mut self, clause: usize, flight: &Flight, values: &Values) {
        let finding = self.add(clause, (flight.time, flight.port, flight.number), |this| {
            let mut text = this.text(clause).to_owned();
            if flight.maybe_reflected && flight.out == 0 {
                text.insert_str(text.find(':').unwrap_or(text.len()), " or reflected");
            }
            let ports = (0..this.ports.len() as u32).filter(|&port| flight.came_out(port));
            let fate = match ports.map(|port| this.name(port)).collect::<Vec<_>>() {
                names if names.is_empty() => "came out nowhere".to_owned(),
                names if names.len() > 8 || this.ports.len() > 64 => {
                    "came out of other ports only".to_owned()
                }
                names => format!("came out only in {}", names.join(", ")),
            };
            format!("{text}. This one ({}) {fate}", this.fields(values))
        });
        let stray =
            finding.map(|finding| Stray { finding, time: flight.time, entered: true, explained: false });
        self.strays.extend(stray.map(|stray| (flight.content.hash, stray)));
    }

    /// A frame came out that never went in, though `original` did and is much like it.
    pub fn unknown(&mut self, clause: usize, event: &Event, original: Option<&Flight>) {
        let finding = self.add(clause, (event.time, event.port, event.number), |this| {
            let fields = this.fields(&event.values);
            match original {
                None => format!("{}. No host sent this one ({fields})", this.text(clause)),
                Some(flight) => format!(
                    "corrupted: this frame ({fields}) was never put in, and differs in a few bytes from frame {} of {}",
                    flight.number,
                    this.name(flight.port)
                ),
            }
        });
        let stray =
            finding.map(|finding| Stray { finding, time: event.time, entered: false, explained: false });
        self.strays.extend(stray.map(|stray| (event.content.hash, stray)));
    }

    /// Whether an earlier finding is about this same frame, which came out late, early or several times.
    #[inline]
    pub fn covers(&mut self, event: &Event) -> bool {
        if !self.strays.contains_key(&event.content.hash) {
            return false;
        }
        let name = self.name(event.port);
        let Some(stray) = self.strays.get_mut(&event.content.hash) else { return false };
        let (gap, number) = (Duration::from_nanos(event.time - stray.time), event.number);
        let near = event.time - stray.time <= self.binding.transit;
        let more = match (stray.entered, event.enters) {
            (true, false) => format!(". It came out {gap:.3?} later, as frame {number} of {name}"),
            (false, true) if near && !stray.explained => {
                format!(
                    ". It went in {gap:.3?} later, as frame {number} of {name}: if the clocks differ, give --offset"
                )
            }
            (false, false) => return near,
            _ => return false,
        };
        if !std::mem::replace(&mut stray.explained, true) {
            self.list[stray.finding].1.message += &more;
        }
        true
    }

    pub fn own(&mut self, protocol: u16, clause: usize, event: &Event) {
        self.own.entry((protocol, event.port)).or_insert((clause, event.number, 0)).2 += 1;
    }

    /// The findings in the order of time, and each clause with how often it was evaluated.
    pub fn finish(mut self, counts: &[i32]) -> (Vec<Finding>, Vec<Coverage>) {
        let clauses = &self.binding.monitor.model().clauses;
        self.list.sort_by_key(|(time, _)| *time);
        let mut list: Vec<Finding> = self.list.drain(..).map(|(_, finding)| finding).collect();
        for (clause, &count) in clauses.iter().zip(&self.violated).filter(|(_, count)| **count > MAX_LISTED) {
            let message = format!("{} more frames break the clause \"{}\"", count - MAX_LISTED, clause.text);
            list.push(Finding { reference: clause.reference.clone(), ..note(message, None) });
        }
        list.extend(self.own.iter().map(|(&(protocol, port), &(clause, first, count))| Finding {
            level: Level::Note,
            reference: clauses[clause].reference.clone(),
            message: format!(
                "{} from no host, taken to be the device's own ({count} in this capture)",
                self.binding.own[usize::from(protocol)].name
            ),
            file: Some(self.ports[port as usize].name.clone()),
            frame: Some(first),
        }));
        let coverage =
            clauses.iter().zip(counts).zip(&self.violated).map(|((clause, &count), &violated)| Coverage {
                level: clause.level,
                reference: clause.reference.clone(),
                text: clause.text.clone(),
                exercised: (count as u64).max(violated),
                violated,
            });
        (list, coverage.collect())
    }
}
