//! A set of small numbers that finds its next member in constant time.

/// A set of numbers below 64.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bits(u64);

impl Bits {
    pub(super) fn contains(self, value: u32) -> bool {
        self.0 >> value & 1 == 1
    }

    pub(super) fn contains_all(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members from `start` on, in rising order.
    pub(super) fn starting_at(self, start: u32) -> impl Iterator<Item = u32> {
        let mut rest = self.0 >> start << start;
        std::iter::from_fn(move || {
            let lowest = (rest != 0).then_some(rest.trailing_zeros())?;
            rest &= rest - 1;
            Some(lowest)
        })
    }
}

impl FromIterator<u32> for Bits {
    fn from_iter<I: IntoIterator<Item = u32>>(values: I) -> Self {
        Self(values.into_iter().fold(0, |bits, value| bits | 1 << value))
    }
}
