//! A `const`, `let`, `table`, `shape` or named network is never read, or a field, an `unknown` or a
//! `parameter` reaches no condition. Often a factor was left out of an equation. A field or an
//! `unknown` that reaches no condition is never trained, so its reported values mean nothing.
//!
//! The rule is silent for an `output`, and for a `let` that holds a field or an `unknown`, since
//! `pdec eval` can read those. A name in an option, a bound or an `exact` counts as read.
//! `check --fix` removes an unused definition and keeps its comments. It leaves a constant that this
//! run replaces with `--set`.
//!
//! ```pde
//! const k = 0.1
//! space x in [0, 1]
//! field u
//! equation -u_xx = 1
//! boundary u = 0
//! ```
//!
//! Use the name, or remove it:
//!
//! ```pde
//! const k = 0.1
//! space x in [0, 1]
//! field u
//! equation -k*u_xx = 1
//! boundary u = 0
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Diagnostic, Fix, Span};
use crate::lint::{Subject, allow};
use crate::problem::NamesRead;
use crate::syntax::ast::{Name, Statement, StatementKind};

const RULE: &str = "unused-name";

pub fn check(subject: &mut Subject) -> Vec<Diagnostic> {
    let subject = &*subject;
    let statements = subject.spec.statements.iter();
    let all: Vec<_> = statements
        .map(|it| (it, subject.problem.names_read(it)))
        .collect();
    let (unread, unreached) = (unread(subject, &all), unreached(subject, &all));
    [unread, unreached, idle_networks(subject)].concat()
}

fn idle_networks(subject: &Subject) -> Vec<Diagnostic> {
    let groups = subject.problem.trial.groups.iter();
    let used: FxHashSet<_> = groups.filter_map(|group| group.name.as_ref()).collect();
    let warning = |statement: &Statement| match &statement.kind {
        StatementKind::Network {
            name: Some(Name { text, span }),
            ..
        } if !used.contains(text) => {
            let message = format!("no field uses the network `{text}`");
            let help = format!("give a field the option `{{ network = {text} }}`, or remove it");
            Some(Diagnostic::warning(RULE, message).at(*span).help(help))
        }
        _ => None,
    };
    subject.spec.statements.iter().filter_map(warning).collect()
}

/// What a statement defines for others to read.
fn defined(statement: &Statement) -> Vec<&Name> {
    match &statement.kind {
        StatementKind::Const { name, .. }
        | StatementKind::Let { name, .. }
        | StatementKind::Shape { name, .. } => vec![name],
        StatementKind::Table { tables, .. } => tables.iter().map(|table| &table.name).collect(),
        _ => Vec::new(),
    }
}

/// The roots, and all that they lead to.
fn closure<K: Copy + Eq + std::hash::Hash>(
    mut pending: Vec<K>,
    next: impl Fn(K) -> Vec<K>,
) -> FxHashSet<K> {
    let mut reached = FxHashSet::default();
    while let Some(key) = pending.pop() {
        if reached.insert(key) {
            pending.extend(next(key));
        }
    }
    reached
}

