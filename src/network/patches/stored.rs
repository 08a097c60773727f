//! Patches as a model file holds them: a short outline, and two tables of numbers.

use serde::{Deserialize, Serialize};

use super::{Branch, MOST_DEGREE, Patches, Polynomial};
use crate::geometry::implicit::AXES;
use crate::symbolic::{Formula, Interval};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// Each coordinate's two ends, and whether it is periodic.
    axes: Vec<(f64, f64, bool)>,
    fields: usize,
    stepped: Option<usize>,
    switches: Vec<Formula>,
}

/// The first number of a row of the tree. A plane has its axis there.
const SWITCH: f64 = -1.0;
const PATCH: f64 = -2.0;
const EMPTY: f64 = -3.0;

pub type Rows = Vec<Vec<f64>>;

impl Patches {
    /// The outline; a row of four numbers for each branch; and for each polynomial, each axis's
    /// two ends and degree. The degrees of a field that misses a patch are −1.
    pub fn stored(&self) -> (Outline, Rows, Rows) {
        let axis = |axis: usize| {
            (
                self.extent[axis].lo,
                self.extent[axis].hi,
                self.periodic[axis],
            )
        };
        let outline = Outline {
            axes: (0..self.dimension).map(axis).collect(),
            fields: self.fields,
            stepped: self.stepped,
            switches: self.switches.clone(),
        };
        let branch = |branch: &Branch| match *branch {
            Branch::Plane {
                axis,
                at,
                children: [a, b],
            } => vec![axis as f64, at, a as f64, b as f64],
            Branch::Switch {
                index,
                children: [a, b],
            } => vec![SWITCH, index as f64, a as f64, b as f64],
            Branch::Patch(patch) => vec![PATCH, patch as f64, 0.0, 0.0],
            Branch::Empty => vec![EMPTY, 0.0, 0.0, 0.0],
        };
        let polynomial = |own: &Option<Polynomial>| {
            let axis = |k: usize| {
                own.as_ref().map_or([0.0, 1.0, -1.0], |it| {
                    [it.bounds[k].lo, it.bounds[k].hi, it.degrees[k].into()]
                })
            };
            (0..self.dimension).flat_map(axis).collect()
        };
        (
            outline,
            self.tree.iter().map(branch).collect(),
            self.polynomials.iter().map(polynomial).collect(),
        )
    }

    /// `None` if the parts contradict each other, or need more than `most` weights.
    pub fn restored(
        outline: Outline,
        tree: &Rows,
        polynomials: &Rows,
        most: usize,
    ) -> Option<Self> {
        let Outline {
            axes,
            fields,
            stepped,
            switches,
        } = outline;
        let (dimension, count) = (axes.len(), polynomials.len().checked_div(fields)?);
        let is_sound = (1..=AXES).contains(&dimension)
            && count * fields == polynomials.len()
            && stepped.is_none_or(|axis| axis < dimension)
            && !tree.is_empty();
        (is_sound && switches.iter().all(|it| it.is_sound(dimension))).then_some(())?;
        let below = |value: f64, end: usize| {
            (value >= 0.0 && value.fract() == 0.0 && value < end as f64).then_some(value as usize)
        };
        let branch = |(place, row): (usize, &Vec<f64>)| {
            let [kind, value, a, b] = row[..] else {
                return None;
            };
            let child = |value| below(value, tree.len()).filter(|&child| child > place);
            let children = || Some([child(a)?, child(b)?]);
            Some(match kind {
                SWITCH => Branch::Switch {
                    index: below(value, switches.len())?,
                    children: children()?,
                },
                PATCH => Branch::Patch(below(value, count)?),
                EMPTY => Branch::Empty,
                _ => Branch::Plane {
                    axis: below(kind, dimension)?,
                    at: value,
                    children: children()?,
                },
            })
        };
        let tree = tree.iter().enumerate().map(branch).collect::<Option<_>>()?;
        let mut size = 0;
        let polynomial = |row: &Vec<f64>| {
            (row.len() == 3 * dimension && size <= most).then_some(())?;
            if row[2] < 0.0 {
                return Some(None);
            }
            let (mut bounds, mut degrees) = ([Interval::UNIT; AXES], [0; AXES]);
            for (axis, own) in row.chunks(3).enumerate() {
                bounds[axis] = Interval::new(own[0], own[1]);
                degrees[axis] = below(own[2], usize::from(MOST_DEGREE) + 1)? as u8;
            }
            let polynomial = match stepped {
                Some(axis) => Polynomial::stepped(bounds, (degrees, axis), size),
                None => Polynomial::new(bounds, degrees, size),
            };
            size = polynomial.range().end;
            Some(Some(polynomial))
        };
        let polynomials = polynomials.iter().map(polynomial).collect::<Option<_>>()?;
        let extent = std::array::from_fn(|k| {
            axes.get(k)
                .map_or(Interval::UNIT, |it| Interval::new(it.0, it.1))
        });
        let periodic = std::array::from_fn(|k| axes.get(k).is_some_and(|it| it.2));
        (size <= most).then_some(Self {
            dimension,
            extent,
            periodic,
            tree,
            switches,
            fields,
            stepped,
            polynomials,
            size,
        })
    }
}
