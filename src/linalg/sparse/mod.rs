//! Multifrontal QR for block-sparse least squares. It never forms `JᵀJ`, which would square the
//! condition number.

mod pattern;
mod staircase;
#[cfg(test)]
mod tests;

use faer::{Mat, MatRef};

use std::sync::Arc;

use super::lanes::{add_scaled, inner, vectorised};
use pattern::{Front, Kind};
pub use pattern::{Group, Pattern, RowBlock};
use staircase::Reflections;

/// Under this many operations, a subtree is not worth another thread.
const PARALLEL_FLOPS: f64 = 2e6;

/// What one group adds to the matrix.
pub struct Entries {
    /// For each of its [`Pattern::parts`], the block's rows in its own columns and then the shared ones.
    pub parts: Vec<Mat<f64>>,
    /// A row for each of those columns, with only this entry: Tikhonov's regularisation.
    pub damping: Vec<f64>,
}

pub struct SparseQr {
    pattern: Arc<Pattern>,
    root: Factored,
}

struct Factored {
    /// Where each row that it was given stands.
    places: Vec<usize>,
    reflections: Reflections,
    /// `Rᵀ` in the rows of its own columns.
    lower: Mat<f64>,
    /// Of a leaf: [`Entries::damping`].
    damping: Vec<f64>,
    children: Vec<Factored>,
}

type Source<'a> = &'a (dyn Fn(usize) -> Entries + Sync);
type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// `work` for each child of a front, on threads if that pays.
fn each<T: Send>(front: &Front, work: impl Fn(usize, &Front, &[usize]) -> T + Sync) -> Vec<T> {
    let Kind::Join(children) = &front.kind else {
        return Vec::new();
    };
    let one = |index: usize| work(index, &children[index].0, &children[index].1);
    match front.flops > PARALLEL_FLOPS {
        true => <[T; 2]>::from(rayon::join(|| one(0), || one(1))).into(),
        false => vec![one(0), one(1)],
    }
}

/// Where rows that begin at these columns stand in a staircase, and the beginnings in that order.
fn staircase(begins: Vec<usize>) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<usize> = (0..begins.len()).collect();
    order.sort_by_key(|&row| begins[row]);
    let mut places = vec![0; order.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(place, &row)| places[row] = place);
    (places, order.iter().map(|&row| begins[row]).collect())
}

/// The `x` that minimises `‖matrix · x − right‖² + ‖ridge · x‖²`, where row k of the matrix begins at column k or later.
pub fn ridge(matrix: MatRef<f64>, right: &[f64], ridge: f64) -> Vec<f64> {
    let (rows, size) = matrix.shape();
    let (places, begins) = staircase((0..rows).chain(0..size).collect());
    let mut both = Mat::zeros(rows + size, size + 1);
    for k in 0..size {
        (0..rows.min(k + 1)).for_each(|row| both[(places[row], k)] = matrix[(row, k)]);
        both[(places[rows + k], k)] = ridge;
    }
    (0..rows).for_each(|row| both[(places[row], size)] = right[row]);
    Reflections::factor(both.as_mut(), &begins, &|| false);
    let mut x = both.col_as_slice(size)[..size].to_vec();
    for k in (0..size).rev() {
        x[k] /= both[(k, k)];
        let value = x[k];
        add_scaled(&mut x[..k], -value, both.col_as_slice(k));
    }
    x
}

/// A front's share of a vector, and its children's.
struct Shares(Vec<f64>, Vec<Shares>);

impl SparseQr {
    /// `None` if `stop` said so.
    pub fn new(pattern: &Arc<Pattern>, entries: Source, stop: Stop) -> Option<Self> {
        let (root, _) = Self::factor(pattern, &pattern.root, entries, stop)?;
        Some(Self {
            pattern: pattern.clone(),
            root,
        })
    }

