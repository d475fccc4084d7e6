//! Packs a discrete state into words.

use wireproof_lang::model::Range;

use crate::tree::Address;

/// A key with more words is stored sparsely.
const DENSE_WORDS: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Field {
    word: u32,
    shift: u32,
    /// Before the shift. A value that is left out has none.
    mask: u64,
    min: i32,
    /// The initial value's bits, which are stored as zeros.
    initial: u32,
}

impl Field {
    #[inline]
    fn read(&self, packed: &[u32]) -> i32 {
        let bits = (u64::from(packed[self.word as usize]) >> self.shift & self.mask) as u32;
        self.min.wrapping_add((bits ^ self.initial) as i32)
    }
}

/// A bit for each byte of `word` that is not zero, in the order of memory.
#[inline]
fn occupied(word: u32) -> u64 {
    let word = word.to_le();
    let tops = (((word & 0x7f7f_7f7f) + 0x7f7f_7f7f) | word) & 0x8080_8080;
    ((tops >> 7).wrapping_mul(0x1020_4080) >> 28).into()
}

/// Gives each value of the state just the bits that its range needs, so that the initial state is all zeros.
///
/// A *packed* state has a fixed size, and can be changed field by field. Its *key* is what a table holds:
/// the same words or, for a large state, a bitmap of its non-zero bytes followed by those bytes.
#[derive(Clone, Debug)]
pub struct Packer {
    fields: Vec<Field>,
    words: usize,
}

impl Packer {
    /// Takes the range and the initial value of each position. One whose range is a single value is left out.
    pub fn new(positions: impl IntoIterator<Item = (Range, i32)>) -> Packer {
        let (mut word, mut shift) = (0, 0);
        let fields = positions.into_iter().map(|(range, initial)| {
            let bits = range.count().next_power_of_two().trailing_zeros();
            if shift + bits > u32::BITS {
                (word, shift) = (word + 1, 0);
            }
            shift += bits;
            let mask = (1u64 << bits) - 1;
            Field {
                word,
                shift: shift - bits,
                mask,
                min: range.min,
                initial: initial.wrapping_sub(range.min) as u32 & mask as u32,
            }
        });
        Packer { fields: fields.collect(), words: word as usize + 1 }
    }

    #[inline]
    pub fn set(&self, packed: &mut [u32], position: Address, value: i32) {
        let field = self.fields[position as usize];
        let bits = u64::from(value.wrapping_sub(field.min) as u32 ^ field.initial) & field.mask;
        let word = &mut packed[field.word as usize];
        *word = *word & !((field.mask << field.shift) as u32) | (bits << field.shift) as u32;
    }

    #[inline]
    pub fn pack(&self, state: &[i32], packed: &mut Vec<u32>) {
        packed.clear();
        packed.resize(self.words, 0);
        let (mut word, mut bits) = (0, 0);
        for (field, value) in self.fields.iter().zip(state) {
            if field.word != word {
                packed[word as usize] = bits as u32;
                (word, bits) = (field.word, 0);
            }
            bits |=
                (u64::from(value.wrapping_sub(field.min) as u32 ^ field.initial) & field.mask) << field.shift;
        }
        packed[word as usize] = bits as u32;
    }

    pub fn get(&self, packed: &[u32], position: Address) -> i32 {
        self.fields[position as usize].read(packed)
    }

    #[inline]
    pub fn unpack(&self, packed: &[u32], state: &mut [i32]) {
        self.fields.iter().zip(state).for_each(|(field, value)| *value = field.read(packed));
    }

    fn bitmap_bytes(&self) -> usize {
        self.words.div_ceil(2)
    }

    /// Appends the key of `packed`.
    #[inline]
    pub fn write_key(&self, packed: &[u32], key: &mut Vec<u32>) {
        if self.words <= DENSE_WORDS {
            return packed.iter().for_each(|&word| key.push(word));
        }
        let start = key.len();
        key.resize(start + self.words + self.bitmap_bytes().div_ceil(4), 0);
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut key[start..]);
        let mut end = self.bitmap_bytes();
        for (group, words) in packed.chunks(16).enumerate() {
            let source: &[u8] = bytemuck::cast_slice(words);
            let mut present =
                (0..).zip(words).fold(0u64, |all, (index, &word)| all | occupied(word) << (4 * index));
            for (byte, bits) in
                bytes[8 * group..].iter_mut().zip(present.to_le_bytes()).take(words.len().div_ceil(2))
            {
                *byte = bits;
            }
            while present != 0 {
                bytes[end] = source[present.trailing_zeros() as usize];
                end += 1;
                present &= present - 1;
            }
        }
        key.truncate(start + end.div_ceil(4));
    }

    /// The number of words in the key with which `words` starts.
    #[inline]
    pub fn key_length(&self, words: &[u32]) -> usize {
        if self.words <= DENSE_WORDS {
            return self.words;
        }
        let bitmap = &bytemuck::cast_slice::<u32, u8>(words)[..self.bitmap_bytes()];
        (bitmap.len() + bitmap.iter().map(|byte| byte.count_ones() as usize).sum::<usize>()).div_ceil(4)
    }

    /// Replaces `packed` by the state of the key with which `words` starts.
    #[inline]
    pub fn read_key(&self, words: &[u32], packed: &mut Vec<u32>) {
        packed.clear();
        if self.words <= DENSE_WORDS {
            return packed.extend(&words[..self.words]);
        }
        packed.resize(self.words, 0);
        let (bitmap, bytes) = bytemuck::cast_slice::<u32, u8>(words).split_at(self.bitmap_bytes());
        let mut bytes = bytes.iter();
        for (index, mut present) in bitmap.iter().copied().enumerate() {
            while present != 0 {
                let position = index * 8 + present.trailing_zeros() as usize;
                bytemuck::cast_slice_mut(packed)[position] =
                    *bytes.next().expect("the bitmap counts the bytes");
                present &= present - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_give_back_their_states() {
        let mut rng = fastrand::Rng::with_seed(1);
        for size in 0..60 {
            let mut range = || match rng.u8(..8) {
                0 => Range::ANY,
                _ => Range { min: rng.i32(-3..1), max: rng.i32(0..40) },
            };
            let ranges: Vec<Range> = (0..size).map(|_| range()).collect();
            let initial: Vec<i32> = ranges.iter().map(|range| rng.i32(range.values())).collect();
            let packer = Packer::new(ranges.iter().copied().zip(initial.iter().copied()));
            let (mut state, mut changed, mut packed, mut key) = (initial.clone(), vec![], vec![], vec![]);
            packer.pack(&initial, &mut changed);
            for position in (0..size).step_by(rng.usize(1..5)) {
                state[position] = rng.i32(ranges[position].values());
                packer.set(&mut changed, position as Address, state[position]);
            }
            packer.pack(&state, &mut packed);
            assert_eq!(packed, changed);
            packer.write_key(&packed, &mut key);
            assert_eq!(packer.key_length(&key), key.len());
            packer.read_key(&key, &mut packed);
            let mut read = vec![0; size];
            packer.unpack(&packed, &mut read);
            assert_eq!(read, state);
        }
    }
}
