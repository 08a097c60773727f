use super::*;
use crate::spec::fixtures::load_in;

const HEAT: &str = "time t in [0, 1]\nspace x in [0, 1]\nfield u\nequation u_t = u_xx\n";

fn load(spec: &str, files: &[(&str, &str)]) -> Result<Reference> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    Reference::load(&load_in(&folder, spec).unwrap())
}

/// A model whose one field is a function of the first two coordinates.
fn model(u: fn(f64, f64) -> f64) -> impl FnMut(&[Expr], &Points) -> Result<Vec<Vec<f64>>> {
    move |_, points| {
        let pairs = points.coordinates[0].iter().zip(&points.coordinates[1]);
        Ok(vec![pairs.map(|(&t, &x)| u(t, x)).collect()])
    }
}

fn errors(reference: &Reference, u: fn(f64, f64) -> f64) -> Errors {
    reference.errors(&mut model(u)).unwrap()[0].1
}

fn estimate(reference: &Reference, u: fn(f64, f64) -> f64) -> f64 {
    reference.estimate(&mut model(u)).unwrap().unwrap()
}

#[test]
fn errors_against_a_closed_form_match_its_integrals() {
    let reference = load(&format!("{HEAT}exact u = x"), &[]).unwrap();
    let found = errors(&reference, |_, x| x + 0.1);
    assert!((found.rel_l2 - 0.1 * 3f64.sqrt()).abs() < 1e-4);
    assert!((found.rel_l2_centred - 0.1 * 12f64.sqrt()).abs() < 1e-4);
    assert!((found.max - 0.1).abs() < 1e-12);
    let estimate = estimate(&reference, |_, x| x + 0.1);
    assert!((estimate / found.rel_l2 - 1.0).abs() < 0.05);
    assert!(
        errors(&reference, |_, x| if x < 0.5 { f64::NAN } else { x })
            .max
            .is_nan()
    );
}

#[test]
fn a_closed_form_is_sampled_in_a_hundred_dimensions() {
    let spec = "space x[100] in [0, 1]\nfield u\nequation laplacian(u) = 200\nexact u = dot(x, x)";
    let found = errors(&load(spec, &[]).unwrap(), |_, _| 100.0 / 3.0);
    let variance: f64 = 100.0 * 4.0 / 45.0;
    let expected = (variance / (variance + (100.0f64 / 3.0).powi(2))).sqrt();
    assert!((found.rel_l2 / expected - 1.0).abs() < 0.03);
}

#[test]
fn lines_are_pooled_and_empty_cells_dropped() {
    let spec = format!(
        "{HEAT}reference from \"a.csv\"\nreference u from \"b.csv\" {{ at = {{ t = 1 }} }}"
    );
    let files = [
        ("a.csv", "t,x,u\n0,0,3\n0,0.5,\n"),
        ("b.csv", "x,u\n1.0000005,4\n"),
    ];
    let reference = load(&spec, &files).unwrap();
    assert!((errors(&reference, |_, _| 3.0).rel_l2 - 0.2).abs() < 1e-15);
    assert!(reference.notes[0].contains("dropped 1 of 2"));
}

#[test]
fn a_free_constant_and_sign_are_taken_out() {
    let reference = load(
        &format!("{HEAT}exact u = x*t {{ up_to_constant = [u] }}"),
        &[],
    )
    .unwrap();
    assert!(errors(&reference, |t, x| x * t + t.exp()).rel_l2 < 1e-12);
    assert!((errors(&reference, |t, x| -x * t).rel_l2 - 2.0).abs() < 1e-12);
    assert!(estimate(&reference, |t, x| x * t + t) < 1e-12);
    let reference = load(&format!("{HEAT}exact u = x*t {{ up_to_sign }}"), &[]).unwrap();
    assert_eq!(errors(&reference, |t, x| -x * t).rel_l2, 0.0);
}

#[test]
fn a_truth_that_cannot_serve_is_an_error_at_its_statement() {
    for (truth, file, expected) in [
        (
            "reference from \"a.csv\"",
            "t,x,u\n0,0,1\n0,1.001,1\n",
            "row 3 is outside the domain",
        ),
        (
            "reference from \"a.csv\"",
            "t,x,u\n0,0,\n",
            "every value of `u`",
        ),
        (
            "reference from \"a.csv\" { up_to_constant = [u] }",
            "t,x,u\n0,0,1\n1,1,2\n",
            "no spatial mean",
        ),
        ("exact u = sqrt(x - 0.5)", "", "is NaN at t = "),
    ] {
        let error = load(&format!("{HEAT}{truth}"), &[("a.csv", file)])
            .err()
            .unwrap();
        assert!(error.message.contains(expected), "{}", error.message);
        assert!(error.span.unwrap().start >= HEAT.len());
    }
}

#[test]
fn a_field_of_fewer_coordinates_needs_only_their_columns() {
    let spec = "space x, y in [0, 1]\ndomain box - disk([0.5, 0.5], 0.4)\nfield u\nfield k(x)\n\
        equation k*u_xx + u_yy = 1\nobserve k from \"k.csv\"\nreference from \"k.csv\"";
    let reference = load(spec, &[("k.csv", "x,k\n0,1\n0.5,2\n")]).unwrap();
    assert_eq!(reference.targets[0].samples.values, [1.0, 2.0]);
    assert_eq!(errors(&reference, |x, _| 1.0 + 2.0 * x).max, 0.0);
}
