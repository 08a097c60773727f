//! The elimination tree of a block-sparse least-squares problem, by nested dissection.
//!
//! Rows `Σ Aᵢxᵢ = b` that touch k groups of columns are stretched (Grcar 1990) into k sets of rows
//! `√k (Aᵢxᵢ + λᵢ − λᵢ₋₁) = b/√k`, which leaves the solution as it is. Each group is then eliminated
//! alone, and only the links λ, which are far fewer, meet in the separators.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::staircase;

/// A separator leaves at least this share of the groups on each side.
const BALANCE: f64 = 0.3;

pub struct Group {
    pub columns: Range<usize>,
    /// Its place in space, which guides the dissection.
    pub centre: [f64; 4],
}

pub struct RowBlock {
    pub rows: Range<usize>,
    /// At least one, ascending.
    pub groups: Vec<usize>,
}

pub struct Pattern {
    pub groups: Vec<Group>,
    pub blocks: Vec<RowBlock>,
    /// The columns that any block may touch. They come last.
    pub shared: Range<usize>,
    /// For each group, its blocks and its position among their groups.
    pub parts: Vec<Vec<(usize, usize)>>,
    pub(super) root: Front,
    /// What a factorisation takes.
    pub flops: f64,
    pub bytes: f64,
}

/// A dense matrix in which some columns are eliminated. The others go on to its parent.
pub(super) struct Front {
    pub own: usize,
    pub columns: usize,
    /// The rows of the triangle that it passes on.
    pub passed: usize,
    pub kind: Kind,
    /// The operations for it and all below it.
    pub flops: f64,
    numbers: f64,
}

pub(super) enum Kind {
    /// For each of the group's parts, the columns of its links to the part before and after.
    Leaf {
        group: usize,
        links: Vec<[Option<usize>; 2]>,
    },
    /// Each child, and where the columns that it passes on stand.
    Join(Vec<(Front, Vec<usize>)>),
}

/// A block, and the position of the first of the two groups that it links.
type Link = (usize, usize);

struct Dissection<'a> {
    groups: &'a [Group],
    blocks: &'a [RowBlock],
    parts: &'a [Vec<(usize, usize)>],
    shared: usize,
    /// For each group, the links to each neighbour.
    neighbours: Vec<Vec<(usize, Link)>>,
    /// The depth of the separator that holds each link.
    depths: FxHashMap<Link, usize>,
    /// Scratch: each group's position in the set being split, if it is in it.
    positions: Vec<usize>,
}

impl Pattern {
    pub fn new(groups: Vec<Group>, blocks: Vec<RowBlock>, shared: Range<usize>) -> Self {
        let (mut parts, mut neighbours) = (
            vec![Vec::new(); groups.len()],
            vec![Vec::new(); groups.len()],
        );
        for (index, block) in blocks.iter().enumerate() {
            for (position, &group) in block.groups.iter().enumerate() {
                parts[group].push((index, position));
                if let Some(&next) = block.groups.get(position + 1) {
                    neighbours[group].push((next, (index, position)));
                    neighbours[next].push((group, (index, position)));
                }
            }
        }
        let mut dissection = Dissection {
            groups: &groups,
            blocks: &blocks,
            parts: &parts,
            shared: shared.len(),
            neighbours,
            depths: FxHashMap::default(),
            positions: vec![usize::MAX; groups.len()],
        };
        let (mut root, _) = dissection.front((0..groups.len()).collect(), 0);
        (root.own, root.passed) = (root.columns, 0);
        let (flops, bytes) = (root.flops, 8.0 * root.numbers);
        Self {
            groups,
            blocks,
            shared,
            parts,
            root,
            flops,
            bytes,
        }
    }

    pub fn rows(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.rows.end)
    }
}

impl Front {
    fn new(own: usize, columns: usize, mut begins: Vec<usize>, kind: Kind) -> Self {
        begins.sort_unstable();
        let (mut flops, mut numbers) = staircase::cost(&begins, columns);
        numbers += (own * columns) as f64;
        if let Kind::Join(children) = &kind {
            flops += children.iter().map(|child| child.0.flops).sum::<f64>();
            numbers += children.iter().map(|child| child.0.numbers).sum::<f64>();
        }
        let passed = begins.len().min(columns).saturating_sub(own);
        Self {
            own,
            columns,
            passed,
            kind,
            flops,
            numbers,
        }
    }
}