fn unread(subject: &Subject, all: &[(&Statement, NamesRead)]) -> Vec<Diagnostic> {
    let (mut definitions, mut roots, mut names) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (statement, reads) in all {
        let own = defined(statement);
        if own.is_empty() {
            roots.extend(reads.names.iter().copied());
        }
        for name in own {
            definitions.insert(name.text.as_str(), (*statement, &reads.names));
            if subject.problem.is_trained(&name.text) {
                roots.push(name.text.as_str());
            }
            names.push(name);
        }
    }
    let reads = |name| {
        definitions
            .get(name)
            .map_or(Vec::new(), |own| own.1.clone())
    };
    let live = closure(roots, reads);
    names.retain(|name| !live.contains(name.text.as_str()));
    if names.is_empty() {
        return Vec::new();
    }
    // A name that is allowed stays, and so must all that it reads.
    let probes = names
        .iter()
        .map(|name| Diagnostic::warning(RULE, "").at(name.span));
    let warned = allow::filter(subject.text, subject.spec, probes.collect());
    let warned: FxHashSet<Span> = warned.iter().filter_map(|warning| warning.span).collect();
    let allowed = names.iter().filter(|name| !warned.contains(&name.span));
    let kept = closure(allowed.map(|name| name.text.as_str()).collect(), reads);
    names.retain(|name| !kept.contains(name.text.as_str()));

    let mut readers: FxHashMap<&str, Vec<&str>> = names
        .iter()
        .map(|name| (name.text.as_str(), Vec::new()))
        .collect();
    for name in &names {
        for read in reads(name.text.as_str()) {
            readers
                .entry(read)
                .and_modify(|readers| readers.push(&name.text));
        }
    }
    let is_removable = |name: &str| {
        defined(definitions[name].0).len() == 1 && subject.problem.replacement(name).is_none()
    };
    // With a name go those that only it reads.
    let removal = |name| {
        let (mut pending, mut edits, mut gone) = (vec![name], Vec::new(), FxHashMap::default());
        while let Some(name) = pending.pop() {
            edits.push(without(subject, definitions[name].0.span));
            pending.extend(reads(name).into_iter().filter(|&read| {
                let count = gone.entry(read).or_insert(0);
                *count += 1;
                readers
                    .get(read)
                    .is_some_and(|all| all.len() == *count && is_removable(read))
            }));
        }
        edits.sort();
        edits
    };
    let mut found = Vec::new();
    for Name { text: name, span } in names {
        let keyword = &definitions[name.as_str()].0.keyword.text;
        let warning = |message: String| Diagnostic::warning(RULE, message).at(*span);
        if let Some(reader) = readers[name.as_str()].first() {
            let message = format!(
                "the `{keyword}` `{name}` is read only by unused names, such as `{reader}`"
            );
            found.push(warning(message).help(format!("use `{reader}`, or remove both")));
            continue;
        }
        let mut warning = warning(format!("the `{keyword}` `{name}` is never read"))
            .help("use it where it was meant, or remove it");
        if is_removable(name) {
            warning = warning.fix(Fix {
                title: format!("Remove `{name}`"),
                edits: removal(name.as_str()),
                safe: true,
            });
        }
        found.push(warning);
    }
    found
}

/// The edit that removes a statement. Its line goes too, unless a comment stays there.
fn without(subject: &Subject, statement: Span) -> (Span, String) {
    let (text, comments) = (subject.text, &subject.spec.comments);
    let start = text[..statement.start].trim_end_matches([' ', '\t']).len();
    let rest = text[statement.end..].find('\n');
    let end = rest.map_or(text.len(), |length| statement.end + length + 1);
    let first = comments.partition_point(|comment| comment.start < start);
    let inside = comments[first..]
        .iter()
        .take_while(|comment| comment.start < end);
    let kept = inside.flat_map(|comment| [&text[comment.start..comment.end], "\n"]);
    (Span::new(start, end), kept.collect())
}

