use super::lattice::{Lattice, thinned};
use super::table::Selection;
use super::*;
use crate::spec::fixtures::load_in;

fn load(coordinates: &str) -> Problem {
    load_in("", &format!("{coordinates}\nfield u\nequation u = 0")).unwrap()
}

fn lattice(problem: &Problem, count: usize) -> Lattice<'_> {
    let all = Vec::from_iter(0..problem.coordinates.len());
    Lattice::new(&problem.coordinates, &all, &problem.home(&[]).hull(), count)
}

#[test]
fn a_lattice_keeps_to_its_count_and_has_sliders_for_few_coordinates() {
    for (coordinates, axes) in [
        ("time t in [0, 1]", vec![0]),
        ("time t in [0, 1]\nspace x in [0, 1]", vec![0, 1]),
        (
            "time t in [0, 1]\nspace x, y, z in [0, 1]",
            vec![1, 2, 0, 3],
        ),
        ("space x[100] in [0, 1]", vec![0, 1]),
        ("time t in [0, 1]\nspace x[9] in [0, 1]", vec![1, 2, 0]),
    ] {
        let problem = load(coordinates);
        assert_eq!(lattice(&problem, 20_000).axes, axes);
        for count in [100, 3000, 20_000] {
            assert!(lattice(&problem, count).points().count <= count);
        }
    }
}

#[test]
fn a_logarithmic_slider_stops_at_even_ratios() {
    let problem = load("space x, y in [0, 1]\nparameter k in [1e-5, 1] { log }");
    let places = lattice(&problem, 8000).places();
    assert_eq!(places[2].len(), 6);
    for (place, expected) in places[2].iter().zip(-5..) {
        assert!((place - f64::from(expected)).abs() < 1e-12);
    }
}

#[test]
fn a_gridded_table_keeps_its_planes_and_a_scattered_one_is_projected() {
    let problem = load("time t in [0, 1]\nspace x, y in [0, 1]");
    let points = |at: &dyn Fn(usize, usize) -> f64| {
        let column = |c| (0..200).map(|row| at(c, row)).collect();
        Points::new((0..3).map(column).collect())
    };
    let grid = points(&|c, row| match c {
        0 => [0.33, 0.71][row % 2],
        1 => (row / 2 % 10) as f64 / 9.0,
        _ => (row / 20) as f64 / 9.0,
    });
    let mut figure = lattice(&problem, 50_000);
    let chosen = Selection::new(&mut figure, &grid);
    let nodes = chosen.lattice.points().select(&chosen.nodes.unwrap());
    assert_eq!(nodes, grid);
    assert!(figure.knots[0].contains(&0.33) && figure.start[0] == 0.71);

    let scattered = points(&|c, row| ((c + 2) as f64 * 1.234_567 * row as f64).fract());
    let chosen = Selection::new(&mut lattice(&problem, 50_000), &scattered);
    assert!(chosen.projected && chosen.nodes.is_none() && chosen.rows.len() == 200);
}

#[test]
fn a_formula_that_is_refused_or_huge_is_text() {
    assert!(formulas::formula(r"\frac{u}{2} < 1", "").contains("<mfrac>"));
    for latex in [r"\frac{u".to_owned(), "u + ".repeat(1000) + "u"] {
        assert_eq!(
            formulas::formula(&latex, "a < b"),
            "<p class=\"plain\">a &lt; b</p>\n"
        );
    }
    let deep = "{".repeat(900) + "u" + &"}".repeat(900);
    assert!(formulas::formula(&deep, "u").contains('u'));
}

#[test]
fn a_history_may_be_empty_torn_or_not_finite() {
    assert_eq!(history("")["losses"], json!([]));
    let found = history("step,seconds,rate,loss,a,error\n0,0,1,2e0,NaN,\n1,0,1,inf,3e0,5e-1\n2,0");
    assert_eq!(
        found["losses"][1],
        json!({ "name": "a", "values": [null, 3.0, null] })
    );
    assert_eq!(found["error"], json!([null, 0.5, null]));
    assert_eq!(thinned(&[1, 2, 3, 4, 5], 3), [1, 3, 5]);
}
