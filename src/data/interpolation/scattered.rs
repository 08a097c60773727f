//! Scattered values, by radial basis functions on overlapping balls and a partition of unity.
//!
//! Each ball holds a fixed number of points and has a patch through all of them, so the blend
//! passes through the data, and the cost is linear in them. What no ball holds is outside the data.

use super::Interpolation;
use super::neighbours::{Balls, Tree, squared_distance};
use super::patch::{Basis, Patch};
use super::series::{Series, factorial, falling, up_to};

/// Every point lies within this share of some ball's radius from its centre.
const CORE: f64 = 0.45;
/// A ball's weight is `(1 − r²)` to this power, which is smoother than the patches.
const FADE: usize = 6;

pub struct Scattered {
    /// The origin and the unit of each axis, in which the points are about equally dense along all.
    frame: Vec<(f64, f64)>,
    balls: Balls,
    inside: Inside,
    /// The gap that points may leave at a side of the box that they were drawn from, as a share of
    /// it: their spacing, if they are spread evenly.
    pub margin: f64,
}

enum Inside {
    Nearest(Tree, Vec<f64>),
    Patches(Basis, Vec<Patch>),
}

impl Scattered {
    /// `points` are distinct and follow each other; `lines` are their values along each axis.
    pub fn new(
        points: Vec<f64>,
        values: Vec<f64>,
        lines: &[Vec<f64>],
        method: Interpolation,
    ) -> Self {
        let (dimension, count) = (lines.len(), values.len());
        let (power, degree) = match method {
            Interpolation::Cubic => (5, if dimension <= 3 { 3 } else { 2 }),
            Interpolation::Linear | Interpolation::Nearest => (1, 1),
        };
        let mut monomials = up_to(&vec![degree; dimension]);
        monomials.retain(|powers| powers.iter().sum::<usize>() <= degree);
        monomials.sort_by_key(|powers| powers.iter().sum::<usize>());
        let basis = Basis { power, monomials };
        let size = 20 * dimension;
        let (frame, tree) = even_frame(&points, lines, size);

        let (mut centres, mut squares, mut patches) = (Vec::new(), Vec::new(), Vec::new());
        let varying = lines.iter().filter(|line| line.len() > 1).count();
        let mut covered = vec![false; count];
        for index in 0..count {
            if covered[index] {
                continue;
            }
            let centre = tree.point(index);
            let ball = |size: usize| {
                let members = tree.nearest(centre, size);
                // A ball that holds all the points has no neighbour to stop at, so it spans their box.
                let square = members[members.len() - 1].0 * if count <= size { 4.0 } else { 1.0 };
                let node = |m: &(f64, usize)| relative(tree.point(m.1), centre, square.sqrt());
                let nodes: Vec<f64> = members.iter().flat_map(node).collect();
                (members, square, nodes)
            };
            // Points along one track say nothing of the slope across it.
            let mut growing = [1, 2, 4].into_iter().map(|factor| ball(factor * size));
            let solid = growing.find(|(_, _, nodes)| basis.slopes(nodes) >= varying);
            let (members, square, nodes) = solid.unwrap_or_else(|| ball(size));
            for &(distance, member) in &members {
                covered[member] |= distance <= CORE * CORE * square;
            }
            centres.extend(centre);
            squares.push(square);
            if method != Interpolation::Nearest {
                let values: Vec<f64> = members.iter().map(|m| values[m.1]).collect();
                patches.push(basis.fit(nodes, &values));
            }
        }
        Self {
            frame,
            balls: Balls::new(Tree::new(centres, dimension), squares),
            inside: match method {
                Interpolation::Nearest => Inside::Nearest(tree, values),
                _ => Inside::Patches(basis, patches),
            },
            margin: (count as f64).powf(-1.0 / dimension as f64),
        }
    }

