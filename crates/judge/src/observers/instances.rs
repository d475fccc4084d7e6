//! The observers' instances, and the numbers that stand for field values.

use foldhash::HashMap;
use wireproof_base::{Diagnostic, Diagnostics};
use wireproof_engine::Fault;
use wireproof_engine::store::{Table, hash};
use wireproof_refine::monitor::Watch;

use super::binding::{Binding, MAX_FIELDS};
use super::findings::Values;
use super::flights::Serial;
use super::traffic::Stop;

/// Where the blocks of one slice of the observers are kept.
enum Home {
    /// Its key is the frame, so its block lies at this offset among the frame's words, and goes with it.
    Frame(usize),
    /// From a key to an offset in `Instances::words`.
    Keyed(Table),
}

pub(super) struct Instances<'a> {
    binding: &'a Binding,
    pub watch: Watch<'a>,
    homes: Vec<Home>,
    /// The words that each frame has.
    pub frame_words: usize,
    words: Vec<i32>,
    /// The slices that the last action loaded, with the offset of each block that is not the frame's.
    loaded: Vec<(usize, Option<usize>)>,
    arguments: Vec<i32>,
    key: Vec<u32>,
    numbers: HashMap<u64, i32>,
    values: HashMap<i32, u64>,
    next_number: i64,
}

