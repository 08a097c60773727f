//! A kernel at many nodes: its values, and their slopes in the weights.

use crate::plan::tuning::patches::MOST_JUMPS_IN_INTEGRALS;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::kernel::{Kernel, Leaf};
use super::sites::{Owner, Site};
use super::{Setup, Solution};
use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::geometry::Points;
use crate::geometry::implicit::Point;
use crate::network::patches::{Basis, Patches, Polynomial, highest, with_degree};
use crate::problem::Gathering;
use crate::symbolic::Interval;

/// Runs that one thread takes at least.
const GRAIN: usize = 8;

/// Nodes that read one polynomial.
pub struct Run {
    pub nodes: Range<usize>,
    pub polynomial: usize,
}

pub struct Join {
    pub batch: Batch,
    /// A run of `nodes` for each node of the joining batch, or one run that serves all.
    pub weights: Vec<f64>,
    pub nodes: usize,
}

pub struct Batch {
    pub count: usize,
    points: [Vec<Point>; 2],
    /// The pass's known rows, and then its given ones as far as they lie in the past.
    input: Vec<f64>,
    known_rows: usize,
    /// For each reader, ascending.
    runs: Vec<Vec<Run>>,
    pub joins: Vec<Join>,
    /// In a step of time: where the data are read, if they change; and the slope of a rate in its weight.
    data: Option<Points>,
    pub rate: Option<f64>,
}

/// A kernel's residuals and slopes, a row for each.
pub struct Values {
    count: usize,
    rows: Vec<f64>,
    pub joins: Vec<Values>,
}

impl Values {
    /// Goes this share of the way to some other values.
    pub fn blend(&mut self, other: &Self, share: f64) {
        self.rows
            .iter_mut()
            .zip(&other.rows)
            .for_each(|(own, other)| *own += share * (other - *own));
        self.joins
            .iter_mut()
            .zip(&other.joins)
            .for_each(|(own, other)| own.blend(other, share));
    }

    pub fn row(&self, row: usize, nodes: &Range<usize>) -> &[f64] {
        &self.rows[row * self.count..][nodes.clone()]
    }
}

/// What batches are made for.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub setup: &'a Setup,
    pub patches: &'a Patches,
    /// The stretches of time before the patches, in order.
    pub past: &'a [Solution],
}

impl Context<'_> {
    /// An integral keeps to the pieces between the jumps of the data, if those lie alike for all its points.
    fn cut(&self, gathering: &Gathering, points: &Points) -> Gathering {
        let mut planes = vec![Vec::new(); self.setup.dimension];
        for plane in self
            .setup
            .features
            .planes
            .iter()
            .take(MOST_JUMPS_IN_INTEGRALS)
        {
            if !planes[plane.axis].contains(&plane.at()) {
                planes[plane.axis].push(plane.at());
            }
        }
        let [first, last] = [0, points.count - 1].map(|row| gathering.cuts(points, row, &planes));
        gathering.cut_at(if first == last { first } else { Vec::new() })
    }

    /// An integral along a line must see all that the polynomials can do along it.
    fn order(&self, gathering: &Gathering) -> usize {
        let along =
            |it: &Patches| (it.size as f64 / it.fields as f64).powf((it.dimension as f64).recip());
        let in_time = |it: &Solution| {
            it.patches
                .polynomials
                .iter()
                .flatten()
                .next()
                .map_or(0, |it| usize::from(it.degrees[0]))
        };
        let modes = along(self.patches) as usize + self.past.iter().map(in_time).sum::<usize>();
        let lines = gathering.rule.iter().filter(|it| it.0.dimension() == 1);
        lines
            .map(|it| (2 * modes).next_power_of_two().min(it.0.finest()))
            .fold(gathering.order(), usize::max)
    }
}

impl Join {
    /// Its nodes for some of the joining batch's.
    pub fn nodes_of(&self, outer: &Range<usize>) -> Range<usize> {
        match self.batch.count == self.nodes {
            true => 0..self.nodes,
            false => outer.start * self.nodes..outer.end * self.nodes,
        }
    }
}