    /// The derivative of the given order along each axis, as a function of the point.
    pub fn derivative(&self, orders: &[usize]) -> impl FnMut(&[f64]) -> f64 {
        let series = Series::new(orders);
        let units = self.frame.iter().zip(orders);
        let factor = units.fold(factorial(orders), |f, (axis, &n)| f / axis.1.powi(n as i32));
        let is_value = orders.iter().all(|&order| order == 0);
        move |point| {
            let place: Vec<f64> = in_frame(point, &self.frame).collect();
            let balls = self.balls.around(&place);
            match &self.inside {
                _ if balls.is_empty() => f64::NAN,
                Inside::Nearest(tree, values) if is_value => values[tree.nearest(&place, 1)[0].1],
                Inside::Nearest(..) => 0.0,
                Inside::Patches(basis, patches) => {
                    let (mut blend, mut total) = (series.zero(), series.zero());
                    for ball in balls {
                        let (centre, radius) =
                            (self.balls.centres.point(ball), self.balls.radius(ball));
                        let x: Vec<f64> = relative(&place, centre, radius).collect();
                        let rest = 1.0 - squared_distance(&place, centre) / (radius * radius);
                        let (mut patch, mut weight) = (series.zero(), series.zero());
                        patches[ball].expand(basis, &series, &x, &mut patch);
                        series.add_radial(&mut weight, &x, |k| fade(rest, k));
                        series.stretch(&mut patch, radius);
                        series.stretch(&mut weight, radius);
                        series.add_product(&mut blend, &weight, &patch);
                        total.iter_mut().zip(weight).for_each(|(sum, w)| *sum += w);
                    }
                    series.divide(&mut blend, &total);
                    factor * blend[blend.len() - 1]
                }
            }
        }
    }
}

/// The k-th derivative of a ball's weight by r², where `rest` is `1 − r²`.
fn fade(rest: f64, k: usize) -> f64 {
    (-1f64).powi(k as i32) * falling(FADE as f64, k) * rest.powi(FADE.saturating_sub(k) as i32)
}

fn relative(point: &[f64], centre: &[f64], radius: f64) -> impl Iterator<Item = f64> {
    point.iter().zip(centre).map(move |(x, c)| (x - c) / radius)
}

fn in_frame(points: &[f64], frame: &[(f64, f64)]) -> impl Iterator<Item = f64> {
    let scaled = |(x, (origin, unit)): (&f64, &(f64, f64))| (x - origin) / unit;
    points.iter().zip(frame.iter().cycle()).map(scaled)
}

/// Axes may have any units, and one mesh may be saved at few times or a few probes at many. So an
/// axis along which a point's `size` neighbours hardly spread is shrunk until they do.
fn even_frame(points: &[f64], lines: &[Vec<f64>], size: usize) -> (Vec<(f64, f64)>, Tree) {
    const ROUNDS: usize = 16;
    const PROBES: usize = 61;
    const FEW: usize = PROBES / 10;
    let (dimension, count) = (lines.len(), points.len() / lines.len());
    let extent = |at: &Vec<f64>| match at[..] {
        [first, .., last] => (first, last - first),
        _ => (at[0], 1.0),
    };
    let mut frame: Vec<_> = lines.iter().map(extent).collect();
    let mut round = 0;
    loop {
        let tree = Tree::new(in_frame(points, &frame).collect(), dimension);
        // The number of neighbourhoods that are flat along each axis.
        let mut flat = vec![0; dimension];
        for probe in 0..PROBES {
            let centre = tree.point(probe * count / PROBES);
            let members = tree.nearest(centre, size);
            let square: f64 = members.iter().map(|member| member.0).sum();
            let radius = members[members.len() - 1].0.sqrt();
            // Shrinking an axis that a neighbourhood spans already would only flatten it further.
            let is_long = |&axis: &usize| {
                lines[axis].len() > 1 && extent(&lines[axis]).1 / frame[axis].1 > 0.5 * radius
            };
            for axis in (0..dimension).filter(is_long) {
                let along = |m: &(f64, usize)| (tree.point(m.1)[axis] - centre[axis]).powi(2);
                let share = members.iter().map(along).sum::<f64>() / square;
                flat[axis] += usize::from(share < 0.25 / dimension as f64);
            }
        }
        round += 1;
        if round == ROUNDS || flat.iter().all(|&flat| flat <= FEW) {
            return (frame, tree);
        }
        for (axis, _) in frame.iter_mut().zip(flat).filter(|a| a.1 > FEW) {
            axis.1 *= 2.0;
        }
    }
}
