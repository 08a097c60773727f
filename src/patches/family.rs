//! A steady problem on a family of shapes, by collocation along its parameter.
//!
//! Members at Chebyshev's points are solved one by one on a common mesh, and a polynomial goes through
//! their weights. That costs far less than boxes with one more dimension.

use std::f64::consts::PI;
use std::time::Instant;

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use serde::{Deserialize, Serialize};

use super::mesh::Mesh;
use super::refine::Change;
use super::space::Space;
use super::steady::Steady;
use super::{End, Limits, Posed, Progress, Report, Setup, Solution, Workshop};
use crate::diagnostic::Result;
use crate::geometry::Kind;
use crate::geometry::implicit::AXES;
use crate::linalg::lanes::add_scaled;
use crate::network::patches::{Basis, MOST_DEGREE, Patches, Polynomial, with_degree};
use crate::plan::tuning::design::*;
use crate::symbolic::{Interval, Joined, Node};

#[derive(Clone, Serialize, Deserialize)]
pub struct Family {
    pub mesh: Mesh,
    /// From the lowest value of the parameter to the highest. Those that the next round adds are not yet solved.
    members: Vec<Member>,
    /// What the next round does to the mesh.
    changes: Vec<Change>,
    /// What a member's last solve took.
    seconds: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Member {
    steady: Steady,
    solution: Solution,
    report: Option<Report>,
    /// Whether its own solver would stop here.
    end: bool,
}

impl Setup {
    /// The parameter of a family of shapes, if each member is a steady problem of its own, with the same features.
    pub fn sweepable(&self) -> Option<usize> {
        let (problem, axis) = (&self.problem, self.dimension - 1);
        let is_parameter = |axis: usize| problem.coordinates[axis].kind == Kind::Parameter;
        let is_own = |e| {
            let is_here = |at: &Option<_>| {
                at.is_none_or(|at| *problem.graph.node(at) == Node::Coordinate(axis))
            };
            problem
                .graph
                .field_read(e)
                .is_none_or(|read| !read.1.axes().contains(&axis))
                && !matches!(problem.graph.joined(e), Some(Joined::Read(read)) if !is_here(&read.point[axis]))
        };
        let is_apart = problem.terms.iter().all(|term| {
            term.listed().is_none()
                && problem
                    .graph
                    .reachable_within(&term.residuals, |_| true)
                    .into_iter()
                    .all(is_own)
        });
        let is_smooth = self.features.planes.iter().all(|plane| plane.axis != axis)
            && self
                .features
                .levels
                .iter()
                .all(|level| !level.0.formula.reads(axis));
        let is_family = problem.has_chart()
            && (0..self.dimension)
                .filter(|&it| is_parameter(it))
                .eq([axis])
            && !self.is_listed(axis)
            && problem.trial.unknowns.is_empty();
        let is_whole = (0..self.fields()).all(|field| !problem.graph.lacks(field, axis));
        (is_family
            && is_apart
            && is_smooth
            && is_whole
            && self.dimension > 2
            && problem.coordinates[0].kind == Kind::Space)
            .then_some(axis)
    }
}

impl Posed {
    /// With an axis along which boxes are flat, each at its lower end.
    pub fn swept(&self, axis: usize) -> Self {
        let mut posed = self.clone();
        posed.problem.coordinates[axis].values = vec![f64::MIN];
        posed
    }
}

/// Chebyshev's point of this number, of those for a degree.
fn place(range: Interval, index: usize, degree: usize) -> f64 {
    range.at((1.0 - (PI * index as f64 / degree as f64).cos()) / 2.0)
}

impl Family {
    pub fn new(shop: &Workshop) -> Self {
        let steady = Steady::new(shop);
        let space = Space::new(&shop.setup, steady.mesh.clone());
        let member = Member {
            solution: Solution {
                weights: shop.start(&space, false),
                patches: space.patches,
            },
            steady,
            report: None,
            end: false,
        };
        Self {
            mesh: space.mesh,
            members: vec![member; FAMILY_DEGREE + 1],
            changes: Vec::new(),
            seconds: 0.0,
        }
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        let is_sound = |member: &Member| {
            member.solution.fits(setup)
                && member.steady.scales.len() == setup.fields()
                && member.report.iter().all(|it| it.is_sound(setup))
        };
        setup.admits(&self.mesh, &self.changes)
            && (2..=usize::from(MOST_DEGREE) + 1).contains(&self.members.len())
            && self.members.iter().all(is_sound)
    }

