//! An ONNX graph under construction. Equal nodes are made once, and unread ones are left out.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::proto;
use super::value::{Form, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::settings::Precision;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Real,
    Index,
    Flag,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Input(String),
    Constant {
        kind: Kind,
        shape: Vec<usize>,
        /// The bits of each entry as an f64.
        bits: Rc<[u64]>,
    },
    /// Its operands are earlier terms.
    Node(&'static str, Vec<usize>),
}

pub struct Builder {
    pub precision: Precision,
    terms: RefCell<Vec<Term>>,
    ids: RefCell<FxHashMap<Term, usize>>,
}

impl Builder {
    pub fn new(precision: Precision) -> Self {
        Self {
            precision,
            terms: RefCell::default(),
            ids: RefCell::default(),
        }
    }

    fn intern(&self, term: Term, kind: Kind, rows: usize) -> Value<'_> {
        let mut terms = self.terms.borrow_mut();
        let id = *(self.ids.borrow_mut().entry(term)).or_insert_with_key(|term| {
            terms.push(term.clone());
            terms.len() - 1
        });
        Value {
            builder: self,
            form: Form::Tensor { id, kind, rows },
        }
    }

    /// An input vector, as one row.
    pub fn input(&self, name: &str) -> Value<'_> {
        let vector = self.intern(Term::Input(name.to_owned()), Kind::Real, 1);
        self.node("Unsqueeze", &[vector, self.indices(&[0])], Kind::Real, 1)
    }

    pub fn number(&self, number: f64) -> Value<'_> {
        Value {
            builder: self,
            form: Form::Number(number),
        }
    }

    pub fn constant(&self, kind: Kind, shape: &[usize], entries: &[f64]) -> Value<'_> {
        let (shape, bits) = (
            shape.to_vec(),
            entries.iter().map(|x| x.to_bits()).collect(),
        );
        self.intern(Term::Constant { kind, shape, bits }, kind, 0)
    }

    pub fn indices(&self, indices: &[usize]) -> Value<'_> {
        let entries: Vec<f64> = indices.iter().map(|&index| index as f64).collect();
        self.constant(Kind::Index, &[indices.len()], &entries)
    }

    /// A node whose result has the given kind and rows. An operand that is a number is real.
    pub fn node(&self, op: &'static str, operands: &[Value], kind: Kind, rows: usize) -> Value<'_> {
        let operands = operands.iter().map(|operand| operand.id()).collect();
        self.intern(Term::Node(op, operands), kind, rows)
    }

    /// The graph from the inputs to the given rows, each as a vector.
    pub fn finish(&self, name: &str, outputs: &[(&str, Value)]) -> Result<proto::Graph> {
        let vector = |&(_, row): &(&str, Value)| {
            (self.node("Squeeze", &[row, self.indices(&[0])], Kind::Real, 1)).id()
        };
        let vectors: Vec<usize> = outputs.iter().map(vector).collect();
        let terms = self.terms.borrow();
        let mut read = vec![false; terms.len()];
        vectors.iter().for_each(|&id| read[id] = true);
        for (id, term) in terms.iter().enumerate().rev() {
            if let (true, Term::Node(_, operands)) = (read[id], term) {
                operands.iter().for_each(|&operand| read[operand] = true);
            }
        }
        // No name of a spec starts with a slash.
        let name_of = |id: usize| match &terms[id] {
            Term::Input(name) => name.clone(),
            _ => format!("/{id}"),
        };
        let node = |op: &str, operands: &[usize], output: String| proto::Node {
            input: operands.iter().map(|&id| name_of(id)).collect(),
            output: vec![output],
            op_type: op.to_owned(),
            attribute: axis(op).into_iter().collect(),
        };
        let real = self.data_type(Kind::Real);
        let mut graph = proto::Graph {
            name: name.to_owned(),
            ..Default::default()
        };
        for (id, term) in terms.iter().enumerate() {
            match term {
                Term::Input(name) => graph.input.push(proto::ValueInfo::vector(name, real)),
                _ if !read[id] => {}
                Term::Constant { kind, shape, bits } => {
                    let tensor = self.tensor(name_of(id), *kind, shape, bits)?;
                    graph.initializer.push(tensor);
                }
                Term::Node(op, operands) => graph.node.push(node(op, operands, name_of(id))),
            }
        }
        for (&(name, _), id) in outputs.iter().zip(vectors) {
            graph.node.push(node("Identity", &[id], name.to_owned()));
            graph.output.push(proto::ValueInfo::vector(name, real));
        }
        Ok(graph)
    }

    fn data_type(&self, kind: Kind) -> i32 {
        match (kind, self.precision) {
            (Kind::Real, Precision::F64) => proto::DOUBLE,
            (Kind::Real, Precision::F32) => proto::FLOAT,
            _ => proto::INT64,
        }
    }

    fn tensor(
        &self,
        name: String,
        kind: Kind,
        shape: &[usize],
        bits: &[u64],
    ) -> Result<proto::Tensor> {
        let (data_type, mut raw_data) = (self.data_type(kind), Vec::new());
        for x in bits.iter().copied().map(f64::from_bits) {
            match data_type {
                proto::DOUBLE => raw_data.extend(x.to_le_bytes()),
                proto::INT64 => raw_data.extend((x as i64).to_le_bytes()),
                // A function's table may overflow, since the function itself does so there.
                _ if shape.is_empty() && x.is_finite() && (x as f32).is_infinite() => {
                    let message = format!("the model holds the number {x:e}, too large for f32");
                    return Err(Diagnostic::error("export", message).help("use `--precision f64`"));
                }
                _ => raw_data.extend((x as f32).to_le_bytes()),
            }
        }
        Ok(proto::Tensor {
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type,
            name,
            raw_data,
        })
    }
}

/// The operators that need an axis: rows are stacked, and points are picked and put back.
fn axis(op: &str) -> Option<proto::Attribute> {
    let i = match op {
        "Concat" => 0,
        "GatherElements" | "ScatterElements" => 1,
        _ => return None,
    };
    Some(proto::Attribute {
        name: "axis".to_owned(),
        i,
        kind: proto::INT,
    })
}