impl<'a> Instances<'a> {
    pub fn new(binding: &'a Binding) -> Result<Instances<'a>, Diagnostics> {
        let (monitor, mut frame_words, mut homes) = (&binding.monitor, 0, Vec::new());
        for (index, slice) in monitor.slices().iter().enumerate() {
            let keys = monitor
                .actions()
                .iter()
                .enumerate()
                .flat_map(|(action, one)| one.keys.iter().map(move |key| (action, key)));
            let keys: Vec<_> = keys.filter(|(_, key)| key.0 == index).collect();
            let is_frame = |&(action, key): &(usize, &(usize, Vec<usize>))| {
                [binding.enter, binding.leave].contains(&Some(action))
                    && key.1.iter().copied().eq(0..binding.width)
            };
            if !keys.is_empty() && keys.iter().all(is_frame) {
                homes.push(Home::Frame(frame_words));
                frame_words += slice.size();
            } else if let Some(span) = slice.finally_span() {
                let error = Diagnostic::error(span, "a capture has no end at which this could be judged")
                    .help("only an observer `per` frame can have a `finally`, which is due after the transit time");
                return Err(Diagnostics { sources: monitor.model().sources.clone(), list: vec![error] });
            } else {
                homes.push(Home::Keyed(Table::default()));
            }
        }
        Ok(Instances {
            binding,
            watch: Watch::new(monitor),
            homes,
            frame_words,
            words: Vec::new(),
            loaded: Vec::new(),
            arguments: vec![0; binding.width + 1],
            key: Vec::new(),
            numbers: binding.fixed.iter().copied().collect(),
            values: binding.fixed.iter().map(|&(value, number)| (number, value)).collect(),
            next_number: binding.numbers.min.into(),
        })
    }

    pub fn bytes(&self) -> usize {
        let tables =
            self.homes.iter().map(|home| if let Home::Keyed(table) = home { table.bytes() } else { 0 });
        size_of_val(&self.words[..]) + tables.sum::<usize>()
    }

    #[inline]
    pub fn number(&mut self, value: u64) -> Result<i32, Stop> {
        if let Some(&number) = self.numbers.get(&value) {
            return Ok(number);
        }
        let mut free = (self.next_number..=self.binding.numbers.max.into()).map(|number| number as i32);
        let number = free.find(|number| !self.values.contains_key(number)).ok_or(Stop::Values)?;
        self.next_number = i64::from(number) + 1;
        self.numbers.insert(value, number);
        self.values.insert(number, value);
        Ok(number)
    }

    #[inline]
    pub fn numbers(&mut self, values: &Values) -> Result<[i32; MAX_FIELDS], Stop> {
        let mut numbers = [0; MAX_FIELDS];
        for index in 0..self.binding.fields.len() {
            numbers[index] = self.number(values[index])?;
        }
        Ok(numbers)
    }

    pub fn values(&self, numbers: &[i32; MAX_FIELDS]) -> Values {
        numbers.map(|number| self.values.get(&number).copied().unwrap_or(0))
    }

    /// Sets the arguments of the next action. Ports count from 0 here, and from 1 in the model.
    #[inline]
    pub fn address(&mut self, numbers: &[i32; MAX_FIELDS], serial: Serial, port: u32) {
        self.binding.fields.iter().zip(numbers).for_each(|(field, &number)| self.arguments[field.0] = number);
        self.arguments[self.binding.serial] = serial as i32;
        self.arguments[self.binding.width] = port as i32 + 1;
    }

    /// Fills the words of the frame that was last addressed.
    #[inline]
    pub fn start(&self, frame: &mut [i32]) {
        for (home, slice) in self.homes.iter().zip(self.binding.monitor.slices()) {
            if let Home::Frame(offset) = *home {
                slice.start(
                    self.arguments[..self.binding.width].iter().copied(),
                    &mut frame[offset..][..slice.size()],
                );
            }
        }
    }

    pub fn attach(&mut self, host: u64, port: u32) -> Result<(), Stop> {
        let arguments = vec![self.number(host)?, port as i32 + 1];
        let kept = std::mem::replace(&mut self.arguments, arguments);
        self.observe(self.binding.attach, &[])?;
        self.keep(&mut []);
        self.arguments = kept;
        Ok(())
    }

    /// Shows an action to the observers, and gives the gravest clause that it breaks. Then either
    /// [`Instances::keep`] or [`Watch::undo`] must follow.
    #[inline]
    pub fn observe(&mut self, action: Option<usize>, frame: &[i32]) -> Result<Option<usize>, Stop> {
        self.loaded.clear();
        self.watch.settle();
        let Some(action) = action else { return Ok(None) };
        for (index, positions) in &self.binding.monitor.actions()[action].keys {
            let table = match &mut self.homes[*index] {
                Home::Frame(offset) => {
                    self.watch.load(*index, &frame[*offset..]);
                    self.loaded.push((*index, None));
                    continue;
                }
                Home::Keyed(table) => table,
            };
            self.key.clear();
            self.key.extend(positions.iter().map(|&position| self.arguments[position] as u32));
            let (entry, new) = table.insert(hash(&self.key), &self.key, |_| positions.len());
            if new {
                let (slice, offset) = (&self.binding.monitor.slices()[*index], self.words.len());
                if table.is_full() || offset > i32::MAX as usize {
                    return Err(Stop::Limit("the observers have more instances than fit in 8 GB".to_owned()));
                }
                self.words.resize(offset + slice.size(), 0);
                slice.start(self.key.iter().map(|&word| word as i32), &mut self.words[offset..]);
                table.set_payload(entry, [offset as u32, 0]);
            }
            let offset = table.payload(entry)[0] as usize;
            self.watch.load(*index, &self.words[offset..]);
            self.loaded.push((*index, Some(offset)));
        }
        self.watch.observe(action, &self.arguments).map_err(|fault| self.stop(&fault))
    }

    #[inline]
    pub fn keep(&mut self, frame: &mut [i32]) {
        for &(index, offset) in &self.loaded {
            match (&self.homes[index], offset) {
                (Home::Frame(offset), _) => self.watch.save(index, &mut frame[*offset..]),
                (_, offset) => self.watch.save(index, &mut self.words[offset.unwrap_or(0)..]),
            }
        }
    }

    /// The gravest clause that a frame breaks at the end of its transit time.
    #[inline]
    pub fn finish(&mut self, frame: &[i32]) -> Result<Option<usize>, Stop> {
        let (monitor, mut gravest) = (&self.binding.monitor, None);
        for (index, home) in self.homes.iter().enumerate() {
            if let Home::Frame(offset) = home
                && monitor.slices()[index].finally_span().is_some()
            {
                self.watch.load(index, &frame[*offset..]);
                let broken = self.watch.finish(index).map_err(|fault| self.stop(&fault))?;
                gravest = broken
                    .into_iter()
                    .chain(gravest)
                    .max_by_key(|&clause| monitor.model().clauses[clause].level);
            }
        }
        Ok(gravest)
    }

    #[cold]
    fn stop(&self, fault: &Fault) -> Stop {
        let sources = self.binding.monitor.model().sources.clone();
        if fault.is_capacity() {
            return Stop::Limit(format!("{fault}, at {}", sources.place(fault.span)));
        }
        Stop::Broken(Diagnostics { sources, list: vec![fault.diagnostic()] })
    }
}
