//! A loss whose points are dealt out to the ranks.
//!
//! Each rank holds an ordinary [`Loss`] on its share, with point weights that make its means parts of
//! the whole ones. What belongs to the weights is then summed, and what belongs to points is joined.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use super::Loss;
use crate::cluster::{self, Answer, Packet, mismatch};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::geometry::Points;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Task {
    Open,
    Close,
    SetPoints(usize),
    ResidualsAt(usize),
    ResidualsOf(usize),
    Value,
    Gradient,
    Residuals,
    Pullback,
    Pushforward,
    Gram,
    Traces,
}

pub(super) struct Split {
    id: usize,
    /// Rank 0's share.
    own: Loss,
    /// All points of each group.
    pub points: Vec<Points>,
}

impl Drop for Split {
    fn drop(&mut self) {
        let _ = cluster::ask(
            Packet::of(&(self.id, Task::Close)),
            |_| Packet::default(),
            |_, _| Ok(Answer::default()),
        );
    }
}

/// A rank's run of `count` points.
fn share(count: usize, rank: usize) -> Range<usize> {
    count * rank / cluster::team()..count * (rank + 1) / cluster::team()
}

/// The same, but a rank with no point holds one, which gets no weight.
fn held(count: usize, rank: usize) -> Range<usize> {
    let share = share(count, rank);
    share.start..share.end.max(count.min(share.start + 1))
}

fn deal(points: &Points, rank: usize) -> Packet {
    let (mut packet, held) = (Packet::default(), held(points.count, rank));
    packet.put(&held.len());
    for columns in [&points.coordinates, &points.normals] {
        let parts: Vec<_> = columns.iter().map(|column| &column[held.clone()]).collect();
        packet.put_columns(&parts);
    }
    packet
}

/// Joins the ranks' numbers for runs of points with these counts.
fn joined(replies: Vec<Packet>, counts: &[usize]) -> Result<Vec<f64>> {
    let parts = replies.into_iter().map(|mut reply| reply.numbers());
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let mut rests: Vec<&[f64]> = parts.iter().map(Vec::as_slice).collect();
    let mut all = Vec::new();
    for &count in counts {
        for (rank, rest) in rests.iter_mut().enumerate() {
            let run = rest.split_off(..held(count, rank).len());
            all.extend(&run.ok_or_else(mismatch)?[..share(count, rank).len()]);
        }
    }
    Ok(all)
}

fn numbers(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?)
}

