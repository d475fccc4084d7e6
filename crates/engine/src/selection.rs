//! Finds the processes whose current location is of some kind, without looking at the locations themselves.

/// Most locations have no invariant, test no clock and stop no time. This skips them at the cost of one shift each.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Each process that has any such location, with a bit for each. The last bit stands for all the rest too.
    processes: Vec<(u32, u32)>,
}

const LAST_BIT: u32 = u32::BITS - 1;

impl Selection {
    /// Takes, for each process, whether each of its locations is of the kind.
    pub fn new(processes: impl Iterator<Item = impl Iterator<Item = bool>>) -> Selection {
        let bit = |(location, chosen): (u32, bool)| u32::from(chosen) << location.min(LAST_BIT);
        let masks = processes.map(|locations| (0..).zip(locations).map(bit).fold(0, |all, bit| all | bit));
        Selection { processes: (0..).zip(masks).filter(|&(_, mask)| mask != 0).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.processes.is_empty()
    }

    /// Every process that is in such a location, and perhaps some that have very many locations.
    #[inline]
    pub fn among<'s>(&'s self, state: &'s [i32]) -> impl Iterator<Item = u32> {
        let mut cursor = self.cursor();
        std::iter::from_fn(move || cursor.next(state))
    }

    /// The same, for a caller that needs the state's memory in between.
    #[inline]
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor(self.processes.iter())
    }
}

pub struct Cursor<'s>(std::slice::Iter<'s, (u32, u32)>);

impl Cursor<'_> {
    #[inline]
    pub fn next(&mut self, state: &[i32]) -> Option<u32> {
        let chosen =
            |&&(process, mask): &&(u32, u32)| mask >> (state[process as usize] as u32).min(LAST_BIT) & 1 != 0;
        self.0.find(chosen).map(|&(process, _)| process)
    }
}