fn unreached(subject: &Subject, all: &[(&Statement, NamesRead)]) -> Vec<Diagnostic> {
    // A key is a name, and whether it stands for that name's exact solution.
    fn keys<'a>(reads: &NamesRead<'a>) -> impl Iterator<Item = (&'a str, bool)> {
        let exact = reads.exact.iter().map(|&name| (name, true));
        reads.names.iter().map(|&name| (name, false)).chain(exact)
    }
    let (mut definitions, mut roots, mut observes) = (FxHashMap::default(), Vec::new(), false);
    for (statement, reads) in all {
        let mut define = |name, is_exact| definitions.insert((name, is_exact), reads);
        match &statement.kind {
            StatementKind::Condition(_)
            | StatementKind::Observe { .. }
            | StatementKind::Domain(_)
            | StatementKind::Objective { .. }
            | StatementKind::Constraint { .. } => {
                observes |= matches!(statement.kind, StatementKind::Observe { .. });
                roots.extend(keys(reads));
            }
            StatementKind::Ansatz { name, .. } | StatementKind::Output { name, .. } => {
                _ = define(name.text.as_str(), false)
            }
            StatementKind::Exact { name, .. } => _ = define(name.text.as_str(), true),
            StatementKind::Field { shape: Some(_), .. } => roots.extend(keys(reads)),
            _ => defined(statement)
                .iter()
                .for_each(|name| _ = define(name.text.as_str(), false)),
        }
    }
    let reached = closure(roots, |key| {
        definitions
            .get(&key)
            .map_or(Vec::new(), |reads| keys(reads).collect())
    });
    let mut found = Vec::new();
    for statement in &subject.spec.statements {
        let (names, effect): (Vec<&Name>, _) = match &statement.kind {
            StatementKind::Field { fields, .. } => (
                fields.iter().map(|it| &it.name).collect(),
                "it is never trained",
            ),
            StatementKind::Unknown { name, .. } => (vec![name], "it stays at its guess"),
            // Observations have a value of each parameter.
            StatementKind::Parameter(own) if !observes => (
                own.names.iter().map(|it| &it.name).collect(),
                "the solution does not depend on it",
            ),
            _ => continue,
        };
        for Name { text: name, span } in names {
            if !reached.contains(&(name.as_str(), false)) {
                let message = format!(
                    "the {} `{name}` reaches no condition, so {effect}",
                    statement.keyword.text
                );
                let help = format!("use `{name}` in an equation or a condition, or remove it");
                found.push(Diagnostic::warning(RULE, message).at(*span).help(help));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::lint::apply_safe_fixes;
    use crate::lint::tests::{Cases, lint};

    const RULE: Cases = Cases::of(super::RULE);
    const BASE: Cases =
        RULE.after("space x in [0, 1]\nfield u\nequation u_xx = 1\nboundary u = 0\n");

    #[test]
    fn finds_each_kind() {
        let warning = BASE.fires("unknown D = 1\noutput q = D*u", "unknown");
        assert_eq!(
            warning.message,
            "the unknown `D` reaches no condition, so it stays at its guess"
        );
        for (unused, rest) in [
            ("const a = 1", "let f(a) = a\noutput q = f(u)"),
            ("const i = 1", "output q = sum(i in 1..2, i*u)"),
            ("let f = sin(x)", ""),
            ("let f(s) = s", ""),
            ("network small: mlp", ""),
            ("shape left = interval(0, 0.5)", ""),
            ("field v", "exact v = x\ncondition u = exact(v)"),
            ("parameter p in [1, 2]", "guess u = p"),
        ] {
            BASE.fires(&format!("{unused}\n{rest}"), unused);
        }
    }

    #[test]
    fn spares_what_is_read_anywhere() {
        BASE.silent([
            "const k = 2\nlet flux = k*u_x",
            "output f = sin(x)",
            "network small: mlp\nfield v { network = small }\nequation v = u",
            "const w = 2\ncondition u(x = 0) = 0 { weight = w }",
            "const w = 8\nnetwork mlp { width = w }",
            "const a = 2\nexact u = a*x",
            "let f = x^2\nequation 0*f_x = u",
            "const L = 2\nparameter p in [1, L]\nequation u_p = 0",
            "unknown a = 1\nansatz u = a*net(u)",
            "field v\noutput q = v_x\nequation q = 1",
            "const r = 0.5\nshape left = interval(0, r)\ncondition integral(u, in left) = 1",
            "const a = 1\nconst b = a # allow: unused-name",
        ]);
    }

    #[test]
    fn the_fix_removes_chains_and_keeps_comments() {
        let base = BASE.spec("");
        let spec = format!("const a = 1\n  const b = [a, # first\n a] # second\n{base}let f = x");
        let warnings = lint(&spec);
        assert_eq!(warnings.iter().filter(|it| it.code == RULE.rule).count(), 3);
        assert_eq!(
            apply_safe_fixes(&spec, &warnings).0,
            format!("# first\n# second\n{base}")
        );
    }
}
