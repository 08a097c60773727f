//! Small dense quadratic programs, as least distance problems (Lawson and Hanson, chapter 23).

use faer::linalg::solvers::SolveLstsq;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, MatMut, Par, Side};

use super::lanes::{add_scaled, inner};

/// A slope below this is none, for columns of length 1.
const FLAT: f64 = 1e-13;

/// `slopes · step + value ≤ 0`
#[derive(Clone)]
pub struct Inequality {
    pub slopes: Vec<f64>,
    pub value: f64,
}

/// The shares, none negative, with which the columns come nearest to the target.
fn nonnegative(columns: &[Vec<f64>], target: &[f64]) -> Vec<f64> {
    let (mut shares, mut used, mut barred) =
        (vec![0.0; columns.len()], Vec::<usize>::new(), Vec::new());
    for _ in 0..3 * columns.len().min(10 * target.len()) {
        let mut rest = target.to_vec();
        used.iter()
            .for_each(|&k| add_scaled(&mut rest, -shares[k], &columns[k]));
        let open = (0..columns.len()).filter(|k| !used.contains(k) && !barred.contains(k));
        let best = open
            .map(|k| (inner(&columns[k], &rest), k))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, next)) = best.filter(|it| it.0 > FLAT && used.len() < target.len()) else {
            break;
        };
        used.push(next);
        while !used.is_empty() {
            let matrix = Mat::from_fn(target.len(), used.len(), |row, k| columns[used[k]][row]);
            let solved = matrix
                .qr()
                .solve_lstsq(Mat::from_fn(target.len(), 1, |row, _| target[row]));
            let reach = |(k, &own): (usize, &usize)| {
                if solved[(k, 0)] > 0.0 {
                    1.0
                } else {
                    shares[own] / (shares[own] - solved[(k, 0)])
                }
            };
            let step = used
                .iter()
                .enumerate()
                .map(reach)
                .fold(1.0, |least, it| if it >= 0.0 { it.min(least) } else { 0.0 });
            for (k, &own) in used.iter().enumerate().filter(|_| step > 0.0) {
                shares[own] += step * (solved[(k, 0)] - shares[own]);
            }
            if step == 1.0 {
                break;
            }
            let least = used
                .iter()
                .map(|&own| shares[own])
                .fold(f64::INFINITY, f64::min);
            used.retain(|&own| {
                shares[own] > least || {
                    shares[own] = 0.0;
                    false
                }
            });
        }
        // One that rounding throws out at once would come back for ever.
        if used.contains(&next) {
            barred.clear()
        } else {
            barred.push(next)
        }
    }
    shares
}

/// The step that makes `gradient · step + ½ stepᵀ · curvature · step` least under the inequalities, and
/// their multipliers. There is none if they contradict each other, or the curvature is not positive.
pub fn least(
    curvature: &Mat<f64>,
    gradient: &[f64],
    inequalities: &[Inequality],
) -> Option<(Vec<f64>, Vec<f64>)> {
    let (size, factors) = (gradient.len(), curvature.llt(Side::Lower).ok()?);
    let whitened = |slopes: &[f64]| {
        let mut own = slopes.to_vec();
        solve_lower_triangular_in_place(
            factors.L(),
            MatMut::from_column_major_slice_mut(&mut own, size, 1),
            Par::Seq,
        );
        own
    };
    let (free, mut columns, mut lengths) = (whitened(gradient), Vec::new(), Vec::new());
    for Inequality { slopes, value } in inequalities {
        let mut column = whitened(slopes);
        lengths.push(inner(&column, &column).sqrt().max(f64::MIN_POSITIVE));
        column.push(inner(&column, &free) - value);
        columns.push(Vec::from_iter(
            column
                .into_iter()
                .map(|it| -it / lengths[lengths.len() - 1]),
        ));
    }
    // In units of the worst miss, the distance is near 1.
    let unit = columns
        .iter()
        .map(|column| column[size])
        .fold(f64::MIN_POSITIVE, f64::max);
    for (column, length) in columns.iter_mut().zip(&mut lengths) {
        column[size] = (column[size] / unit).max(-FLAT.recip());
        let own = inner(column, column).sqrt().max(f64::MIN_POSITIVE);
        column.iter_mut().for_each(|it| *it /= own);
        *length *= own;
    }
    let target = Vec::from_iter((0..=size).map(|row| f64::from(row == size)));
    let (shares, mut reached) = (nonnegative(&columns, &target), vec![0.0; size + 1]);
    shares
        .iter()
        .zip(&columns)
        .for_each(|(&share, column)| add_scaled(&mut reached, share, column));
    let factor = Some(1.0 - reached[size])
        .filter(|&left| left > FLAT)
        .map(|left| unit / left)?;
    let mut step = Vec::from_iter(
        reached
            .iter()
            .zip(&free)
            .map(|(own, free)| factor * own - free),
    );
    solve_upper_triangular_in_place(
        factors.L().transpose(),
        MatMut::from_column_major_slice_mut(&mut step, size, 1),
        Par::Seq,
    );
    Some((
        step,
        shares
            .iter()
            .zip(lengths)
            .map(|(share, length)| factor * share / length)
            .collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inequality(slopes: [f64; 2], value: f64) -> Inequality {
        Inequality {
            slopes: slopes.to_vec(),
            value,
        }
    }

    /// Example 16.4 of Nocedal and Wright: the nearest point of a polygon to (1, 2.5).
    #[test]
    fn finds_the_step_and_the_multipliers() {
        let sides = [
            inequality([-1.0, 2.0], -2.0),
            inequality([1.0, 2.0], -6.0),
            inequality([1.0, -2.0], -2.0),
            inequality([-1.0, 0.0], 0.0),
            inequality([0.0, -1.0], 0.0),
        ];
        let (step, multipliers) = least(
            &Mat::from_fn(2, 2, |a, b| 2.0 * f64::from(a == b)),
            &[-2.0, -5.0],
            &sides,
        )
        .unwrap();
        for (found, truth) in step
            .iter()
            .chain(&multipliers)
            .zip([1.4, 1.7, 0.8, 0.0, 0.0, 0.0, 0.0])
        {
            assert!((found - truth).abs() < 1e-12, "{step:?} {multipliers:?}");
        }
    }

    #[test]
    fn a_contradiction_has_no_step() {
        let sides = [inequality([1.0, 0.0], 1.0), inequality([-1.0, 0.0], 1.0)];
        assert!(least(&Mat::identity(2, 2), &[0.0, 1.0], &sides).is_none());
    }
}
