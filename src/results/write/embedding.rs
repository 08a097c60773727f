//! Where rows lie, and where their vectors point, in the Cartesian space of a VTK file.

use std::ops::Range;

use super::{Layout, Rows};
use crate::diagnostic::Result;
use crate::geometry::Kind;
use crate::results::usage;

#[derive(Clone)]
pub struct Embedding {
    /// At most three columns, in a right-handed order: x, y, z; r, azimuth, z; or r, colatitude, azimuth.
    pub slots: Vec<usize>,
    system: System,
    /// The columns of the space coordinates.
    space: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum System {
    Cartesian,
    Cylindrical,
    Spherical,
}

impl Embedding {
    pub fn new(layout: &Layout) -> Result<Self> {
        let axes = &layout.axes;
        let start = usize::from(axes[0].kind == Kind::Time);
        let space = start..start + axes.iter().filter(|axis| axis.kind == Kind::Space).count();
        let (system, mut slots) = match layout.angles {
            None => (System::Cartesian, Vec::new()),
            Some(angles) => match angles.colatitude {
                None => (System::Cylindrical, vec![angles.radius, angles.azimuth]),
                Some(angle) => (
                    System::Spherical,
                    vec![angles.radius, angle, angles.azimuth],
                ),
            },
        };
        // A slice of 3-D space lies where it was cut.
        let is_placed = |&axis: &usize| space.len() <= 3 || axes[axis].varies();
        let further = (0..axes.len()).filter(|axis| !space.contains(axis) && axes[*axis].varies());
        for axis in space.clone().filter(is_placed).chain(further) {
            if !slots.contains(&axis) {
                slots.push(axis);
            }
        }
        if slots.len() > 3 && layout.rows != Rows::Listed {
            let name = &layout.names[slots[3]];
            let message = format!("a VTK file has three axes, and `{name}` would be a fourth");
            let series = match axes[slots[3]].kind {
                Kind::Time => ", or write a `.pvd` time series",
                _ => "",
            };
            return Err(usage(
                message,
                format!("hold it with `--fix {name}=...`{series}"),
            ));
        }
        slots.truncate(3);
        Ok(Self {
            slots,
            system,
            space,
        })
    }

    /// The Cartesian point of the values in the slots.
    pub fn point(&self, [r, a, b]: [f64; 3]) -> [f64; 3] {
        match self.system {
            System::Cartesian => [r, a, b],
            System::Cylindrical => [r * a.cos(), r * a.sin(), b],
            System::Spherical => [r * a.sin() * b.cos(), r * a.sin() * b.sin(), r * a.cos()],
        }
    }

    /// The Cartesian components of a vector at that point.
    pub fn vector(&self, [_, a, b]: [f64; 3], [u, v, w]: [f64; 3]) -> [f64; 3] {
        let turn = |angle: f64, along: f64, across: f64| {
            let (sin, cos) = angle.sin_cos();
            (along * cos - across * sin, along * sin + across * cos)
        };
        match self.system {
            System::Cartesian => [u, v, w],
            System::Cylindrical => {
                let (x, y) = turn(a, u, v);
                [x, y, w]
            }
            System::Spherical => {
                let (z, outward) = turn(a, u, v);
                let (x, y) = turn(b, outward, w);
                [x, y, z]
            }
        }
    }

    /// The quantities that are vectors in this space, with their columns in the order of the slots.
    pub fn vectors(&self, layout: &Layout) -> Vec<(String, Vec<usize>)> {
        let column = |name: &str| {
            let quantities = &layout.names[layout.axes.len()..];
            Some(layout.axes.len() + quantities.iter().position(|known| known == name)?)
        };
        let vector = |name: &String| {
            // `w[1]`, or a part of a complex one: `real(w[1])`.
            let is_part = name.starts_with("real(") || name.starts_with("imag(");
            let end = if is_part && name.ends_with(')') {
                ")"
            } else {
                ""
            };
            let stem = name.strip_suffix(end)?.strip_suffix("[1]")?;
            let index = stem
                .strip_suffix(']')
                .and_then(|rest| rest.rsplit_once('['));
            if index.is_some_and(|(_, index)| index.parse::<usize>().is_ok()) {
                return None;
            }
            let component = |index: usize| column(&format!("{stem}[{index}]{end}"));
            let mut columns: Vec<usize> = (1..=4).map_while(component).collect();
            if self.system != System::Cartesian && columns.len() == self.space.len() {
                let slots = self.slots.iter().take(columns.len());
                columns = slots.map(|slot| columns[slot - self.space.start]).collect();
            } else if self.system != System::Cartesian {
                return None;
            }
            let whole = format!("{stem}{end}");
            let fits = (self.space.len().max(2)..=3).contains(&columns.len());
            (fits && !layout.names.contains(&whole)).then_some((whole, columns))
        };
        layout.names.iter().filter_map(vector).collect()
    }
}
