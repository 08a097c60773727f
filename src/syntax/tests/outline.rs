//! Prints a tree on one line, with brackets around every operation.

use crate::syntax::ast::*;

fn list<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn maybe<T>(item: &Option<T>, prefix: &str, show: impl Fn(&T) -> String) -> String {
    item.as_ref()
        .map_or(String::new(), |item| format!("{prefix}{}", show(item)))
}

fn name(name: &Name) -> String {
    name.text.clone()
}

fn names(names: &[Name]) -> String {
    format!("<{}>", list(names, ", ", name))
}

fn chain<Op: Copy>(first: &Expr, rest: &[(Op, Expr)], sign: impl Fn(Op) -> &'static str) -> String {
    let rest = list(rest, "", |(op, next)| {
        format!(" {} {}", sign(*op), expr(next))
    });
    format!("({}{rest})", expr(first))
}

pub fn expr(node: &Expr) -> String {
    match &node.kind {
        ExprKind::Number(value) => value.to_string(),
        ExprKind::Name(name) => name.clone(),
        ExprKind::Text(text) => format!("{text:?}"),
        ExprKind::Vector(items) => format!("[{}]", list(items, ", ", expr)),
        ExprKind::Call {
            function,
            arguments,
        } => {
            format!("{}({})", function.text, list(arguments, ", ", argument))
        }
        ExprKind::Apply { base, arguments } => {
            format!("{}@({})", expr(base), list(arguments, ", ", argument))
        }
        ExprKind::Index { base, indices } => {
            format!("{}[{}]", expr(base), list(indices, ", ", expr))
        }
        ExprKind::Negate(inner) => format!("(-{})", expr(inner)),
        ExprKind::Not(inner) => format!("(not {})", expr(inner)),
        ExprKind::Power { base, exponent } => format!("({} ^ {})", expr(base), expr(exponent)),
        ExprKind::Sum(first, rest) => chain(first, rest, |op| ["+", "-"][op as usize]),
        ExprKind::Product(first, rest) => chain(first, rest, |op| ["*", "/"][op as usize]),
        ExprKind::Compare(first, rest) => {
            chain(first, rest, |op| ["<", "<=", ">", ">="][op as usize])
        }
        ExprKind::And(all) => format!("({})", list(all, " and ", expr)),
        ExprKind::Or(all) => format!("({})", list(all, " or ", expr)),
        ExprKind::Intersection(all) => format!("({})", list(all, " & ", expr)),
    }
}

fn interval(interval: &Interval) -> String {
    format!("{} to {}", expr(&interval.lo), expr(&interval.hi))
}

fn argument(argument: &Argument) -> String {
    match &argument.kind {
        ArgumentKind::Positional(value) => expr(value),
        ArgumentKind::Named { name, index, value } => {
            format!("{}{}: {}", name.text, maybe(index, "#", expr), expr(value))
        }
        ArgumentKind::Range { variable, range } => {
            format!("{} counts {}", variable.text, interval(range))
        }
        ArgumentKind::Over {
            variable,
            interval: ends,
        } => format!("{} over {}", variable.text, interval(ends)),
        ArgumentKind::In(shape) => format!("in {}", expr(shape)),
        ArgumentKind::On(all) => parts(all),
    }
}

fn parts(parts: &[Part]) -> String {
    let part = |part: &Part| match part {
        Part::Plane { coordinate, value } => format!("plane {} {}", expr(coordinate), expr(value)),
        Part::Surface(shape) => format!("surface {}", expr(shape)),
        Part::Rest(_) => "rest".to_owned(),
    };
    format!("on {}", list(parts, " | ", part))
}

fn declared(all: &[Declared]) -> String {
    list(all, ", ", |one| {
        name(&one.name) + &maybe(&one.size, "#", expr) + &maybe(&one.arguments, "", |a| names(a))
    })
}

fn condition(condition: &Condition) -> String {
    let region = maybe(&condition.region, " ", |clause| match &clause.value {
        Region::In(shape) => format!("in {}", expr(shape)),
        Region::On(all) => parts(all),
        Region::Between(first, second) => format!("between {}, {}", expr(first), expr(second)),
    });
    format!(
        "{:?}{}: {} = {}{region}{}",
        condition.kind,
        maybe(&condition.label, " ", name),
        expr(&condition.lhs),
        expr(&condition.rhs),
        maybe(&condition.filter, " where ", |clause| expr(&clause.value)),
    )
}

fn options(entries: &[Entry]) -> String {
    format!(
        "{{{}}}",
        list(entries, ", ", |e| name(&e.key)
            + &maybe(&e.value, ": ", value))
    )
}

fn value(item: &Value) -> String {
    match item {
        Value::Expr(inner) => expr(inner),
        Value::Text(text) => format!("text {:?}", text.text),
        Value::List(items, _) => format!("list [{}]", list(items, ", ", value)),
        Value::Map(entries, _) => options(entries),
    }
}

pub fn statement(statement: &Statement) -> String {
    use StatementKind as Kind;
    let defines = |what, name: &Name, value| format!("{what} {} = {}", name.text, expr(value));
    let axes = |what, axes: &Coordinates| {
        let periodic = maybe(&axes.periodic, " periodic", |_| String::new());
        format!(
            "{what} {} over {}{periodic}",
            declared(&axes.names),
            interval(&axes.interval)
        )
    };
    let body = match &statement.kind {
        Kind::Const { name, value } => defines("Const", name, value),
        Kind::Shape { name, value } => defines("Shape", name, value),
        Kind::Ansatz { name, value } => defines("Ansatz", name, value),
        Kind::Guess { name, value } => defines("Guess", name, value),
        Kind::Exact { name, value } => defines("Exact", name, value),
        Kind::Output { name, value } => defines("Output", name, value),
        Kind::Eigenvalue { .. } | Kind::Objective { .. } | Kind::Constraint { .. } => {
            statement.keyword.text.clone()
        }
        Kind::Time(coordinates) => axes("Time", coordinates),
        Kind::Space(coordinates) => axes("Space", coordinates),
        Kind::Parameter(coordinates) => axes("Parameter", coordinates),
        Kind::Field { fields, shape } => {
            format!("Field {}{}", declared(fields), maybe(shape, " in ", expr))
        }
        Kind::Unknown {
            name,
            guess,
            bounds,
            ..
        } => defines("Unknown", name, guess) + &maybe(bounds, " within ", interval),
        Kind::Let {
            name,
            parameters,
            value,
        } => format!("Let {}{} = {}", name.text, names(parameters), expr(value)),
        Kind::Table { tables, file } => format!("Table {} from {:?}", declared(tables), file.text),
        Kind::Domain(shape) => format!("Domain {}", expr(shape)),
        Kind::Coordinates { system, arguments } => {
            format!("Coordinates {}{}", system.text, names(arguments))
        }
        Kind::Condition(inner) => condition(inner),
        Kind::Observe {
            label,
            names: fields,
            file,
            filter,
        } => format!(
            "Observe{}: {} from {:?}{}",
            maybe(label, " ", name),
            names(fields),
            file.text,
            maybe(filter, " where ", |clause| expr(&clause.value)),
        ),
        Kind::Reference {
            names: fields,
            file,
        } => format!("Reference {} from {:?}", names(fields), file.text),
        Kind::SpectralReference => "SpectralReference".to_owned(),
        Kind::Network { name: label, kind } => {
            format!("Network{}: {}", maybe(label, " ", name), kind.text)
        }
        Kind::Train { optimizer } => format!("Train {}", optimizer.text),
    };
    if statement.options.is_empty() {
        body
    } else {
        format!("{body} {}", options(&statement.options))
    }
}
