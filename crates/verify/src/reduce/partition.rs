//! Disjoint sets of small numbers.

pub(super) struct Partition(Vec<usize>);

impl Partition {
    pub fn new(size: usize) -> Partition {
        Partition((0..size).collect())
    }

    /// The least member of the set.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub fn join(&mut self, a: usize, b: usize) -> usize {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
        a.min(b)
    }
}