impl Batch {
    /// The nodes of the sites, one after another.
    pub fn of_sites(
        context: Context,
        kernel: &Kernel,
        sites: &[Site],
        engine: &Pointwise,
    ) -> Result<Self> {
        let (mut data, mut points, mut ends) =
            (Points::default(), [Vec::new(), Vec::new()], vec![0]);
        for site in sites {
            data.append(site.data.clone());
            (0..2).for_each(|side| points[side].extend(&site.points[side]));
            ends.push(data.count);
        }
        let owners = |side: usize, field: usize| {
            let is_home =
                |site: &Site| site.sides[side].homes >> context.setup.home_of[field] & 1 == 1;
            let owner = |site: &Site| site.sides[if is_home(site) { side } else { 1 - side }].owner;
            ends.windows(2)
                .map(|pair| pair[0]..pair[1])
                .zip(sites.iter().map(owner))
                .collect()
        };
        Self::new(context, kernel, &data, points, &owners, engine)
    }

    fn new(
        context: Context,
        kernel: &Kernel,
        data: &Points,
        points: [Vec<Point>; 2],
        owners: &dyn Fn(usize, usize) -> Vec<(Range<usize>, Owner)>,
        engine: &Pointwise,
    ) -> Result<Self> {
        let (patches, count) = (context.patches, data.count);
        let mut input = engine.known(kernel.pass, data);
        let (known_rows, mut runs) = (input.len() / count.max(1), Vec::new());
        for reader in &kernel.readers {
            let (mut own, mut earlier, points) =
                (Vec::<Run>::new(), Vec::new(), &points[reader.side]);
            for (nodes, owner) in owners(reader.side, reader.field) {
                if let Owner::Patch(patch) = owner {
                    own.push(Run {
                        nodes,
                        polynomial: patch * patches.fields + reader.field,
                    });
                    continue;
                }
                for node in nodes.clone() {
                    let is_past =
                        !context.past.is_empty() && points[node][0] <= patches.extent[0].lo;
                    let is_past = is_past && !context.setup.problem.graph.lacks(reader.field, 0);
                    match (
                        patches.polynomial_at(reader.field, &points[node]),
                        own.last_mut(),
                    ) {
                        _ if is_past || owner == Owner::Past => earlier.push(node),
                        (Some(it), Some(run))
                            if run.polynomial == it
                                && run.nodes.end == node
                                && node > nodes.start =>
                        {
                            run.nodes.end += 1
                        }
                        (found, _) => own.extend(found.map(|polynomial| Run {
                            nodes: node..node + 1,
                            polynomial,
                        })),
                    }
                }
            }
            let first = input.len();
            input.resize(first + reader.derivatives.len() * count, 0.0);
            let at: Vec<Point> = earlier.iter().map(|&node| points[node]).collect();
            for (row, values) in
                Solution::read_past(context.past, reader.field, &reader.derivatives, &at)
                    .into_iter()
                    .enumerate()
            {
                (earlier.iter().zip(values))
                    .for_each(|(&node, value)| input[first + row * count + node] = value);
            }
            runs.push(own);
        }
        let mut joins = Vec::new();
        for (gathering, inner) in kernel.joins.iter().filter(|_| count > 0) {
            let gathering = context.cut(gathering, data);
            let gathered =
                gathering.gather(data, &gathering.used(data), context.order(&gathering))?;
            let (points, all) = (
                [gathered.points.rows(patches.dimension), Vec::new()],
                0..gathered.points.count,
            );
            let batch = Self::new(
                context,
                inner,
                &gathered.points,
                points,
                &|_, _| vec![(all.clone(), Owner::Any)],
                engine,
            )?;
            joins.push(Join {
                batch,
                weights: gathered.weights,
                nodes: gathered.nodes,
            });
        }
        Ok(Self {
            count,
            points,
            input,
            known_rows,
            runs,
            joins,
            data: (patches.stepped.is_some() && kernel.reads_time).then(|| data.clone()),
            rate: None,
        })
    }

    /// Reads the data at another time.
    pub fn move_to(&mut self, time: f64, kernel: &Kernel, dimension: usize, engine: &Pointwise) {
        if let Some(data) = self.data.as_mut().filter(|it| it.count > 0) {
            // Between patches, the far side's coordinates follow the near side's.
            data.coordinates
                .iter_mut()
                .step_by(dimension)
                .for_each(|times| times.fill(time));
            let known = engine.known(kernel.pass, data);
            self.input[..known.len()].copy_from_slice(&known);
        }
    }

