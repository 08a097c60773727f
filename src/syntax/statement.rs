//! Builds statements and their options from what the grammar matched.

use rustc_hash::FxHashSet;

use super::ast::{
    Clause, Condition, ConditionKind, Coordinates, Declared, Entry, Expr, ExprKind, Interval, Name,
    Region, Statement, StatementKind, Text, Value,
};
use super::expression::{expression, parts};
use super::grammar::{Children, Node, Rule, mismatch};
use crate::diagnostic::{Diagnostic, Result};

pub fn statement(mut line: Children) -> Result<Statement> {
    let body = line.required()?;
    let rule = body.rule();
    let mut body = body.children();
    let keyword = body.required()?.name();
    let kind = kind(rule, &keyword.text, &mut body)?;
    let options = line
        .optional(Rule::options)
        .map(options)
        .transpose()?
        .unwrap_or_default();
    Ok(Statement {
        keyword,
        kind,
        options,
        span: line.span,
    })
}

fn kind(rule: Rule, keyword: &str, body: &mut Children) -> Result<StatementKind> {
    Ok(match rule {
        Rule::definition => {
            let (name, value) = (body.required()?.name(), body.expression()?);
            match keyword {
                "const" => StatementKind::Const { name, value },
                "shape" => StatementKind::Shape { name, value },
                "ansatz" => StatementKind::Ansatz { name, value },
                "guess" => StatementKind::Guess { name, value },
                "exact" => StatementKind::Exact { name, value },
                _ => StatementKind::Output { name, value },
            }
        }
        Rule::coordinate => {
            let coordinates = Coordinates {
                names: declarations(body, Rule::sized)?,
                interval: interval(body)?,
                periodic: body.optional(Rule::PERIODIC).map(|word| word.span()),
                values: Vec::new(),
            };
            match keyword {
                "time" => StatementKind::Time(coordinates),
                "space" => StatementKind::Space(coordinates),
                _ => StatementKind::Parameter(coordinates),
            }
        }
        Rule::listed => {
            let (name, list) = (body.required()?.name(), body.seek(Rule::vector)?);
            let span = list.span();
            let values: Vec<Expr> = list.children().map(expression).collect::<Result<_>>()?;
            let (lo, hi) = values
                .first()
                .cloned()
                .zip(values.last().cloned())
                .ok_or_else(|| mismatch(span))?;
            let declared = Declared {
                span: name.span,
                name,
                size: None,
                columns: None,
                arguments: None,
            };
            StatementKind::Parameter(Coordinates {
                names: vec![declared],
                interval: Interval { lo, hi, span },
                periodic: None,
                values,
            })
        }
        Rule::field => StatementKind::Field {
            fields: declarations(body, Rule::declared)?,
            shape: body
                .optional(Rule::IN)
                .map(|_| body.expression())
                .transpose()?,
        },
        Rule::unknown => StatementKind::Unknown {
            name: body.required()?.name(),
            size: body
                .optional(Rule::index)
                .map(|it| it.children().expression())
                .transpose()?,
            guess: body.expression()?,
            bounds: body
                .optional(Rule::IN)
                .map(|_| interval(body))
                .transpose()?,
        },
        Rule::function => StatementKind::Let {
            name: body.required()?.name(),
            parameters: parameters(body).unwrap_or_default(),
            value: body.expression()?,
        },
        Rule::table => StatementKind::Table {
            tables: declarations(body, Rule::declared)?,
            file: file(body)?,
        },
        Rule::domain => StatementKind::Domain(body.expression()?),
        Rule::system => StatementKind::Coordinates {
            system: body.required()?.name(),
            arguments: parameters(body).unwrap_or_default(),
        },
        Rule::condition => StatementKind::Condition(Box::new(condition(keyword, body)?)),
        Rule::observation => StatementKind::Observe {
            label: label(body),
            names: body.names(),
            file: file(body)?,
            filter: filter(body)?,
        },
        Rule::reference => StatementKind::Reference {
            names: body.names(),
            file: file(body)?,
        },
        Rule::eigenvalue => StatementKind::Eigenvalue {
            name: body.required()?.name(),
        },
        Rule::objective => StatementKind::Objective {
            value: body.expression()?,
            is_maximum: keyword == "maximize",
        },
        Rule::constraint => StatementKind::Constraint {
            label: label(body),
            test: body.expression()?,
        },
        Rule::spectral => StatementKind::SpectralReference,
        Rule::network => StatementKind::Network {
            name: label(body),
            kind: body.required()?.name(),
        },
        Rule::train => StatementKind::Train {
            optimizer: body.required()?.name(),
        },
        _ => return Err(mismatch(body.span)),
    })
}

