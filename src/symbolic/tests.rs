use super::*;
use crate::random::Random;

fn at(graph: &Graph, e: Expr, point: &[f64]) -> f64 {
    let column = |leaf: &Node| match *leaf {
        Node::Coordinate(axis) => &point[axis..=axis],
        _ => panic!("{leaf:?} has no value"),
    };
    Evaluator::new(graph, &[e]).run(1, column)[0][0]
}

fn difference(graph: &Graph, e: Expr, point: [f64; 2], axis: usize) -> f64 {
    let moved = |step: f64| {
        let mut point = point;
        point[axis] += step;
        at(graph, e, &point)
    };
    (moved(1e-6) - moved(-1e-6)) / 2e-6
}

fn plane() -> (Graph, Expr, Expr) {
    let mut graph = Graph::new();
    let (x, y) = (graph.coordinate(0), graph.coordinate(1));
    (graph, x, y)
}

/// Each coordinate's slope by `diff`, `partial` and `adjoints`.
fn slopes(graph: &mut Graph, e: Expr, point: [f64; 2]) -> [[f64; 3]; 2] {
    let (leaves, one) = (
        [graph.coordinate(0), graph.coordinate(1)],
        graph.number(1.0),
    );
    let reverse = graph.adjoints(&[(e, one)], &leaves);
    [0, 1].map(|axis| {
        [
            graph.diff(e, axis),
            graph.partial(e, leaves[axis]),
            reverse[axis],
        ]
        .map(|slope| at(graph, slope, &point))
    })
}

fn check_slopes(graph: &mut Graph, e: Expr, point: [f64; 2]) {
    for (axis, found) in slopes(graph, e, point).into_iter().enumerate() {
        let expected = difference(graph, e, point, axis);
        let tolerance = 1e-6 * (1.0 + expected.abs() + at(graph, e, &point).abs());
        assert!(
            found
                .iter()
                .all(|slope| (slope - expected).abs() < tolerance),
            "{} along {axis}: {found:?}, not {expected}",
            text(graph, e)
        );
    }
}

fn name(leaf: &Node) -> String {
    match leaf {
        Node::Coordinate(axis) => ["x", "y"][*axis].to_owned(),
        Node::Input(index) => format!("z{}", index + 1),
        _ => format!("{leaf:?}"),
    }
}

fn text(graph: &Graph, e: Expr) -> String {
    graph.print(e, name)
}

/// Random expressions that share their parts, each with its value by plain arithmetic.
fn generate(graph: &mut Graph, point: [f64; 2], random: &mut Random) -> Vec<(Expr, f64)> {
    let mut pool: Vec<(Expr, f64)> = [0.0, 1.0, -1.0, 2.5, -0.75]
        .map(|value| (graph.number(value), value))
        .to_vec();
    pool.push((graph.named("nu", 0.3), 0.3));
    pool.extend([0, 1, 0, 1].map(|axis| (graph.coordinate(axis), point[axis])));
    while pool.len() < 40 {
        let [(a, p), (b, q), (c, r), (d, s)] = [(); 4].map(|()| pool[random.below(pool.len())]);
        let (e, value) = match random.below(10) {
            0 => (graph.add(a, b), p + q),
            1 => (graph.sub(a, b), p - q),
            2 | 3 => (graph.mul(a, b), p * q),
            4 if q.abs() > 0.3 => (graph.div(a, b), p / q),
            5 => (graph.neg(a), -p),
            6 => (graph.powi(a, 3), p * p * p),
            7 => (graph.unary(Unary::Tanh, a), p.tanh()),
            8 if (r - s).abs() > 0.01 => {
                let condition = graph.binary(Binary::Less, c, d);
                (graph.select(condition, a, b), if r < s { p } else { q })
            }
            _ => (graph.unary(Unary::Sin, a), p.sin()),
        };
        if value.abs() < 5.0 {
            pool.push((e, value));
        }
    }
    pool
}