    /// A front's factors, and the triangle that it passes on.
    fn factor(
        pattern: &Pattern,
        front: &Front,
        entries: Source,
        stop: Stop,
    ) -> Option<(Factored, Mat<f64>)> {
        if stop() {
            return None;
        }
        let below = each(front, |_, child, _| {
            Self::factor(pattern, child, entries, stop)
        });
        let (children, triangles): (Vec<_>, Vec<_>) = below.into_iter().collect::<Option<_>>()?;
        let mut damping = Vec::new();
        let (mut matrix, places, begins) = match &front.kind {
            Kind::Leaf { group, links } => {
                let entries = entries(*group);
                damping.clone_from(&entries.damping);
                Self::leaf(pattern, front, *group, links, entries)
            }
            Kind::Join(fronts) => {
                let begins = fronts
                    .iter()
                    .flat_map(|(child, columns)| &columns[..child.passed]);
                let (places, begins) = staircase(begins.copied().collect());
                let (mut matrix, mut rows) = (
                    Mat::zeros(places.len().max(front.own), front.columns),
                    &places[..],
                );
                for ((child, columns), triangle) in fronts.iter().zip(triangles) {
                    for (k, &column) in columns.iter().enumerate() {
                        let (from, to) =
                            (triangle.col_as_slice(k), matrix.col_as_slice_mut(column));
                        (from.iter().zip(rows).take(k + 1))
                            .for_each(|(&entry, &row)| to[row] = entry);
                    }
                    rows = &rows[child.passed..];
                }
                (matrix, places, begins)
            }
        };
        let reflections = Reflections::factor(matrix.as_mut(), &begins, stop)?;
        let lower = matrix.get(..front.own, ..).transpose().to_owned();
        let triangle = matrix
            .get(front.own..front.own + front.passed, front.own..)
            .to_owned();
        Some((
            Factored {
                places,
                reflections,
                lower,
                damping,
                children,
            },
            triangle,
        ))
    }

    fn leaf(
        pattern: &Pattern,
        front: &Front,
        group: usize,
        links: &[[Option<usize>; 2]],
        entries: Entries,
    ) -> (Mat<f64>, Vec<usize>, Vec<usize>) {
        let (own, shared) = (pattern.groups[group].columns.len(), pattern.shared.len());
        let column = |k: usize| {
            if k < own {
                k
            } else {
                front.columns - shared + (k - own)
            }
        };
        let damped = own + if group == 0 { shared } else { 0 };
        let mut begins = Vec::new();
        for part in &entries.parts {
            let is_used = |&k: &usize| part.col_as_slice(k).iter().any(|&entry| entry != 0.0);
            begins.extend(vec![(0..own).find(is_used).unwrap_or(own); part.nrows()]);
        }
        let first_damping = begins.len();
        begins.extend((0..damped).map(column));
        let (places, begins) = staircase(begins);
        let (mut matrix, mut rows) = (Mat::zeros(places.len(), front.columns), &places[..]);
        for ((part, links), &(block, _)) in
            entries.parts.iter().zip(links).zip(&pattern.parts[group])
        {
            let stretch = (pattern.blocks[block].groups.len() as f64).sqrt();
            // The rows of one part begin together, and so stay together.
            let (start, count) = (rows.first().copied().unwrap_or(0), part.nrows());
            for k in 0..part.ncols() {
                add_scaled(
                    &mut matrix.col_as_slice_mut(column(k))[start..],
                    stretch,
                    part.col_as_slice(k),
                );
            }
            for (first, sign) in links
                .iter()
                .zip([-1.0, 1.0])
                .filter_map(|(first, sign)| Some(((*first)?, sign)))
            {
                (0..count).for_each(|row| matrix[(start + row, first + row)] = sign * stretch);
            }
            rows = &rows[count..];
        }
        for k in 0..damped {
            matrix[(places[first_damping + k], column(k))] = entries.damping[k];
        }
        (matrix, places, begins)
    }

    /// The rows of the whole that a group's rows come from, and their factors.
    fn rows_of(&self, group: usize) -> impl Iterator<Item = (usize, f64)> {
        self.pattern.parts[group].iter().flat_map(|&(block, _)| {
            let block = &self.pattern.blocks[block];
            let factor = (block.groups.len() as f64).sqrt().recip();
            block.rows.clone().map(move |row| (row, factor))
        })
    }

