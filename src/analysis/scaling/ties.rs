//! Fields whose values an `interface` couples, so that one's magnitude gives the other's.

use super::probe::{SampledResidual, of_kind};
use crate::analysis::symbol::CANCELLED;
use crate::problem::{Problem, TermKind};

/// At an interface, `field` is about `ratio` times `other`. Each tie is listed both ways.
pub struct Tie {
    field: usize,
    other: usize,
    ratio: f64,
}

/// From the residuals that read the values of just two fields, in a fixed positive ratio, as
/// `T1 = T2`, `c1 = K*c2` and `-k*dn(T1) = h*(T1 - T2)` do.
pub fn find(problem: &Problem, probes: &[SampledResidual]) -> Vec<Tie> {
    let (mut ties, ones) = (Vec::new(), vec![1.0; problem.fields.len()]);
    for probe in of_kind(probes, TermKind::Interface) {
        let (_, slopes) = probe.at_rest(&ones);
        let values = probe
            .phi
            .iter()
            .zip(&slopes)
            .filter(|(read, _)| read.1.order() == 0);
        let [(&(field, _), own), (&(other, _), others)] = values.collect::<Vec<_>>()[..] else {
            continue;
        };
        let mut ratios = own.iter().zip(others).map(|(own, other)| -other / own);
        if let Some(ratio) = ratios
            .next()
            .filter(|ratio| ratio.is_normal() && *ratio > 0.0)
            && ratios.all(|next| (next - ratio).abs() < CANCELLED * ratio)
        {
            let both = [(field, other, ratio), (other, field, ratio.recip())];
            ties.extend(both.map(|(field, other, ratio)| Tie {
                field,
                other,
                ratio,
            }));
        }
    }
    ties
}

/// Repeats the ties often enough for a value to propagate along any chain of them.
fn passes(ties: &[Tie]) -> impl Iterator<Item = &Tie> {
    std::iter::repeat_n(ties, ties.len() / 2).flatten()
}

/// Gives each field the range of the data of those that it is tied to.
pub fn share_ranges(ties: &[Tie], ranges: &mut [Option<(f64, f64)>]) {
    for &Tie {
        field,
        other,
        ratio,
    } in passes(ties)
    {
        if let Some((lo, hi)) = ranges[other].map(|(lo, hi)| (ratio * lo, ratio * hi)) {
            let own = ranges[field].unwrap_or((lo, hi));
            ranges[field] = Some((own.0.min(lo), own.1.max(hi)));
        }
    }
}

/// Raises each field's scale to that of the fields that it is tied to.
pub fn share_scales(ties: &[Tie], problem: &Problem, scales: &mut [f64]) {
    for tie in passes(ties).filter(|tie| problem.fields[tie.field].scale.is_none()) {
        scales[tie.field] = scales[tie.field].max(tie.ratio * scales[tie.other]);
    }
}