    pub fn round(
        &mut self,
        shop: &mut Workshop,
        report: &mut Report,
        limits: &Limits,
    ) -> Result<Progress> {
        let (setup, mut members, mesh) = (
            &*shop.setup.clone(),
            self.members.clone(),
            self.mesh.refined(&self.changes),
        );
        let (axis, degree, clock) = (setup.dimension - 1, members.len() - 1, Instant::now());
        let is_due = |member: &Member| member.report.is_none() || !self.changes.is_empty();
        let due = members.iter().filter(|it| is_due(it)).count() as f64;
        if limits.seconds_left().is_some_and(|left| {
            left < due
                * self.seconds
                * (mesh.size() as f64 / self.mesh.size() as f64).powf(COST_POWER)
        }) {
            return Ok((Some(End::Unaffordable), None));
        }
        for (index, member) in members.iter_mut().enumerate().filter(|it| is_due(it.1)) {
            member.steady.mesh = mesh.clone();
            let at = place(setup.extent[axis], index, degree);
            member.steady.mesh.extent[axis] = Interval::new(at, at + setup.extent[axis].length());
            let mut own = member.report.take().unwrap_or_default();
            (member.solution, member.end) = loop {
                member.steady.changes.clear();
                match member
                    .steady
                    .round(shop, &member.solution, &mut own, limits)?
                {
                    (end, Some(solution)) => break (solution, end.is_some()),
                    (Some(end), None) => return Ok((Some(end), None)),
                    (None, None) => {}
                }
            };
            member.report = Some(own);
        }
        let space = Space::new(setup, mesh);
        let (solution, tails) = interpolate(setup, &space, &members);
        let mut order = Vec::from_iter(
            members
                .iter()
                .filter_map(|it| Some((it.report.as_ref()?, it))),
        );
        order.sort_by(|a, b| {
            b.0.error()
                .unwrap_or(1.0)
                .total_cmp(&a.0.error().unwrap_or(1.0))
        });
        let (across, along, before) = (
            order[0].0.error().unwrap_or(1.0),
            tails.iter().copied().fold(0.0, f64::max),
            report.error().unwrap_or(1.0),
        );
        let errors = tails.iter().enumerate().map(|(field, tail)| {
            order
                .iter()
                .filter_map(|it| it.0.errors.get(field))
                .fold(0.0, |most, it| it.max(most))
                .hypot(*tail)
        });
        *report = Report {
            errors: errors.collect(),
            share_of_change: (across.hypot(along) / before).min(1.0),
            free: order
                .iter()
                .map(|it| it.0.free.clone())
                .find(|it| !it.is_empty())
                .unwrap_or_default(),
            ..order[0].0.clone()
        };
        let mut changes: Vec<Change> = Vec::new();
        let doubles = along > FAMILY_SHARE * across && 2 * degree <= MOST_DEGREE.into();
        for (_, member) in order.iter().filter(|it| {
            !doubles && !it.1.end && it.0.error().unwrap_or(1.0) > FAMILY_SHARE * across.max(along)
        }) {
            for change in &member.steady.changes {
                changes.extend(
                    changes
                        .iter()
                        .all(|it| it.node != change.node)
                        .then(|| change.clone()),
                );
            }
        }
        let end = if across.hypot(along) <= shop.tolerance {
            Some(End::Converged)
        } else {
            (!doubles && changes.is_empty()).then_some(End::Stalled)
        };
        if doubles {
            let between = |member: &Member| Member {
                steady: Steady::warm(shop, space.mesh.clone()),
                report: None,
                ..member.clone()
            };
            members = members
                .iter()
                .flat_map(|it| [it.clone(), between(it)])
                .take(2 * degree + 1)
                .collect();
        }
        *self = Self {
            mesh: space.mesh,
            members,
            changes,
            seconds: clock.elapsed().as_secs_f64() / due.max(1.0),
        };
        Ok((end, Some(solution)))
    }
}

/// The solution for all values of the parameter, and each field's relative error by its last two coefficients.
fn interpolate(setup: &Setup, space: &Space, members: &[Member]) -> (Solution, Vec<f64>) {
    let (axis, count) = (setup.dimension - 1, members.len());
    let legendre = Polynomial::new(
        [setup.extent[axis]; AXES],
        with_degree([0; AXES], 0, count as u8 - 1),
        0,
    );
    let (places, mut values) = (
        Vec::from_iter((0..count).map(|index| [place(setup.extent[axis], index, count - 1); AXES])),
        vec![0.0; count * count],
    );
    Basis::new(&legendre, &places, [0; AXES]).add_columns(
        [0; AXES],
        &vec![1.0; count],
        &mut values,
    );
    let inverse = Mat::from_fn(count, count, |row, column| values[column * count + row])
        .qr()
        .solve_lstsq(Mat::<f64>::identity(count, count));
    let moment = |degree: usize| {
        let mut sum = vec![0.0; space.patches.size];
        members.iter().enumerate().for_each(|(index, member)| {
            add_scaled(&mut sum, inverse[(degree, index)], &member.solution.weights)
        });
        sum
    };
    let (moments, mut patches, mut weights) = (
        Vec::from_iter((0..count).map(moment)),
        Patches::clone(&space.patches),
        Vec::new(),
    );
    for own in patches.polynomials.iter_mut().flatten() {
        let (first, mut bounds) = (weights.len(), own.bounds);
        moments
            .iter()
            .for_each(|moment| weights.extend(&moment[own.range()]));
        bounds[axis] = setup.extent[axis];
        *own = Polynomial::stepped(
            bounds,
            (with_degree(own.degrees, axis, count as u8 - 1), axis),
            first,
        );
    }
    (patches.stepped, patches.size) = (Some(axis), weights.len());
    let sizes = Vec::from_iter(moments.iter().map(|moment| space.moments(setup, moment)));
    let tail = |field: usize| {
        let square = |degrees: std::ops::Range<usize>| {
            degrees
                .map(|degree| sizes[degree][field].0.powi(2) + sizes[degree][field].1)
                .sum::<f64>()
        };
        setup.relative(
            field,
            square(count - 2..count).sqrt() * FAMILY_SHARE,
            (sizes[0][field].0, sizes[0][field].1 + square(1..count)),
            members[0].steady.scales[field],
        )
    };
    (
        Solution {
            patches: patches.into(),
            weights,
        },
        (0..setup.fields()).map(tail).collect(),
    )
}
