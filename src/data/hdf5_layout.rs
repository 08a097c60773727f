//! Version 5 of HDF5's data layout, which `hdf5-pure` does not know.
//!
//! It differs from version 4 only in the width of a chunk's size in an index, and each index states that width itself.
//! So it is enough to lower the version in each object header, and to sum the header again. The exception is the index
//! of an array with two unlimited axes, whose width `hdf5-pure` computes and checks.

use std::ops::Range;

use hdf5_pure_format::__private::jenkins_lookup3;

const LAYOUT: u8 = 0x08;
const CONTINUATION: u8 = 0x10;

/// `file` starts at its superblock.
pub fn lower_versions(file: &mut [u8]) {
    // Signatures in other data could otherwise make the work quadratic.
    let mut budget = 4 * file.len();
    for start in 0..file.len() {
        if file[start..].starts_with(b"OHDR\x02") {
            lower(file, start, &mut budget);
        }
    }
}

fn number(file: &[u8], at: usize, width: usize) -> Option<usize> {
    let bytes = file.get(at..at.checked_add(width)?)?;
    Some(
        bytes
            .iter()
            .rev()
            .fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
    )
}

/// Gives up at anything that is no header.
fn lower(file: &mut [u8], start: usize, budget: &mut usize) -> Option<()> {
    let (offsets, lengths) = match *file.get(8)? {
        0 | 1 => (number(file, 13, 1)?, number(file, 14, 1)?),
        _ => (number(file, 9, 1)?, number(file, 10, 1)?),
    };
    let flags = *file.get(start + 5)?;
    let has = |bit: u8, bytes: usize| if flags >> bit & 1 == 1 { bytes } else { 0 };
    let (at, width) = (start + 6 + has(5, 16) + has(4, 4), 1 << (flags & 3));
    // Each chunk's start, and its messages, which its checksum follows.
    let mut chunks: Vec<(usize, Range<usize>)> = vec![(
        start,
        at + width..(at + width).checked_add(number(file, at, width)?)?,
    )];
    while let Some((start, messages)) = chunks.pop() {
        let whole = file.get(start..messages.end)?;
        *budget = budget.checked_sub(whole.len() + 1)?;
        (number(file, messages.end, 4)? == jenkins_lookup3(whole) as usize).then_some(())?;
        let (mut at, prefix) = (messages.start, 4 + has(2, 2));
        while at + prefix < messages.end {
            let data = at + prefix;
            match file[at] {
                LAYOUT if file[data] == 5 => file[data] = 4,
                CONTINUATION => {
                    let next = number(file, data, offsets)?;
                    chunks.push((
                        next,
                        next.checked_add(4)?
                            ..next
                                .checked_add(number(file, data + offsets, lengths)?)?
                                .checked_sub(4)?,
                    ));
                }
                _ => {}
            }
            at = data + number(file, at + 1, 2)?;
        }
        let sum = jenkins_lookup3(&file[start..messages.end]);
        file[messages.end..][..4].copy_from_slice(&sum.to_le_bytes());
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    /// The checksum is right, so that the messages are read.
    #[test]
    fn a_header_of_any_bytes_only_has_fives_lowered() {
        let mut random = Random::new(0);
        for _ in 0..20_000 {
            let mut byte = || [0, 0, 0, 1, 5, 8, 16, 24, 255][(9.0 * random.uniform()) as usize];
            let mut file = Vec::from_iter((0..16).map(|_| byte()).chain(*b"OHDR\x02\x00\x28"));
            file.extend((0..40).map(|_| byte()));
            file.extend(jenkins_lookup3(&file[16..]).to_le_bytes());
            let before = file.clone();
            lower_versions(&mut file);
            assert!(
                before
                    .iter()
                    .zip(&file)
                    .take(63)
                    .all(|(&old, &new)| old == new || (old, new) == (5, 4))
            );
        }
    }
}
