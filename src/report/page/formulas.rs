//! Each term as the spec states it, and typeset with its Φ and R.

use math_core::{LatexToMathML, MathDisplay};

use super::{Run, escaped, left_out, shortened, small};
use crate::latex;
use crate::problem::{Problem, Term};
use crate::symbolic::{Expr, Graph};
use crate::syntax::with_deep_stack;

const MAX_TERMS: usize = 100;
const MAX_COMPONENTS: usize = 9;
/// Entries of Φ.
const MAX_INPUTS: usize = 16;
/// Bytes of LaTeX. A longer formula is given as text, and cut to `MAX_TEXT` characters.
const MAX_LATEX: usize = 2000;
const MAX_TEXT: usize = 600;
/// Terms get no more formulas after this many bytes, or once their splits have walked this many nodes.
const MAX_BYTES: usize = 250_000;
const MAX_NODES: usize = 2_000_000;

pub fn terms(run: &Run) -> String {
    let (problem, summary) = (run.problem, run.summary);
    let (mut html, mut nodes) = (String::new(), 0);
    let measured = summary.losses.0.iter().zip(&summary.residuals.0);
    let terms = problem.terms.iter().zip(run.stated).zip(measured);
    for ((term, stated), ((_, loss), (_, residual))) in terms.take(MAX_TERMS) {
        nodes += problem.graph.len() * stated.len();
        let (class, formulas) = if html.len() < MAX_BYTES && nodes < MAX_NODES {
            let mut term = term.clone();
            term.residuals.clone_from(stated);
            formulas(problem, &term)
        } else {
            Default::default()
        };
        let statement = run.spec.text.get(term.span.start..term.span.end);
        html += &format!(
            "<article class=\"term\"><h3>{} <span class=\"remark\">{class}loss {} · \
             relative residual {}</span></h3>\n<pre>{}</pre>\n{formulas}</article>\n",
            escaped(&term.label),
            small(*loss),
            small(*residual),
            escaped(&shortened(statement.unwrap_or(""), MAX_TEXT)),
        );
    }
    html + &remark(left_out(problem.terms.len(), MAX_TERMS))
}

/// The term's class, and its formulas.
fn formulas(problem: &Problem, term: &Term) -> (String, String) {
    let split = problem.split(term);
    // Both notations of an expression: LaTeX, and text.
    let both = |graph: &Graph, e: Expr| {
        let text = graph.print(e, |leaf| problem.leaf_name(leaf));
        (latex::expression(problem, graph, e), text)
    };
    let mut html = String::new();
    for &residual in term.residuals.iter().take(MAX_COMPONENTS) {
        let (latex, text) = both(&problem.graph, residual);
        html += &formula(&format!("{latex} = 0"), &format!("{text} = 0"));
    }
    html += &remark(left_out(term.residuals.len(), MAX_COMPONENTS));

    let derivatives = split.phi.iter().map(|(field, by)| {
        let text = problem.derivative_name(*field, by);
        (latex::derivative(problem, *field, by), text)
    });
    let inputs = derivatives.chain(split.joined.iter().map(|&e| both(&split.graph, e)));
    let (mut latex, mut text): (Vec<_>, Vec<_>) = inputs.take(MAX_INPUTS).unzip();
    if split.phi.len() + split.joined.len() > MAX_INPUTS {
        latex.push("\\dots".to_owned());
        text.push("…".to_owned());
    }
    html += "<div class=\"split\">";
    html += &formula(
        &format!("z = \\Phi = \\left({}\\right)", latex.join(",\\; ")),
        &format!("z = Φ = ({})", text.join(", ")),
    );
    for (&r, number) in split.r.iter().take(MAX_COMPONENTS).zip(1..) {
        let index = match split.r.len() {
            1 => String::new(),
            _ => format!("_{number}"),
        };
        let (latex, text) = both(&split.graph, r);
        html += &formula(
            &format!("R{index} = {latex}"),
            &format!("R{index} = {text}"),
        );
    }
    (format!("{} · ", split.class), html + "</div>")
}

/// MathML, or the text where the LaTeX is too long or is refused.
pub fn formula(latex: &str, text: &str) -> String {
    let convert = || LatexToMathML::default().convert_with_local_state(latex, MathDisplay::Block);
    let typeset = (latex.len() <= MAX_LATEX).then(|| with_deep_stack(convert));
    match typeset {
        Some(Ok(typeset)) => format!("<div class=\"formula\">{}</div>\n", typeset.mathml),
        _ => format!(
            "<p class=\"plain\">{}</p>\n",
            escaped(&shortened(text, MAX_TEXT))
        ),
    }
}

fn remark(text: Option<String>) -> String {
    text.map_or(String::new(), |text| {
        format!("<p class=\"remark\">{text}</p>\n")
    })
}
