//! The special functions that `libm` lacks.

/// The modified Bessel function of the first kind, by its series, whose terms have one sign.
pub fn bessel_i(order: i32, x: f64) -> f64 {
    let (order, half) = (order.unsigned_abs(), x / 2.0);
    let mut term: f64 = (1..=order).map(|k| half / f64::from(k)).product();
    let (mut total, mut k) = (term, 0.0);
    loop {
        k += 1.0;
        term *= half * half / (k * (k + f64::from(order)));
        total += term;
        if !total.is_finite() || term.abs() <= 0.25 * f64::EPSILON * total.abs() {
            return total;
        }
    }
}

/// The modified Bessel function of the second kind. The trapezoidal rule converges geometrically on
/// `∫ exp(−x cosh t) cosh(nt) dt` for orders 0 and 1, and the recurrence is stable upward.
pub fn bessel_k(order: i32, x: f64) -> f64 {
    match x {
        0.0 => return f64::INFINITY,
        f64::INFINITY => return 0.0,
        _ if x.is_nan() || x < 0.0 => return f64::NAN,
        _ => {}
    }
    let step = (0.5 / x.sqrt()).min(0.2);
    let (mut lower, mut upper) = (0.5, 0.5);
    for t in (1..).map(|node| step * f64::from(node)) {
        let decay = 2.0 * x * (t / 2.0).sinh().powi(2);
        if decay > 45.0 {
            break;
        }
        lower += (-decay).exp();
        upper += (-decay).exp() * t.cosh();
    }
    for n in 1..=order.unsigned_abs() {
        (lower, upper) = (upper, lower + 2.0 * f64::from(n) / x * upper);
    }
    lower * step * (-x).exp()
}

/// The derivative of `ln Γ` of order `n + 1`: a recurrence carries `x` up to Stirling's series.
pub fn polygamma(n: i32, mut x: f64) -> f64 {
    const BERNOULLI: [f64; 7] = [
        1.0 / 6.0,
        -1.0 / 30.0,
        1.0 / 42.0,
        -1.0 / 30.0,
        5.0 / 66.0,
        -691.0 / 2730.0,
        7.0 / 6.0,
    ];
    // Γ has underflowed long before, so its slope is 0 whatever this is.
    if x < -1000.0 {
        return 0.0;
    }
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let mut total = 0.0;
    while x < 20.0 + 2.0 * f64::from(n) {
        total += factorial(n) / x.powi(n + 1);
        x += 1.0;
    }
    total += factorial(n) / (2.0 * x.powi(n + 1));
    total += if n == 0 {
        -x.ln()
    } else {
        factorial(n - 1) / x.powi(n)
    };
    for (bernoulli, k) in BERNOULLI.into_iter().zip(1..) {
        total += bernoulli * factorial(2 * k + n - 1) / (factorial(2 * k) * x.powi(2 * k + n));
    }
    if n % 2 == 0 { -total } else { total }
}