impl Loss {
    /// Deals this loss's points out to the ranks from now on. From `recipe`, each of the others builds
    /// the same loss for its [`Shares`].
    pub fn split(&mut self, recipe: &impl Serialize) -> Result<()> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        if cluster::team() == 1 {
            return Ok(());
        }
        let (id, runner) = (COUNT.fetch_add(1, Ordering::Relaxed), &self.runner);
        let own = Loss::new(self.program().clone(), &runner.engine, runner.precision)?;
        let mut common = Packet::of(&(id, Task::Open));
        common.put(recipe);
        common.put(&self.outline());
        cluster::ask(common, |_| Packet::default(), |_, _| Ok(Answer::default()))?;
        let points = vec![Points::default(); self.batches.len()];
        self.split = Some(Box::new(Split { id, own, points }));
        Ok(())
    }

    /// What the ranks' programs must have in common.
    fn outline(&self) -> (usize, Vec<Vec<usize>>) {
        let groups = self.program().groups.iter();
        let terms = groups.map(|group| group.output_terms.clone());
        (self.program().size(), terms.collect())
    }

    /// The number of points behind each run of the residual vector.
    pub(super) fn runs(&self) -> Vec<usize> {
        let groups = self.program().groups.iter().enumerate();
        groups
            .flat_map(|(index, group)| vec![self.count(index); group.output_terms.len()])
            .collect()
    }

    /// Has every rank do the task with its packet, and with the `vectors` that all get.
    fn ask(
        &mut self,
        task: Task,
        vectors: &[&Tensor],
        own: impl Fn(usize) -> Packet,
    ) -> Result<(Vec<f64>, Vec<Packet>)> {
        let split = self.split.as_mut().ok_or_else(mismatch)?;
        let mut common = Packet::of(&(split.id, task));
        common.put_numbers(&self.term_weights);
        let vectors = vectors.iter().map(|vector| numbers(vector));
        common.put_columns(&vectors.collect::<Result<Vec<_>>>()?);
        cluster::ask(common, own, |mut common, own| {
            let (_, task): (usize, Task) = common.take()?;
            split.own.perform(task, common, own)
        })
    }

    pub(super) fn deal_points(&mut self, group: usize, points: Points) -> Result<()> {
        self.ask(Task::SetPoints(group), &[], |rank| deal(&points, rank))?;
        self.split.as_mut().ok_or_else(mismatch)?.points[group] = points;
        Ok(())
    }

    pub(super) fn joined_at(
        &mut self,
        group: usize,
        points: &Points,
        weights: &Tensor,
    ) -> Result<Vec<Vec<f64>>> {
        let task = Task::ResidualsAt(group);
        let (_, replies) = self.ask(task, &[weights], |rank| deal(points, rank))?;
        let outputs = self.program().groups[group].output_terms.len();
        let all = joined(replies, &vec![points.count; outputs])?;
        let columns = all.chunks(points.count.max(1));
        Ok(columns.map(<[f64]>::to_vec).collect())
    }

    /// The whole result of a task on the loss's own points, flat. `rows` is a vector like the residuals.
    pub(super) fn combined(
        &mut self,
        task: Task,
        vectors: &[&Tensor],
        rows: Option<&Tensor>,
    ) -> Result<Vec<f64>> {
        let (rows, runs) = (rows.map(numbers).transpose()?, self.runs());
        let packets = (0..cluster::team()).map(|rank| {
            let mut packet = Packet::default();
            let groups = 0..self.batches.len();
            let weights: Vec<_> = groups.map(|group| self.weights_of(group, rank)).collect();
            packet.put_columns(&weights);
            if let Some(rows) = &rows {
                let (mut part, mut start) = (Vec::new(), 0);
                for &count in &runs {
                    part.extend(&rows[start..][held(count, rank)]);
                    start += count;
                }
                packet.put_numbers(&part);
            }
            packet
        });
        let packets: Vec<_> = packets.collect();
        let (mut sum, replies) = self.ask(task, vectors, |rank| packets[rank].clone())?;
        if matches!(task, Task::Value | Task::Gradient | Task::Residuals) {
            self.term_losses = sum.split_off(sum.len() - self.term_losses.len());
        }
        match task {
            Task::Residuals | Task::Pushforward => joined(replies, &runs),
            Task::ResidualsOf(group) => {
                let outputs = self.program().groups[group].output_terms.len();
                joined(replies, &vec![self.count(group); outputs])
            }
            _ => Ok(sum),
        }
    }

    /// The same, as a vector on the loss's device.
    pub(super) fn combined_vector(
        &mut self,
        task: Task,
        vectors: &[&Tensor],
        rows: Option<&Tensor>,
    ) -> Result<Tensor> {
        let all = self.combined(task, vectors, rows)?;
        self.vector(all)
    }

    fn vector(&self, numbers: Vec<f64>) -> Result<Tensor> {
        let length = numbers.len();
        self.runner.tensor(numbers, length)
    }

    /// The weights of the points that a rank holds of a group.
    fn weights_of(&self, group: usize, rank: usize) -> Vec<f64> {
        let count = self.count(group);
        let part = share(count, rank).len() as f64 / count as f64;
        let weights = self.point_weights[group].as_ref();
        held(count, rank)
            .map(|point| part * weights.map_or(1.0, |weights| weights[point]))
            .collect()
    }

    /// One rank's part of a task.
    fn perform(&mut self, task: Task, mut common: Packet, mut own: Packet) -> Result<Answer> {
        self.set_weights(&common.numbers()?);
        let vectors = common.columns()?.into_iter().map(|it| self.vector(it));
        let vectors = vectors.collect::<Result<Vec<_>>>()?;
        let mut points = Points::default();
        if matches!(task, Task::SetPoints(_) | Task::ResidualsAt(_)) {
            points.count = own.take()?;
            (points.coordinates, points.normals) = (own.columns()?, own.columns()?);
        } else {
            for (group, weights) in own.columns()?.into_iter().enumerate() {
                self.weigh_points(group, Some(weights));
            }
        }
        let (mut sum, mut rows) = (Vec::new(), Vec::new());
        match (task, &vectors[..]) {
            (Task::SetPoints(group), []) => self.set_points(group, &points)?,
            (Task::ResidualsAt(group), [at]) => {
                rows = self.residuals_at(group, &points, at)?.concat();
            }
            (Task::ResidualsOf(group), [at]) => rows = numbers(&self.residuals_of(group, at)?)?,
            (Task::Value, [at]) => drop(self.forward(at)?),
            (Task::Gradient, [at]) => sum = numbers(&self.gradient(at)?)?,
            (Task::Residuals, [at]) => rows = numbers(&self.residuals(at)?)?,
            (Task::Pullback, [at]) => {
                let vector = self.vector(own.numbers()?)?;
                sum = numbers(&self.pullback(at, &vector)?)?;
            }
            (Task::Pushforward, [at, along]) => rows = numbers(&self.pushforward(at, along)?)?,
            (Task::Gram, [at]) => sum = self.gram(at)?.columns()?,
            (Task::Traces, [at]) => sum = self.kernel_traces(at)?,
            _ => return Err(mismatch()),
        }
        if matches!(task, Task::Value | Task::Gradient | Task::Residuals) {
            self.last_value()?;
            sum.extend(&self.term_losses);
        }
        let mut own = Packet::default();
        own.put_numbers(&rows);
        Ok(Answer { sum, own })
    }

    /// Lets this rank do alone what pairs every point with every other, or shows each to an optimizer.
    pub(super) fn prepare_whole(&mut self) -> Result<()> {
        let groups = self.split.iter().flat_map(|split| &split.points);
        for (group, points) in groups.enumerate() {
            if self.batches[group].is_none() {
                let pass = self.runner.program.groups[group].pass;
                self.batches[group] = Some(self.runner.batch(pass, points)?);
            }
        }
        Ok(())
    }
}

/// Another rank's shares of rank 0's losses.
#[derive(Default)]
pub struct Shares(HashMap<usize, Loss>);

impl Shares {
    /// `open` builds a loss from the recipe that is next in the packet.
    pub fn answer(
        &mut self,
        mut common: Packet,
        own: Packet,
        open: impl FnOnce(&mut Packet) -> Result<Loss>,
    ) -> Result<Answer> {
        match common.take()? {
            (id, Task::Open) => {
                let loss = open(&mut common)?;
                if loss.outline() != common.take()? {
                    return Err(mismatch());
                }
                self.0.insert(id, loss);
            }
            (id, Task::Close) => drop(self.0.remove(&id)),
            (id, task) => {
                let loss = self.0.get_mut(&id).ok_or_else(mismatch)?;
                return loss.perform(task, common, own);
            }
        }
        Ok(Answer::default())
    }
}