#[test]
fn random_expressions_keep_their_values_and_slopes() {
    let mut random = Random::new(1);
    for _ in 0..100 {
        let (mut graph, point) = (Graph::new(), [random.uniform(), -random.uniform()]);
        for (e, value) in generate(&mut graph, point, &mut random) {
            let folded = graph.fold_constants(&[e])[0];
            for e in [e, folded] {
                assert!(
                    (at(&graph, e, &point) - value).abs() < 1e-11,
                    "{}",
                    text(&graph, e)
                );
            }
            check_slopes(&mut graph, e, point);
        }
    }
}

#[test]
fn every_function_has_its_first_three_derivatives() {
    let (mut graph, x, y) = plane();
    let product = graph.mul(x, y);
    let mut cases = Unary::FUNCTIONS.map(|op| graph.unary(op, product)).to_vec();
    for op in [
        Binary::Pow,
        Binary::Atan2,
        Binary::Min,
        Binary::Max,
        Binary::Mod,
    ] {
        cases.extend([graph.binary(op, x, y), graph.binary(op, y, x)]);
    }
    for mut e in cases {
        for axis in [0, 1, 0] {
            check_slopes(&mut graph, e, [0.4, 1.3]);
            e = graph.diff(e, axis);
        }
    }
}

#[test]
fn an_untaken_branch_leaks_no_nan() {
    let (mut graph, x, y) = plane();
    let zero = graph.number(0.0);
    let [x_positive, y_positive] = [x, y].map(|e| graph.binary(Binary::Less, zero, e));
    let root = graph.unary(Unary::Sqrt, x);
    let scaled = graph.mul(root, y);
    // `root` is reached under two different guards, and neither holds.
    let inner = graph.select(y_positive, scaled, root);
    let nested = graph.select(x_positive, inner, y);
    for point in [[-1.0, 2.0], [-1.0, -2.0], [4.0, 2.0], [4.0, -2.0]] {
        check_slopes(&mut graph, nested, point);
    }
    let capped = graph.binary(Binary::Max, root, y);
    assert_eq!(slopes(&mut graph, capped, [0.0, 1.0]), [[0.0; 3], [1.0; 3]]);
}

#[test]
fn fields_gain_axes_in_any_order() {
    let mut graph = Graph::new();
    let u = graph.field(0, Derivative::default());
    let [first, second] =
        [[1, 0, 1], [0, 1, 1]].map(|axes| axes.into_iter().fold(u, |e, axis| graph.diff(e, axis)));
    assert_eq!(first, second);
    assert_eq!(
        graph.node(first),
        &Node::Field(0, Derivative::from_axes([1, 1, 0]))
    );
}

#[test]
fn the_slope_of_tanh_reuses_its_value() {
    let (mut graph, x, _) = plane();
    let tanh = graph.unary(Unary::Tanh, x);
    let slope = graph.diff(tanh, 0);
    assert_eq!(text(&graph, slope), "1 - tanh(x)^2");
}

#[test]
fn a_laplacian_in_many_dimensions_takes_linear_space() {
    let mut graph = Graph::new();
    let terms: Vec<Expr> = (0..4096)
        .map(|axis| {
            let x = graph.coordinate(axis);
            graph.powi(x, 2)
        })
        .collect();
    let total = graph.sum(terms);
    let seconds: Vec<Expr> = (0..4096)
        .map(|axis| (0..2).fold(total, |e, _| graph.diff(e, axis)))
        .collect();
    let laplacian = graph.sum(seconds);
    assert_eq!(graph.value(laplacian), Some(8192.0));
    assert!(graph.differentiated().count() < 40 * 4096);
}

#[test]
fn depth_does_not_overflow_the_stack_and_sharing_does_not_flood_the_text() {
    let (mut graph, x, _) = plane();
    let mut e = x;
    for _ in 0..20_000 {
        let sine = graph.unary(Unary::Sin, e);
        e = graph.add(sine, e);
    }
    // The iteration is drawn to π, where it is flat.
    assert!((at(&graph, e, &[1.0]) - std::f64::consts::PI).abs() < 1e-12);
    check_slopes(&mut graph, e, [1.0, 0.0]);
    let text = text(&graph, e);
    assert!(text.contains('…') && text.matches('(').count() == text.matches(')').count());
}