impl Dissection<'_> {
    fn size(&self, link: Link) -> usize {
        self.blocks[link.0].rows.len()
    }

    /// Puts links in their order of elimination, and gives each its first column from `start` on.
    fn lay_out(&self, links: &mut Vec<Link>, start: usize) -> (FxHashMap<Link, usize>, usize) {
        links.sort_unstable_by_key(|link| (std::cmp::Reverse(self.depths[link]), *link));
        links.dedup();
        let (mut columns, mut end) = (FxHashMap::default(), start);
        for &link in links.iter() {
            columns.insert(link, end);
            end += self.size(link);
        }
        (columns, end + self.shared)
    }

    /// The front of some groups, and the links that it passes on.
    fn front(&mut self, mut members: Vec<usize>, depth: usize) -> (Front, Vec<Link>) {
        if let [group] = members[..] {
            return self.leaf(group);
        }
        let at = self.split(&mut members);
        let upper = members.split_off(at);
        upper.iter().for_each(|&group| self.positions[group] = 0);
        for &(other, link) in members.iter().flat_map(|&group| &self.neighbours[group]) {
            if self.positions[other] == 0 {
                self.depths.insert(link, depth);
            }
        }
        upper
            .iter()
            .for_each(|&group| self.positions[group] = usize::MAX);

        let halves = [members, upper].map(|half| self.front(half, depth + 1));
        let mut links = [&halves[0].1[..], &halves[1].1].concat();
        let (first, columns) = self.lay_out(&mut links, 0);
        let (mut begins, mut children) = (Vec::new(), Vec::new());
        for (child, passed) in halves {
            let places = passed
                .iter()
                .flat_map(|link| first[link]..first[link] + self.size(*link));
            let places: Vec<usize> = places.chain(columns - self.shared..columns).collect();
            begins.extend(&places[..child.passed]);
            children.push((child, places));
        }
        let above = links.split_off(links.partition_point(|link| self.depths[link] == depth));
        let own = links.iter().map(|&link| self.size(link)).sum();
        (
            Front::new(own, columns, begins, Kind::Join(children)),
            above,
        )
    }

    fn leaf(&self, group: usize) -> (Front, Vec<Link>) {
        let own = self.groups[group].columns.len();
        let mut passed: Vec<Link> = self.neighbours[group].iter().map(|it| it.1).collect();
        let (first, columns) = self.lay_out(&mut passed, own);
        let (mut links, mut begins) = (Vec::new(), Vec::from_iter(0..own));
        for &(block, position) in &self.parts[group] {
            let sides = [position.wrapping_sub(1), position];
            links.push(sides.map(|side| first.get(&(block, side)).copied()));
            begins.extend(self.blocks[block].rows.clone().map(|_| 0));
        }
        begins.extend((columns - self.shared..columns).filter(|_| group == 0));
        (
            Front::new(own, columns, begins, Kind::Leaf { group, links }),
            passed,
        )
    }

    /// Sorts the members along the axis with the best cut, and gives the place of that cut.
    fn split(&mut self, members: &mut Vec<usize>) -> usize {
        let count = members.len();
        let least = ((BALANCE * count as f64) as usize).max(1);
        let mut best = (f64::INFINITY, count / 2, members.clone());
        for axis in 0..4 {
            let place = |group: usize| self.groups[group].centre[axis];
            if members
                .iter()
                .all(|&group| place(group) == place(members[0]))
            {
                continue;
            }
            members.sort_by(|&a, &b| place(a).total_cmp(&place(b)).then(a.cmp(&b)));
            members
                .iter()
                .enumerate()
                .for_each(|(at, &group)| self.positions[group] = at);
            let (mut cut, mut own) = (0.0, (f64::INFINITY, 0));
            for (at, &group) in members[..count - least].iter().enumerate() {
                for &(other, link) in &self.neighbours[group] {
                    match self.positions[other] {
                        usize::MAX => {}
                        later if later > at => cut += self.size(link) as f64,
                        _ => cut -= self.size(link) as f64,
                    }
                }
                let rating = (cut + 1.0) / ((at + 1) as f64 * (count - at - 1) as f64);
                if at + 1 >= least && rating < own.0 {
                    own = (rating, at + 1);
                }
            }
            if own.0 < best.0 {
                best = (own.0, own.1, members.clone());
            }
        }
        members
            .iter()
            .for_each(|&group| self.positions[group] = usize::MAX);
        *members = best.2;
        best.1
    }
}