fn declarations(body: &mut Children, rule: Rule) -> Result<Vec<Declared>> {
    let declared = |node: Node| {
        let mut parts = node.children();
        let name = parts.required()?.name();
        let mut size = || {
            let index = parts.optional(Rule::index);
            index.map(|i| i.children().expression()).transpose()
        };
        Ok(Declared {
            name,
            size: size()?,
            columns: size()?,
            arguments: parameters(&mut parts),
            span: parts.span,
        })
    };
    body.repeated(rule).map(declared).collect()
}

fn parameters(body: &mut Children) -> Option<Vec<Name>> {
    body.optional(Rule::parameters)
        .map(|list| list.children().names())
}

fn interval(body: &mut Children) -> Result<Interval> {
    let mut ends = body.seek(Rule::interval)?.children();
    Ok(Interval {
        lo: ends.expression()?,
        hi: ends.expression()?,
        span: ends.span,
    })
}

fn file(body: &mut Children) -> Result<Text> {
    Ok(body.seek(Rule::text)?.string())
}

fn label(body: &mut Children) -> Option<Name> {
    body.optional(Rule::label)?.children().names().pop()
}

fn condition(keyword: &str, body: &mut Children) -> Result<Condition> {
    Ok(Condition {
        kind: match keyword {
            "equation" => ConditionKind::Equation,
            "initial" => ConditionKind::Initial,
            "boundary" => ConditionKind::Boundary,
            "interface" => ConditionKind::Interface,
            _ => ConditionKind::Condition,
        },
        label: label(body),
        lhs: body.expression()?,
        rhs: body.expression()?,
        region: region(body)?,
        filter: filter(body)?,
    })
}

fn region(body: &mut Children) -> Result<Option<Clause<Region>>> {
    let rules = [Rule::inside, Rule::parts, Rule::between];
    let Some(node) = rules.into_iter().find_map(|rule| body.optional(rule)) else {
        return Ok(None);
    };
    let span = node.span();
    let value = match node.rule() {
        Rule::inside => Region::In(node.children().expression()?),
        Rule::parts => Region::On(parts(node)?),
        _ => {
            let mut shapes = node.children();
            Region::Between(shapes.expression()?, shapes.expression()?)
        }
    };
    Ok(Some(Clause { value, span }))
}

fn filter(body: &mut Children) -> Result<Option<Clause<Expr>>> {
    let clause = |node: Node| {
        Ok(Clause {
            span: node.span(),
            value: node.children().expression()?,
        })
    };
    body.optional(Rule::filter).map(clause).transpose()
}

fn options(node: Node) -> Result<Vec<Entry>> {
    let mut seen = FxHashSet::default();
    let mut entries = Vec::new();
    for entry in node.children() {
        let mut parts = entry.children();
        let key = parts.required()?.name();
        if !seen.insert(key.text.clone()) {
            let message = format!("the option `{}` is given twice", key.text);
            return Err(Diagnostic::error("duplicate-option", message)
                .at(key.span)
                .help("remove one of the two"));
        }
        let value = parts
            .optional(Rule::equals)
            .map(|_| value(parts.required()?))
            .transpose()?;
        entries.push(Entry { key, value });
    }
    Ok(entries)
}

fn value(node: Node) -> Result<Value> {
    let span = node.span();
    Ok(match node.rule() {
        Rule::options => Value::Map(options(node)?, span),
        Rule::duration => Value::Text(Text {
            text: node.text().trim_end().to_owned(),
            span,
        }),
        _ => literal(expression(node)?),
    })
}

fn literal(Expr { kind, span }: Expr) -> Value {
    match kind {
        ExprKind::Text(text) => Value::Text(Text { text, span }),
        ExprKind::Vector(items) => Value::List(items.into_iter().map(literal).collect(), span),
        kind => Value::Expr(Expr { kind, span }),
    }
}