    fn basis<'a>(
        &self,
        kernel: &Kernel,
        reader: usize,
        polynomial: &'a Polynomial,
        nodes: &Range<usize>,
    ) -> Basis<'a> {
        let reader = &kernel.readers[reader];
        Basis::new(
            polynomial,
            &self.points[reader.side][nodes.clone()],
            highest(&reader.derivatives),
        )
    }

    /// In a step of time, `rates` are the weights of the fields' derivatives by time.
    pub fn evaluate(
        &self,
        kernel: &Kernel,
        patches: &Patches,
        (weights, rates): (&[f64], &[f64]),
        engine: &mut Pointwise,
    ) -> Result<Values> {
        let (count, mut input, mut row) = (self.count, self.input.clone(), self.known_rows);
        for (index, (reader, runs)) in kernel.readers.iter().zip(&self.runs).enumerate() {
            let read = |run: &Run| -> Vec<Vec<f64>> {
                let polynomial = patches.polynomials[run.polynomial].iter();
                let bases = polynomial.map(|it| self.basis(kernel, index, it, &run.nodes));
                bases
                    .flat_map(|it| {
                        reader
                            .derivatives
                            .iter()
                            .map(move |&orders| match self.rate {
                                Some(_) if orders[0] > 0 => {
                                    it.values(rates, with_degree(orders, 0, 0))
                                }
                                _ => it.values(weights, orders),
                            })
                    })
                    .collect()
            };
            for (run, columns) in runs.iter().zip(
                runs.par_iter()
                    .with_min_len(GRAIN)
                    .map(read)
                    .collect::<Vec<_>>(),
            ) {
                for (k, values) in columns.iter().enumerate() {
                    input[(row + k) * count..][run.nodes.clone()].copy_from_slice(values);
                }
            }
            row += reader.derivatives.len();
        }
        input.extend(
            kernel
                .unknowns
                .iter()
                .flat_map(|&index| std::iter::repeat_n(weights[patches.size + index], count)),
        );
        let mut joins = Vec::new();
        for (join, (_, inner)) in self.joins.iter().zip(&kernel.joins) {
            let values = join
                .batch
                .evaluate(inner, patches, (weights, rates), engine)?;
            let runs = values
                .row(0, &(0..values.count))
                .chunks(join.nodes)
                .zip(join.weights.chunks(join.nodes));
            // A node of weight 0 lies in a branch that is not taken, and may have no value.
            let sum = |(values, weights): (&[f64], &[f64])| {
                values
                    .iter()
                    .zip(weights)
                    .filter(|it| *it.1 != 0.0)
                    .map(|(v, w)| v * w)
                    .sum::<f64>()
            };
            input.extend(
                runs.map(sum)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .cycle()
                    .take(count),
            );
            joins.push(values);
        }
        Ok(Values {
            count,
            rows: engine.run(kernel.pass, input, count)?,
            joins,
        })
    }

    /// The runs of a reader that overlap some nodes, cut to those.
    pub fn runs(&self, reader: usize, nodes: &Range<usize>) -> impl Iterator<Item = Run> {
        let (runs, Range { start, end }) = (&self.runs[reader], nodes.clone());
        let later = &runs[runs.partition_point(|run| run.nodes.end <= start)..];
        let within = later.iter().take_while(move |run| run.nodes.start < end);
        within.map(move |run| Run {
            nodes: run.nodes.start.max(start)..run.nodes.end.min(end),
            ..*run
        })
    }

    pub fn middle(&self, nodes: &Range<usize>) -> Point {
        std::array::from_fn(|axis| {
            Interval::spanning(self.points[0][nodes.clone()].iter().map(|it| it[axis])).at(0.5)
        })
    }

    /// Adds the patches that some nodes read.
    pub fn touched(&self, nodes: &Range<usize>, fields: usize, found: &mut Vec<usize>) {
        for reader in 0..self.runs.len() {
            found.extend(self.runs(reader, nodes).map(|run| run.polynomial / fields));
        }
        for join in &self.joins {
            join.batch.touched(&join.nodes_of(nodes), fields, found);
        }
    }

    /// Adds the slopes of `seeds · (one residual at the nodes)` to `target.matrix`.
    pub fn add_slopes(
        &self,
        kernel: &Kernel,
        values: &Values,
        residual: usize,
        nodes: &Range<usize>,
        seeds: MatRef<f64>,
        target: &mut Target,
    ) {
        let slopes = || {
            let own = kernel
                .slopes
                .iter()
                .zip(kernel.outputs..)
                .filter(move |(slope, _)| slope.0 == residual);
            own.map(|(slope, row)| (slope.1, row))
        };
        for (index, reader) in kernel.readers.iter().enumerate() {
            let wanted = target.patch * target.patches.fields + reader.field;
            let Some(Some(polynomial)) = target.patches.polynomials.get(wanted) else {
                continue;
            };
            for run in self
                .runs(index, nodes)
                .filter(|run| run.polynomial == wanted)
            {
                let of_reader = |(leaf, row)| match leaf {
                    Leaf::Field(own, k) if own == index => {
                        Some((reader.derivatives[k], values.row(row, &run.nodes)))
                    }
                    _ => None,
                };
                let read: Vec<_> = slopes()
                    .filter_map(of_reader)
                    .filter(|it| it.1.iter().any(|&slope| slope != 0.0))
                    .collect();
                if read.is_empty() {
                    continue;
                }
                let (basis, shape) = (
                    self.basis(kernel, index, polynomial, &run.nodes),
                    (run.nodes.len(), polynomial.modes.len()),
                );
                let mut columns = vec![0.0; shape.0 * shape.1];
                for (orders, slopes) in read {
                    match self.rate.filter(|_| orders[0] > 0) {
                        Some(rate) => basis.add_columns(
                            with_degree(orders, 0, 0),
                            &Vec::from_iter(slopes.iter().map(|it| it * rate)),
                            &mut columns,
                        ),
                        None => basis.add_columns(orders, slopes, &mut columns),
                    }
                }
                let own = target
                    .matrix
                    .rb_mut()
                    .subcols_mut(polynomial.offset - target.first, shape.1);
                let columns = MatRef::from_column_major_slice(&columns, shape.0, shape.1);
                matmul(
                    own,
                    Accum::Add,
                    seeds.subcols(run.nodes.start - nodes.start, shape.0),
                    columns,
                    1.0,
                    Par::Seq,
                );
            }
        }
        for (leaf, row) in slopes() {
            let slopes = values.row(row, nodes);
            let times_slopes = || seeds * faer::ColRef::from_slice(slopes);
            match (leaf, target.unknowns) {
                (Leaf::Unknown(index), Some(first)) => {
                    let mut column = target.matrix.rb_mut().col_mut(first + index);
                    column += times_slopes();
                }
                (Leaf::Join(index), _) => {
                    let (join, rows) = (&self.joins[index], seeds.nrows());
                    let inner = join.nodes_of(nodes);
                    let weights = &join.weights[inner.clone()];
                    let seeds = if join.batch.count == join.nodes {
                        let shared = times_slopes();
                        Mat::from_fn(rows, inner.len(), |row, k| shared[row] * weights[k])
                    } else {
                        Mat::from_fn(rows, inner.len(), |row, k| {
                            seeds[(row, k / join.nodes)] * slopes[k / join.nodes] * weights[k]
                        })
                    };
                    join.batch.add_slopes(
                        &kernel.joins[index].1,
                        &values.joins[index],
                        0,
                        &inner,
                        seeds.as_ref(),
                        target,
                    );
                }
                _ => {}
            }
        }
    }
}

/// Some rows of the Jacobian, in the columns of one patch.
pub struct Target<'a> {
    pub patches: &'a Patches,
    /// One past the last, if only the unknowns are wanted.
    pub patch: usize,
    /// The weight of the first column.
    pub first: usize,
    /// The column of the first unknown, if those are wanted.
    pub unknowns: Option<usize>,
    pub matrix: MatMut<'a, f64>,
}
