//! Fields and equations that are coupled.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::analysis::orders::{Place, Read, Row, sorted};
use crate::geometry::Kind;
use crate::problem::{Problem, TermKind};

/// The fields of those `reads` that pass a test, ascending.
pub fn fields_where<'a>(
    reads: impl IntoIterator<Item = &'a Read>,
    test: impl Fn(&Read) -> bool,
) -> Vec<usize> {
    sorted(reads.into_iter().filter(|it| test(it)).map(|it| it.field))
}

/// The fields that a row differentiates at its own point, ascending.
pub fn differentiated(row: &Row) -> Vec<usize> {
    fields_where(row.local(), |read| read.derivative.order() > 0)
}

/// Sets of fields that grow by joining.
pub struct Groups(Vec<usize>);

impl Groups {
    pub fn new(fields: usize) -> Self {
        Self((0..fields).collect())
    }

    /// Joins the fields of each `equation` and `interface`.
    pub fn coupled(problem: &Problem, rows: &[Row]) -> Self {
        let mut groups = Self::new(problem.fields.len());
        for row in rows {
            if matches!(row.kind, TermKind::Equation | TermKind::Interface) {
                groups.join(row.fields());
            }
        }
        groups
    }

    /// The lowest field of a field's set.
    pub fn of(&mut self, mut field: usize) -> usize {
        while self.0[field] != field {
            self.0[field] = self.0[self.0[field]];
            field = self.0[field];
        }
        field
    }

    pub fn join(&mut self, fields: impl IntoIterator<Item = usize>) {
        let roots = sorted(fields.into_iter().map(|field| self.of(field)));
        for &root in &roots {
            self.0[root] = roots[0];
        }
    }
}

/// Equations that are coupled.
pub struct Block<'a> {
    /// Less those that only define a field which no other reads.
    pub rows: Vec<&'a Row>,
    /// The fields of `rows`, ascending.
    pub fields: Vec<usize>,
    /// With the fields that are only defined.
    pub all: Vec<usize>,
}

impl<'a> Block<'a> {
    pub fn split(problem: &Problem, equations: &[&'a Row]) -> Vec<Self> {
        let mut groups = Groups::new(problem.fields.len());
        equations.iter().for_each(|row| groups.join(row.fields()));
        let mut blocks: BTreeMap<usize, Vec<&Row>> = BTreeMap::new();
        for &row in equations {
            let group = groups.of(row.reads[0].field);
            blocks.entry(group).or_default().push(row);
        }
        let blocks = blocks.into_values().map(|rows| Self::new(problem, rows));
        blocks.filter(|block| !block.rows.is_empty()).collect()
    }

    fn new(problem: &Problem, mut rows: Vec<&'a Row>) -> Self {
        const LONGEST_CHAIN: usize = 4;
        let fields = |rows: &[&Row]| sorted(rows.iter().flat_map(|row| row.fields()));
        let all = fields(&rows);
        for _ in 0..LONGEST_CHAIN {
            let mut readers: FxHashMap<usize, usize> = FxHashMap::default();
            for read in rows.iter().flat_map(|row| &row.reads) {
                *readers.entry(read.field).or_default() += 1;
            }
            let is_defined = |read: &Read| {
                readers[&read.field] == 1
                    && read.derivative.order() == 0
                    && is_whole(problem, read.field)
            };
            let before = rows.len();
            rows.retain(|row| !row.local().any(is_defined));
            if rows.len() == before {
                break;
            }
        }
        Self {
            fields: fields(&rows),
            rows,
            all,
        }
    }

    /// What its rows read at their own point.
    pub fn local(&self) -> impl Iterator<Item = &Read> {
        self.rows.iter().flat_map(|row| row.local())
    }

    pub fn holds(&self, field: usize) -> bool {
        self.all.binary_search(&field).is_ok()
    }

    /// Whether it is a system of differential equations in time and space, with one for each field.
    pub fn is_square(&self, problem: &Problem) -> bool {
        let is_plain = |read: &Read| match read.place {
            Place::Here => read.time + read.space == read.derivative.order(),
            _ => read.derivative.order() == 0,
        };
        self.rows.len() == self.fields.len()
            && self.fields.iter().all(|&field| is_whole(problem, field))
            && self.rows.iter().all(|row| row.reads.iter().all(is_plain))
    }
}

/// Whether a field depends on time and on all of space.
fn is_whole(problem: &Problem, field: usize) -> bool {
    (problem.coordinates.iter().enumerate()).all(|(axis, coordinate)| {
        coordinate.kind == Kind::Parameter || !problem.graph.lacks(field, axis)
    })
}
