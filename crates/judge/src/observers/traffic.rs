//! One reading of the captures: each frame that comes out is paired with one that went in.

use std::time::{Duration, Instant};

use foldhash::HashSet;
use wireproof_base::{Diagnostics, Finding, Level};

use super::binding::{Binding, MAX_FRAMES};
use super::findings::Findings;
use super::flights::{Flights, Serial};
use super::instances::Instances;
use super::stream::{Event, Extent, Stream, note};
use super::{Coverage, Port, Settings, refusal};

/// Once so many frames have been faulty, only so many twins are tried for each, which bounds the work.
const PATIENCE: (u64, usize) = (1000, 16);

pub(super) enum Stop {
    Broken(Diagnostics),
    Limit(String),
    /// The model's type has no number left for a field value.
    Values,
}

impl From<Stop> for Diagnostics {
    fn from(stop: Stop) -> Diagnostics {
        match stop {
            Stop::Broken(error) => error,
            Stop::Limit(reason) => refusal(reason),
            Stop::Values => refusal("the model's addresses are too few for the hosts of the table"),
        }
    }
}

/// The times at which frames are judged. Outside them, the rest of a frame's way may not have been captured.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    entering: (u64, u64),
    leaving: (u64, u64),
}

impl Window {
    fn between(start: Option<u64>, end: Option<u64>, transit: u64) -> Window {
        Window {
            entering: (start.unwrap_or(0), end.map_or(u64::MAX, |end| end.saturating_sub(transit))),
            leaving: (start.map_or(0, |start| start + transit), end.unwrap_or(u64::MAX)),
        }
    }

    pub fn of(extent: &Extent, transit: u64, from_boot: bool) -> Window {
        let end = (!from_boot).then_some(extent.end).into_iter().chain(extent.cut_off).min();
        Window::between((!from_boot).then_some(extent.start), end, transit)
    }
}

fn within((from, to): (u64, u64), time: u64) -> bool {
    from <= time && time <= to
}

pub(super) struct Traffic<'a> {
    binding: &'a Binding,
    ports: &'a [Port],
    settings: &'a Settings,
    /// Until the captures have been read once, they are taken to start with their first frame.
    window: Option<Window>,
    instances: Instances<'a>,
    flights: Flights,
    findings: Findings<'a>,
    /// The sources of the frames that went in, where no table lists them.
    senders: HashSet<u64>,
    faulty: u64,
    /// The frames that came out within the window, and the faults of those outside it.
    judged: u64,
    excused: u64,
    /// The frames that went in outside it.
    unjudged: u64,
}

