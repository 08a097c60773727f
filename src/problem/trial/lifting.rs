//! Writes a field as `lifting + envelope · output`: the lifting meets the hard conditions, and the
//! envelope vanishes where they hold.
//!
//! The data are checked at sample points, so a fault that no sample meets goes unseen.

use super::hard::{SOFTEN, obstacle};
use super::sampled::Sampled;
use super::{Peaks, Trial};
use crate::diagnostic::Span;
use crate::geometry::{Coordinate, Domain, Kind, Points, Region, Shape, Wall};
use crate::problem::fault::{Check, Fault};
use crate::problem::{Term, Tolerance};
use crate::symbolic::{Evaluator, Expr, Graph, Unary};

const POINTS: usize = 1024;
/// The walls that are no sides of the box, or that have data of their own.
const MOST_WALLS: usize = 64;
/// Interpolating between the sides triples the formula with each coordinate.
const MOST_AXES: usize = 4;

/// What one hard condition says of one field.
#[derive(Clone, Copy)]
pub struct Datum<'a> {
    pub term: &'a Term,
    /// Of an initial condition's derivative by time.
    pub order: Option<usize>,
    pub value: Expr,
}

/// A wall, its level function, and what holds on it.
struct Fixed<'a> {
    wall: Wall,
    level: Expr,
    datum: Datum<'a>,
}

pub struct Lifting<'a> {
    at: Sampled<'a>,
    coordinates: &'a [Coordinate],
    domain: &'a Domain,
    /// The shapes that the field lives on, the region that they leave, and points of that.
    homes: &'a [Shape],
    home: Region,
    inside: Points,
    field: usize,
    peaks: Peaks,
}

/// Files of format 2 lack their peaks, and get them from these points: the fixtures of that format
/// fail if the points change.
fn sample(region: &Region) -> Check<Points> {
    Ok(region.fixed_sample(POINTS)?)
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| most.max(value.abs()))
}

impl<'a> Lifting<'a> {
    pub fn new(
        graph: &'a mut Graph,
        trial: &'a Trial,
        field: usize,
        coordinates: &'a [Coordinate],
        (domain, homes): (&'a Domain, &'a [Shape]),
    ) -> Check<Self> {
        let home = domain.interior(homes)?;
        Ok(Self {
            at: Sampled { graph, trial },
            coordinates,
            domain,
            homes,
            inside: sample(&home)?,
            home,
            field,
            peaks: trial.peaks.clone(),
        })
    }

    /// The field, and the trial's peaks with its own added.
    pub fn form(mut self, data: &[Datum], output: Expr) -> Check<(Expr, Peaks)> {
        let (mut initial, boundary): (Vec<Datum>, Vec<Datum>) =
            data.iter().partition(|datum| datum.order.is_some());
        let mut size: f64 = 0.0;
        for datum in data {
            let values = self.at.values(datum.value, &sample(&datum.term.region)?);
            if !values.iter().all(|value| value.is_finite()) {
                let help =
                    "keep each operation inside its domain; a `positive` field needs data above 0";
                return Err(obstacle(datum.term, "its data are not finite", help));
            }
            let order = datum.order.unwrap_or(0) as i32;
            size = size.max(largest(&values) * self.duration().powi(order));
        }
        let walls = self.walls(&boundary)?;
        self.check_corners(&walls, size)?;
        let mut lifting = self.over_walls(&walls, true);
        // Sides that meet only outside the domain need not agree there.
        if self.check(lifting, &boundary, size).is_err() {
            lifting = self.over_walls(&walls, false);
            self.check(lifting, &boundary, size)?;
        }
        self.check_centres(lifting, &walls)?;

        let one = self.at.graph.number(1.0);
        let envelope = (walls.iter()).fold(one, |all, fixed| self.at.graph.mul(all, fixed.level));
        let sampled = largest(&self.at.values(envelope, &self.inside));
        let name = format!("field{}.envelope", self.field + 1);
        let peak = *self.peaks.entry(name).or_insert(sampled);
        let envelope = self.at.graph.scale(peak.recip(), envelope);
        let free = self.at.graph.mul(envelope, output);
        let later = self.at.graph.add(lifting, free);
        if initial.is_empty() {
            return Ok((later, self.peaks));
        }

        initial.sort_by_key(|datum| datum.order);
        let (started, onset) = self.over_start(lifting, &initial)?;
        let (rate, usual) = (self.at.graph.input(0), self.duration().recip());
        let usual = self.at.graph.number(usual);
        let checked = (self.at.graph).substitute(&[started], |_, e| (e == rate).then_some(usual));
        self.check(checked[0], &[initial, boundary].concat(), size)?;
        let graph = self.at.graph;
        let envelope = graph.mul(onset, envelope);
        let free = graph.mul(envelope, output);
        let first = graph.add(started, free);
        Ok((graph.select(rate, first, later), self.peaks))
    }

