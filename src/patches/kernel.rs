//! Residuals and their slopes in Φ, compiled to a pass.

use crate::compile::{self, Ansatz, Pass};
use crate::network::patches::Degrees;
use crate::problem::{Gathering, Problem};
use crate::symbolic::{Expr, Graph};

/// The derivatives of one field that a kernel reads on one side.
pub struct Reader {
    pub side: usize,
    pub field: usize,
    pub derivatives: Vec<Degrees>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Leaf {
    /// A reader, and one of its derivatives.
    Field(usize, usize),
    Unknown(usize),
    Join(usize),
}

/// Its pass is given a row for each leaf: those of the readers, the unknowns and the joins in
/// turn. It gives the residuals, and then the slopes.
pub struct Kernel {
    pub pass: usize,
    pub outputs: usize,
    pub readers: Vec<Reader>,
    pub unknowns: Vec<usize>,
    pub joins: Vec<(Gathering, Kernel)>,
    /// The residual and the leaf of each slope that is not always 0.
    pub slopes: Vec<(usize, Leaf)>,
    pub is_linear: bool,
    /// Whether its data read the first coordinate.
    pub reads_time: bool,
}

impl Kernel {
    /// For residuals in the spec's own fields.
    pub fn of(
        problem: &Problem,
        ansatz: &Ansatz,
        graph: &mut Graph,
        residuals: &[Expr],
        passes: &mut Vec<Pass>,
    ) -> Self {
        let residuals = graph.fold_constants(residuals);
        let residuals = ansatz.substitute(graph, &residuals, problem);
        Self::new(problem, ansatz, graph, &residuals, passes)
    }

    pub fn reads_unknown(&self, index: usize) -> bool {
        self.unknowns.contains(&index) || self.joins.iter().any(|join| join.1.reads_unknown(index))
    }

    /// For residuals in the patches' outputs.
    pub fn new(
        problem: &Problem,
        ansatz: &Ansatz,
        graph: &mut Graph,
        residuals: &[Expr],
        passes: &mut Vec<Pass>,
    ) -> Self {
        let (mut given, reads, unknowns) = compile::given_leaves(graph, residuals);
        let (mut leaves, mut readers, fields) = (Vec::new(), Vec::new(), problem.fields.len());
        for (field, derivatives) in reads {
            leaves.extend((0..derivatives.len()).map(|k| Leaf::Field(readers.len(), k)));
            readers.push(Reader {
                side: field / fields,
                field: field % fields,
                derivatives,
            });
        }
        leaves.extend(unknowns.iter().map(|&index| Leaf::Unknown(index)));
        let mut joins = Vec::new();
        for gathering in Gathering::all(problem, graph, residuals) {
            given.push(gathering.leaf);
            leaves.push(Leaf::Join(joins.len()));
            let inner = Self::of(problem, ansatz, graph, &[gathering.body], passes);
            joins.push((gathering, inner));
        }

        let (mut outputs, mut slopes) = (residuals.to_vec(), Vec::new());
        for (index, &residual) in residuals.iter().enumerate() {
            for (slope, &leaf) in graph.slopes(residual, &given).into_iter().zip(&leaves) {
                if graph.value(slope) != Some(0.0) {
                    outputs.push(slope);
                    slopes.push((index, leaf));
                }
            }
        }
        let is_linear = residuals
            .iter()
            .all(|&it| !graph.holds_field(it) || graph.is_linear(it));
        passes.push(compile::pointwise(graph, &outputs, &given).0);
        let time = graph.coordinate(0);
        Self {
            reads_time: graph.reachable(residuals).contains(&time),
            pass: passes.len() - 1,
            outputs: residuals.len(),
            is_linear: is_linear && joins.iter().all(|join| join.1.is_linear),
            unknowns,
            readers,
            joins,
            slopes,
        }
    }
}