impl<'a> Traffic<'a> {
    pub fn new(
        binding: &'a Binding,
        ports: &'a [Port],
        settings: &'a Settings,
        window: Option<Window>,
    ) -> Result<Traffic<'a>, Diagnostics> {
        let instances = Instances::new(binding)?;
        Ok(Traffic {
            flights: Flights::new(instances.frame_words),
            findings: Findings::new(binding, ports),
            senders: HashSet::default(),
            binding,
            ports,
            settings,
            window,
            instances,
            faulty: 0,
            judged: 0,
            excused: 0,
            unjudged: 0,
        })
    }

    pub fn follow(&mut self, stream: &mut Stream) -> Result<(), Stop> {
        for (index, port) in self.ports.iter().enumerate() {
            port.hosts.iter().try_for_each(|host| self.instances.attach(host.bits(), index as u32))?;
        }
        for count in 0..MAX_FRAMES {
            let Some(event) = stream.next().map_err(Stop::Broken)? else { return Ok(()) };
            let (transit, from_boot) = (self.binding.transit, self.settings.from_boot);
            let window = *self
                .window
                .get_or_insert_with(|| Window::between((!from_boot).then_some(event.time), None, transit));
            self.expire(event.time.saturating_sub(transit), &window)?;
            if event.enters {
                self.enter(&event)?
            } else {
                self.leave(&event, &window)?
            }
            if count % 4096 == 0 {
                self.check_limits()?;
            }
        }
        Err(Stop::Limit(format!("the captures hold over {MAX_FRAMES} frames")))
    }

    fn check_limits(&self) -> Result<(), Stop> {
        // A table that grows doubles.
        let bytes = 2 * (self.flights.bytes() + self.instances.bytes()) as u64;
        match (self.settings.deadline, self.settings.max_memory) {
            (Some(deadline), _) if Instant::now() >= deadline => {
                Err(Stop::Limit("the time limit was reached".to_owned()))
            }
            (_, Some(limit)) if bytes > limit => Err(Stop::Limit("the memory limit was reached".to_owned())),
            _ => Ok(()),
        }
    }

    /// Whether this reading would have gone otherwise with the window that the captures record.
    pub fn depends_on(&self, recorded: &Window, latest: u64) -> bool {
        self.window.is_some_and(|assumed| {
            let (start, taken) = (recorded.leaving.0, assumed.leaving.0);
            start > taken || (start < taken && self.excused > 0) || recorded.leaving.1 < latest
        })
    }

    /// Ends the transit of the frames that are still on their way.
    pub fn finish(&mut self, window: &Window) -> Result<(), Diagnostics> {
        Ok(self.expire(u64::MAX, window)?)
    }

    #[inline]
    fn expire(&mut self, before: u64, window: &Window) -> Result<(), Stop> {
        while let Some(serial) = self.flights.pop_before(before) {
            let (flight, words) = self.flights.get(serial);
            if !within(window.entering, flight.time) {
                self.unjudged += 1;
            } else if let Some(clause) = self.instances.finish(words)?
                && !flight.reported
            {
                self.findings.overdue(clause, flight, &self.instances.values(&flight.values));
            }
        }
        Ok(())
    }

    #[inline]
    fn enter(&mut self, event: &Event) -> Result<(), Stop> {
        let numbers = self.instances.numbers(&event.values)?;
        if !event.inferred {
            self.senders.insert(event.source);
        }
        let serial = self.flights.push(event, numbers);
        self.flights.get(serial).0.reported = self.findings.covers(event);
        self.instances.address(&numbers, serial, event.port);
        self.instances.start(self.flights.get(serial).1);
        let broken = self.instances.observe(self.binding.enter, self.flights.get(serial).1)?;
        self.instances.keep(self.flights.get(serial).1);
        broken.into_iter().for_each(|clause| self.report(clause, event, serial));
        Ok(())
    }

    /// Only a fault that fails the device uses up a frame's one finding.
    fn report(&mut self, clause: usize, event: &Event, serial: Serial) {
        let flight = self.flights.get(serial).0;
        if !flight.reported {
            flight.reported = self.binding.monitor.model().clauses[clause].level == Level::Must;
            self.findings.wrong(clause, event, flight);
        }
    }

    #[inline]
    fn show(&mut self, event: &Event, serial: Serial) -> Result<Option<usize>, Stop> {
        let (flight, words) = self.flights.get(serial);
        self.instances.address(&flight.values, serial, event.port);
        self.instances.observe(self.binding.leave, words)
    }

    /// Among frames with the same bytes, it is the earliest that breaks no clause, if one does not.
    #[inline]
    fn leave(&mut self, event: &Event, window: &Window) -> Result<(), Stop> {
        let judged = within(window.leaving, event.time);
        self.judged += u64::from(judged);
        let Some((first, last)) = self.flights.twins(event) else { return self.leave_unknown(event, judged) };
        let (mut serial, mut broken) = (first, self.show(event, first)?);
        if broken.is_some() && first != last {
            self.instances.watch.undo();
            serial = self.best_twin(event, first)?;
            broken = self.show(event, serial)?;
        }
        let (flight, words) = self.flights.get(serial);
        self.instances.keep(words);
        flight.out |= 1 << (event.port % 64);
        if first != last {
            self.flights.pass(event, serial);
        }
        self.faulty += u64::from(broken.is_some());
        match broken {
            Some(clause) if judged => self.report(clause, event, serial),
            broken => self.excused += u64::from(broken.is_some()),
        }
        Ok(())
    }

    /// The twin to blame is the first that has not come out here yet, or else the last.
    fn best_twin(&mut self, event: &Event, first: Serial) -> Result<Serial, Stop> {
        let (mut serial, mut blamed) = (first, first);
        for _ in 0..if self.faulty < PATIENCE.0 { usize::MAX } else { PATIENCE.1 } {
            let next @ 1.. = self.flights.flight(serial).twin else { break };
            serial = next;
            let broken = self.show(event, serial)?;
            self.instances.watch.undo();
            if broken.is_none() {
                return Ok(serial);
            }
            if self.flights.flight(blamed).came_out(event.port) {
                blamed = serial;
            }
        }
        Ok(blamed)
    }

    /// The observers are shown a frame that they have not seen before, and then forget it.
    fn leave_unknown(&mut self, event: &Event, judged: bool) -> Result<(), Stop> {
        let (numbers, mut words) =
            (self.instances.numbers(&event.values)?, vec![0; self.instances.frame_words]);
        self.instances.address(&numbers, self.flights.next(), event.port);
        self.instances.start(&mut words);
        let broken = self.instances.observe(self.binding.leave, &words)?;
        self.instances.watch.undo();
        match (broken, event.own.filter(|_| !self.senders.contains(&event.source))) {
            (None, _) => {}
            (Some(clause), Some(protocol)) => self.findings.own(protocol, clause, event),
            (Some(_), None) if !judged => self.excused += 1,
            (Some(_), None) if self.findings.covers(event) => {}
            (Some(clause), None) => {
                let original =
                    self.findings.is_listed(clause).then(|| self.flights.resembling(event)).flatten();
                let mut original = original.map(|serial| self.flights.get(serial).0);
                if !original.as_mut().is_some_and(|flight| std::mem::replace(&mut flight.reported, true)) {
                    self.findings.unknown(clause, event, original.as_deref());
                }
            }
        }
        Ok(())
    }

    /// Why the captures show nothing, if that is so.
    pub fn nothing_judged(&self) -> Option<String> {
        let (counts, mut due) =
            (self.instances.watch.counts(), self.binding.monitor.final_clauses().peekable());
        let any = match due.peek() {
            Some(_) => due.any(|clause| counts[clause] > 0),
            None => self.judged > 0 && counts.iter().any(|&count| count > 0),
        };
        let transit = Duration::from_nanos(self.binding.transit);
        (!any).then(|| match self.unjudged {
            0 => "nothing is left to judge: no frame went in that the model requires to come out".to_owned(),
            _ => format!(
                "nothing is left to judge: a frame may take {transit:?}, and the captures end too soon to tell; \
                 capture for longer, or give --from-boot if they hold all the traffic"
            ),
        })
    }

    pub fn results(self) -> (Vec<Finding>, Vec<Coverage>) {
        let (mut findings, coverage) = self.findings.finish(self.instances.watch.counts());
        if self.excused > 0 {
            let message = format!(
                "{} frames that came out would break a clause, but may have gone in while the captures were not \
                 running; --from-boot judges them",
                self.excused
            );
            findings.push(note(message, None));
        }
        (findings, coverage)
    }
}