    /// The `x` that minimises `‖Jx − right‖`.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        self.solve_near(right, &[])
    }

    /// The same, where the damping draws the groups' columns towards `near`, and not towards 0.
    pub fn solve_near(&self, right: &[f64], near: &[f64]) -> Vec<f64> {
        let (front, mut solution) = (&self.pattern.root, vec![0.0; self.pattern.shared.end]);
        let rotated = self.rotate(front, &self.root, (right, near));
        let solved = Self::substitute(front, &self.root, &rotated, Vec::new());
        solution[self.pattern.shared.clone()]
            .copy_from_slice(&solved.0[front.columns - self.pattern.shared.len()..]);
        Self::at_leaves(front, &solved, &mut |group, values| {
            let columns = self.pattern.groups[group].columns.clone();
            solution[columns.clone()].copy_from_slice(&values[..columns.len()]);
        });
        solution
    }

    /// The slope of `functional · solve(right)` in `right`.
    pub fn sensitivities(&self, functional: &[f64]) -> Vec<f64> {
        let (front, mut slopes) = (&self.pattern.root, vec![0.0; self.pattern.rows()]);
        let pulled = self.pull(front, &self.root, functional, true);
        let spread = Self::spread(front, &self.root, &pulled, &[]);
        Self::at_leaves(front, &spread, &mut |group, values| {
            (self.rows_of(group).zip(values))
                .for_each(|((row, factor), value)| slopes[row] += factor * value);
        });
        slopes
    }

    fn at_leaves(front: &Front, shares: &Shares, visit: &mut dyn FnMut(usize, &[f64])) {
        match &front.kind {
            Kind::Leaf { group, .. } => visit(*group, &shares.0),
            Kind::Join(children) => (children.iter().zip(&shares.1))
                .for_each(|(child, own)| Self::at_leaves(&child.0, own, visit)),
        }
    }

    /// `Qᵀ · right`, by rows.
    fn rotate(
        &self,
        front: &Front,
        factored: &Factored,
        (right, near): (&[f64], &[f64]),
    ) -> Shares {
        let below = each(front, |index, child, _| {
            self.rotate(child, &factored.children[index], (right, near))
        });
        let mut vector = vec![0.0; factored.places.len().max(front.own)];
        let given: Vec<f64> = match &front.kind {
            Kind::Leaf { group, .. } => {
                let near = near
                    .get(self.pattern.groups[*group].columns.clone())
                    .unwrap_or_default();
                let damped = near
                    .iter()
                    .zip(&factored.damping)
                    .map(|(near, damping)| near * damping);
                self.rows_of(*group)
                    .map(|(row, factor)| factor * right[row])
                    .chain(damped)
                    .collect()
            }
            Kind::Join(children) => (children.iter().zip(&below))
                .flat_map(|((child, _), own)| &own.0[child.own..child.own + child.passed])
                .copied()
                .collect(),
        };
        (factored.places.iter().zip(given)).for_each(|(&place, value)| vector[place] = value);
        factored.reflections.apply(&mut vector, true);
        Shares(vector, below)
    }

    /// `R⁻¹ · rotated`, by columns, given those that the front passes on.
    fn substitute(
        front: &Front,
        factored: &Factored,
        rotated: &Shares,
        passed: Vec<f64>,
    ) -> Shares {
        let mut x = [vec![0.0; front.own], passed].concat();
        vectorised(
            #[inline(always)]
            || {
                for k in (0..front.own).rev() {
                    let row = &factored.lower.col_as_slice(k)[k..];
                    let rest = rotated.0[k] - inner(&row[1..], &x[k + 1..]);
                    x[k] = if row[0] == 0.0 { 0.0 } else { rest / row[0] };
                }
            },
        );
        let below = each(front, |index, child, columns| {
            let passed = columns.iter().map(|&column| x[column]).collect();
            Self::substitute(child, &factored.children[index], &rotated.1[index], passed)
        });
        Shares(x, below)
    }

    /// `R⁻ᵀ · functional` in the front's own columns, and what is left for the others.
    fn pull(
        &self,
        front: &Front,
        factored: &Factored,
        functional: &[f64],
        is_root: bool,
    ) -> Shares {
        let below = each(front, |index, child, _| {
            self.pull(child, &factored.children[index], functional, false)
        });
        let mut y = vec![0.0; front.columns];
        match &front.kind {
            Kind::Leaf { group, .. } => add_scaled(
                &mut y,
                1.0,
                &functional[self.pattern.groups[*group].columns.clone()],
            ),
            Kind::Join(children) => {
                for ((child, columns), own) in children.iter().zip(&below) {
                    (columns.iter().zip(&own.0[child.own..]))
                        .for_each(|(&column, value)| y[column] += value);
                }
            }
        }
        if is_root {
            let shared = &functional[self.pattern.shared.clone()];
            add_scaled(&mut y[front.columns - shared.len()..], 1.0, shared);
        }
        vectorised(
            #[inline(always)]
            || {
                for k in 0..front.own {
                    let row = &factored.lower.col_as_slice(k)[k..];
                    let value = if row[0] == 0.0 { 0.0 } else { y[k] / row[0] };
                    y[k] = value;
                    add_scaled(&mut y[k + 1..], -value, &row[1..]);
                }
            },
        );
        Shares(y, below)
    }

    /// `Q · pulled` in the rows that the front was given, from those that it passes on.
    fn spread(front: &Front, factored: &Factored, pulled: &Shares, passed: &[f64]) -> Shares {
        let mut vector = [&pulled.0[..front.own], passed].concat();
        vector.resize(factored.places.len().max(front.own), 0.0);
        factored.reflections.apply(&mut vector, false);
        let given: Vec<f64> = factored.places.iter().map(|&place| vector[place]).collect();
        let below = each(front, |index, child, _| {
            let own = if index == 0 {
                &given[..child.passed]
            } else {
                &given[given.len() - child.passed..]
            };
            Self::spread(child, &factored.children[index], &pulled.1[index], own)
        });
        Shares(given, below)
    }
}
