//! What `pdec explain` writes for other programs: a LaTeX document and a Graphviz graph.

use std::io::{self, Write};

use crate::diagnostic::Result;
use crate::latex;
use crate::problem::Problem;
use crate::symbolic::{Binary, Expr, Node};

pub fn latex(problem: &Problem) -> Result<String> {
    let mut out = String::from("\\documentclass{article}\n\\usepackage{amsmath}\n");
    out += "\\allowdisplaybreaks\n\\begin{document}\n";
    for term in &problem.terms {
        let mut split = problem.split(term);
        let gradient = split.gradient(|graph, e| latex::expression(problem, graph, e))?;
        let print = |&e: &Expr| latex::expression(problem, &split.graph, e);
        let tuple = |items: Vec<String>| format!("\\left({}\\right)", items.join(",\\; "));
        let phi = (split.phi.iter()).map(|(field, by)| latex::derivative(problem, *field, by));
        let phi = phi.chain(split.joined.iter().map(print)).collect();
        let mut rows = latex::term(problem, term);
        rows.push(format!("z = \\Phi = {}", tuple(phi)));
        for (i, (r, slopes)) in split.r.iter().zip(gradient).enumerate() {
            let name = match split.r.len() {
                1 => "R".to_owned(),
                _ => format!("R_{{{}}}", i + 1),
            };
            rows.push(format!("{name} = {}", print(r)));
            let slopes = tuple(slopes);
            rows.push(format!("\\nabla {name} = {slopes}"));
        }
        let label = latex::upright(&term.label);
        out += &format!("\n\\noindent ${label}$: {}\n", split.class);
        out += &format!("\\begin{{align*}}\n  & {}\n", rows.join(" \\\\\n  & "));
        out += "\\end{align*}\n";
    }
    Ok(out + "\n\\end{document}\n")
}

/// One box for each term, in which values flow from Φ down to R.
pub fn write_dot(out: &mut dyn Write, problem: &Problem) -> io::Result<()> {
    writeln!(out, "digraph terms {{\n  node [height=0.3, width=0.4];")?;
    for (t, term) in problem.terms.iter().enumerate() {
        let split = problem.split(term);
        let graph = &split.graph;
        let print = |e| graph.print(e, |leaf| problem.leaf_name(leaf));
        let title = quoted(&format!("{}: {}", term.label, split.class));
        writeln!(out, "  subgraph cluster_{t} {{\n    label={title};")?;
        for e in graph.reachable(&split.r) {
            let node = graph.node(e);
            let (label, style) = match (node, operator(node)) {
                (_, Some(operator)) => (operator, ""),
                (&Node::Input(i), _) => {
                    let read = match split.phi.get(i) {
                        Some((field, by)) => problem.derivative_name(*field, by),
                        None => print(split.joined[i - split.phi.len()]),
                    };
                    let style = ", shape=box, style=filled, fillcolor=lightblue";
                    (format!("{} = {read}", print(e)), style)
                }
                _ => (print(e), ", shape=box"),
            };
            writeln!(out, "    t{t}n{} [label={}{style}];", e.0, quoted(&label))?;
            let numbered = node.operands().count() > 1 && !commutes(node);
            for (operand, position) in node.operands().zip(1..) {
                write!(out, "    t{t}n{} -> t{t}n{}", operand.0, e.0)?;
                if numbered {
                    write!(out, " [label=\" {position}\", fontsize=9]")?;
                }
                writeln!(out, ";")?;
            }
        }
        for (r, i) in split.r.iter().zip(1..) {
            let index = if split.r.len() > 1 {
                format!("[{i}]")
            } else {
                String::new()
            };
            writeln!(
                out,
                "    t{t}r{i} [label=\"R{index}\", shape=box, style=bold];"
            )?;
            writeln!(out, "    t{t}n{} -> t{t}r{i};", r.0)?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

fn operator(node: &Node) -> Option<String> {
    let sign = match node {
        Node::Powi(_, exponent) => return Some(format!("^{exponent}")),
        Node::Table(lookup) => return Some(lookup.spelling()),
        Node::Add(..) => "+",
        Node::Sub(..) | Node::Neg(_) => "−",
        Node::Mul(..) => "×",
        Node::Div(..) => "/",
        Node::Unary(op, _) => op.name(),
        Node::Binary(op, ..) => op.name(),
        Node::Select(..) => "if",
        _ => return None,
    };
    Some(sign.to_owned())
}

fn commutes(node: &Node) -> bool {
    use Binary::{And, Max, Min, Or};
    matches!(
        node,
        Node::Add(..) | Node::Mul(..) | Node::Binary(Min | Max | And | Or, ..)
    )
}

/// A label that Graphviz shows letter for letter, cut short if it is long.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 120;
    let mut out = String::from('"');
    for c in text.chars().take(LONGEST) {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '&' => out.push_str("&amp;"),
            _ if c.is_control() => out.push('\u{fffd}'),
            _ => out.push(c),
        }
    }
    out.extend(text.chars().nth(LONGEST).map(|_| '…'));
    out + "\""
}

#[test]
fn a_label_stays_text() {
    assert_eq!(quoted("a\"\\N&lt;<b>ν"), r#""a\"\\N&amp;lt;<b>ν""#);
}