#[test]
fn the_evaluator_covers_every_block_and_repeated_roots() {
    let (mut graph, x, _) = plane();
    let (square, seven) = (graph.mul(x, x), graph.number(7.0));
    let cube = graph.mul(square, x);
    let xs: Vec<f64> = (0..1000).map(f64::from).collect();
    let columns = Evaluator::new(&graph, &[square, cube, x, seven, square]).run(xs.len(), |_| &xs);
    for (row, &x) in xs.iter().enumerate() {
        assert!(
            columns
                .iter()
                .map(|column| column[row])
                .eq([x * x, x * x * x, x, 7.0, x * x])
        );
    }
}

#[test]
fn a_residual_prints_in_the_order_of_its_inputs() {
    let mut graph = Graph::new();
    let [z1, z2, z3, z4] = [0, 1, 2, 3].map(|index| graph.input(index));
    let nu = graph.named("nu", 0.01);
    let (advection, diffusion) = (graph.mul(z1, z3), graph.mul(nu, z4));
    let left = graph.add(z2, advection);
    let r = graph.sub(left, diffusion);
    assert_eq!(text(&graph, r), "z1*z3 + z2 - nu*z4");
    let slope = graph.partial(r, z4);
    assert_eq!(text(&graph, slope), "-nu");
}

#[test]
fn brackets_stand_only_where_they_are_needed() {
    let (mut graph, x, y) = plane();
    let (gap, product, minus) = (graph.sub(x, y), graph.mul(x, y), graph.neg(x));
    let (square, small, negative) = (graph.powi(x, 2), graph.number(1e-7), graph.scale(-2.0, y));
    let cases = [
        (graph.sub(y, gap), "y - (x - y)"),
        (graph.add(y, gap), "y + x - y"),
        (graph.add(x, negative), "x - 2*y"),
        (graph.div(gap, product), "(x - y)/(x*y)"),
        (graph.neg(gap), "-(x - y)"),
        (graph.div(negative, x), "-2*y/x"),
        (graph.neg(square), "-x^2"),
        (graph.powi(minus, 3), "(-x)^3"),
        (graph.pow(square, y), "(x^2)^y"),
        (graph.mul(product, small), "1e-7*x*y"),
    ];
    for (e, expected) in cases {
        assert_eq!(text(&graph, e), expected);
    }
}

#[test]
fn signs_move_to_the_front_of_a_term() {
    let (mut graph, x, y) = plane();
    let (negative, triple) = (graph.scale(-2.0, y), graph.scale(3.0, x));
    let (product, quotient) = (graph.mul(negative, triple), graph.div(x, negative));
    let cases = [
        (graph.add(x, product), "x - 6*y*x"),
        (graph.sub(x, product), "x + 6*y*x"),
        (graph.neg(product), "6*y*x"),
        (graph.add(product, y), "y - 6*y*x"),
        (graph.add(y, quotient), "y - x/(2*y)"),
    ];
    for (e, expected) in cases {
        assert_eq!(text(&graph, e), expected);
    }
    let terms: Vec<_> = (2..300)
        .map(|n| {
            let power = graph.powi(x, n);
            graph.scale(-2.0, power)
        })
        .collect();
    let sum = graph.sum(terms);
    assert!(!text(&graph, sum).contains('+'));
}

#[test]
fn printed_text_reads_back_as_the_same_function() {
    let spec = "const nu = 0.3\nspace x, y in [-1, 1]\nfield u\nequation u = 0";
    let source = crate::diagnostic::Source::new("plane.pde", spec);
    let mut problem = crate::problem::load(&source, &Default::default()).unwrap();
    let mut random = Random::new(2);
    for _ in 0..20 {
        let (mut graph, point) = (Graph::new(), [random.uniform(), -random.uniform()]);
        for (e, _) in generate(&mut graph, point, &mut random) {
            for e in [e, graph.diff(e, 0)] {
                let text = text(&graph, e);
                let read = problem.expression(&text).unwrap()[0].1;
                let gap = at(&problem.graph, read, &point) - at(&graph, e, &point);
                assert!(gap.abs() < 1e-9, "{text}");
            }
        }
    }
}