    fn duration(&self) -> f64 {
        self.coordinates[0].hi - self.coordinates[0].lo
    }

    /// The envelope vanishes on the whole of each wall, so nothing else may lie there.
    fn walls<'d>(&mut self, boundary: &[Datum<'d>]) -> Check<Vec<Fixed<'d>>> {
        let mut walls: Vec<Fixed> = Vec::new();
        let mut costly = 0;
        for &datum in boundary {
            for wall in datum.term.region.walls() {
                if (walls.iter()).any(|fixed| fixed.wall.coincides(&wall, self.coordinates)) {
                    continue;
                }
                let is_side = matches!(wall, Wall::Side { .. });
                costly += usize::from(!is_side || datum.value != boundary[0].value);
                if costly > MOST_WALLS {
                    let why = format!("its boundary has more than {MOST_WALLS} smooth pieces");
                    return Err(obstacle(datum.term, why, SOFTEN));
                }
                let level = wall.level(self.at.graph, self.coordinates);
                let values = self.at.values(level, &self.inside);
                if values.iter().any(|value| value * values[0] < 0.0) {
                    let why = "a piece of its boundary, if continued, runs through the domain, as at a corner that points inward";
                    return Err(obstacle(datum.term, why, SOFTEN));
                }
                walls.push(Fixed { wall, level, datum });
            }
        }
        if walls.is_empty() {
            return Ok(walls);
        }
        let whole = sample(&self.domain.boundary(&[], self.homes)?)?;
        let mut is_free = vec![true; whole.count];
        for row in boundary.iter().flat_map(|it| it.term.region.picks(&whole)) {
            is_free[row] = false;
        }
        let free = whole.select(
            &(0..whole.count)
                .filter(|&row| is_free[row])
                .collect::<Vec<_>>(),
        );
        for fixed in &walls {
            let values = self.at.values(fixed.level, &free);
            if values.iter().any(|value| value.abs() < 1e-12) {
                let why = "it holds on only a part of a side or of a surface";
                return Err(obstacle(fixed.datum.term, why, SOFTEN));
            }
        }
        Ok(walls)
    }

    fn check_corners(&mut self, walls: &[Fixed], size: f64) -> Check<()> {
        let space = |axis: &usize| self.coordinates[*axis].kind == Kind::Space;
        let axes: Vec<usize> = (0..self.coordinates.len()).filter(space).collect();
        let starts = self.inside.select(&(0..32).collect::<Vec<_>>());
        for (index, a) in walls.iter().enumerate() {
            for b in walls[..index]
                .iter()
                .filter(|b| b.datum.value != a.datum.value)
            {
                let corners = self
                    .at
                    .common_zeros([a.level, b.level], &axes, starts.clone());
                let corners = corners.select(&self.home.rows_inside(&corners));
                let gap = self.at.graph.sub(a.datum.value, b.datum.value);
                let gap = largest(&self.at.values(gap, &corners));
                if Tolerance::HARD.clashes(gap, size) {
                    let other = &b.datum.term.label;
                    let why = format!("it clashes with `{other}` at a corner, by {gap:.2e}");
                    return Err(obstacle(a.datum.term, why, AGREE));
                }
            }
        }
        Ok(())
    }

    /// With `transfinite`, the sides' data are interpolated along each coordinate in turn, which is
    /// smooth at corners. Other walls are blended in by their distances.
    fn over_walls(&mut self, walls: &[Fixed], transfinite: bool) -> Expr {
        let graph = &mut *self.at.graph;
        let side = |fixed: &Fixed| match fixed.wall {
            Wall::Side { coordinate, value } => Some((coordinate, value, fixed.datum.value)),
            _ => None,
        };
        let mut sides: Vec<_> = walls.iter().filter_map(side).collect();
        sides.sort_by_key(|side| side.0);
        let axes: Vec<_> = sides.chunk_by(|a, b| a.0 == b.0).collect();
        let transfinite = transfinite && axes.len() <= MOST_AXES;
        if !(transfinite && sides.len() == walls.len())
            && let Some(first) = walls.first()
            && walls.iter().all(|it| it.datum.value == first.datum.value)
        {
            return first.datum.value;
        }
        let (mut lifting, one) = (graph.number(0.0), graph.number(1.0));
        for parallel in axes.into_iter().filter(|_| transfinite) {
            let before = lifting;
            for &(coordinate, position, value) in parallel {
                let gap = graph.sub(value, before);
                let mut term = pinned(graph, gap, coordinate, position);
                for &(_, other, _) in parallel.iter().filter(|side| side.1 != position) {
                    let offset = graph.shifted(coordinate, other);
                    let weight = graph.scale((position - other).recip(), offset);
                    term = graph.mul(weight, term);
                }
                lifting = graph.add(lifting, term);
            }
        }
        let (done, rest): (Vec<_>, Vec<_>) =
            (walls.iter()).partition(|fixed| transfinite && side(fixed).is_some());
        let mut earlier = done.iter().fold(one, |all, it| graph.mul(all, it.level));
        for (index, fixed) in rest.into_iter().enumerate() {
            let mut gap = graph.sub(fixed.datum.value, lifting);
            if earlier != one {
                // The tiny number keeps a corner itself finite.
                let tiny = graph.number(1e-100);
                let (far, near) = (graph.powi(earlier, 2), graph.powi(fixed.level, 2));
                let total = graph.sum([far, near, tiny]);
                let weight = graph.div(far, total);
                gap = graph.mul(weight, gap);
            }
            lifting = graph.add(lifting, gap);
            earlier = graph.mul(earlier, fixed.level);
            let sampled = largest(&self.inside.evaluate(&Evaluator::new(graph, &[earlier]))[0]);
            let name = format!("field{}.wall{}.{}", self.field + 1, done.len(), index + 1);
            let peak = *self.peaks.entry(name).or_insert(sampled);
            earlier = graph.scale(peak.recip(), earlier);
        }
        lifting
    }

    /// Adds the Taylor polynomial of what the initial data still lack. Gives also the envelope's
    /// factor in time, which levels off at 1 while the polynomial's growing terms fade.
    fn over_start(&mut self, lifting: Expr, initial: &[Datum]) -> Check<(Expr, Expr)> {
        let whole = sample(&self.domain.initial(self.homes)?)?;
        let orders: Vec<&[Datum]> = initial.chunk_by(|a, b| a.order == b.order).collect();
        for (order, data) in orders.iter().enumerate() {
            if data[0].order != Some(order) {
                let why = "the initial value and the lower derivatives are not `hard`";
                return Err(obstacle(data[0].term, why, "make those `hard` too"));
            }
            let mut rows: Vec<usize> = (data.iter())
                .flat_map(|datum| datum.term.region.picks(&whole))
                .collect();
            rows.sort_unstable();
            rows.dedup();
            if rows.len() < whole.count {
                let why = "it holds in only a part of the domain";
                return Err(obstacle(data[0].term, why, SOFTEN));
            }
        }
        let (graph, start) = (&mut *self.at.graph, self.coordinates[0].lo);
        let (elapsed, rate, one) = (graph.shifted(0, start), graph.input(0), graph.number(1.0));
        let phase = graph.mul(rate, elapsed);
        let ramp = graph.unary(Unary::Tanh, phase);
        let onset = graph.powi(ramp, orders.len() as i32);
        let fading = graph.sub(one, onset);
        let (mut started, mut slope, mut factor) = (lifting, lifting, one);
        for (order, data) in orders.iter().enumerate() {
            let gap = graph.sub(data[0].value, slope);
            let gap = pinned(graph, gap, 0, start);
            let term = graph.mul(factor, gap);
            started = graph.add(started, term);
            slope = graph.diff(slope, 0);
            factor = graph.mul(if order == 0 { fading } else { factor }, elapsed);
            factor = graph.scale(1.0 / (order + 1) as f64, factor);
        }
        Ok((started, onset))
    }

    /// Whether the lifting meets the data, and is as smooth and as periodic as a field must be.
    fn check(&mut self, lifting: Expr, data: &[Datum], size: f64) -> Check<()> {
        let Some(first) = data.first() else {
            return Ok(());
        };
        if self.at.has_kink(lifting, &self.inside) {
            let mut rough = data.iter();
            let rough = rough.find(|datum| self.at.has_kink(datum.value, &self.inside));
            let why = "the data have a kink or a jump, which would run through the domain";
            return Err(obstacle(rough.unwrap_or(first).term, why, SOFTEN));
        }
        if !(self.at.values(lifting, &self.inside).iter()).all(|value| value.is_finite()) {
            return Err(not_finite(first.term));
        }
        for datum in data {
            let order = datum.order.unwrap_or(0);
            let built = (0..order).fold(lifting, |e, _| self.at.graph.diff(e, 0));
            let gap = self.at.graph.sub(built, datum.value);
            let gap = largest(&self.at.values(gap, &sample(&datum.term.region)?));
            if Tolerance::HARD.clashes(gap * self.duration().powi(order as i32), size) {
                let why =
                    format!("it clashes with another hard condition at a corner, by {gap:.2e}");
                return Err(obstacle(datum.term, why, AGREE));
            }
        }
        for (index, axis) in self
            .coordinates
            .iter()
            .enumerate()
            .filter(|it| it.1.periodic)
        {
            let slope = self.at.graph.diff(lifting, index);
            for (e, length) in [(lifting, 1.0), (slope, axis.hi - axis.lo)] {
                let [lo, hi] = [axis.lo, axis.hi].map(|end| pinned(self.at.graph, e, index, end));
                let gap = self.at.graph.sub(hi, lo);
                if Tolerance::HARD
                    .clashes(largest(&self.at.values(gap, &self.inside)) * length, size)
                {
                    let why = format!("the data have a kink or a jump where `{}` wraps", axis.name);
                    return Err(obstacle(first.term, why, SOFTEN));
                }
            }
        }
        Ok(())
    }

    /// Data written with an angle have no slope at the centre of their disk.
    fn check_centres(&mut self, lifting: Expr, walls: &[Fixed]) -> Check<()> {
        let first = (self.coordinates.iter())
            .take_while(|c| c.kind != Kind::Space)
            .count();
        for fixed in walls {
            let Wall::Round { centre, .. } = &fixed.wall else {
                continue;
            };
            let mut point = self.inside.select(&[0]);
            for (column, &x) in point.coordinates[first..].iter_mut().zip(centre) {
                column[0] = x;
            }
            let slope = self.at.graph.diff(lifting, first);
            if self.home.contains(&point)[0] && !self.at.values(slope, &point)[0].is_finite() {
                return Err(not_finite(fixed.datum.term));
            }
        }
        Ok(())
    }
}

const AGREE: &str = "make the data agree where they meet, or remove `hard` from one of the two";

fn not_finite(term: &Term) -> Fault {
    let why = "the formula of the data is singular inside the domain";
    obstacle(
        term,
        why,
        "use one that is smooth there too, or remove `hard`",
    )
}

/// `e` where one coordinate has one value.
fn pinned(graph: &mut Graph, e: Expr, coordinate: usize, value: f64) -> Expr {
    let to = [(graph.coordinate(coordinate), graph.number(value))];
    graph.moved(&[e], &to.into_iter().collect(), Span::default())[0]
}
