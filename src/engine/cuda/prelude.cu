// What the printed kernels use. `in` and `out` are both the arena: no entry is read and written by one kernel.

// Each `rows` rows are a copy of the tape, which reads the next `entries` of the table.
#define TAPE(name)                                                                                                \
    KERNEL name(Size count, Size points, Size rows, Size entries, const unsigned *__restrict__ table,             \
                const T *__restrict__ weights, const T *__restrict__ in, T *__restrict__ out) {                   \
        if (thread() >= count) return;                                                                            \
        unsigned line = (unsigned)thread() / (unsigned)points, point = (unsigned)thread() % (unsigned)points;     \
        unsigned row = line % (unsigned)rows;                                                                     \
        table += line / (unsigned)rows * (unsigned)entries;

// CUDA's own Bessel functions refuse a negative order. The others follow symbolic/special.rs.
#define SPECIAL static __device__ __noinline__ double

SPECIAL bessel_j(int n, double x) {
    double sign = n < 0 && n % 2 ? -1 : 1, term = 1;
    if (!(fabs(x) < 1e-8)) return sign * jn(abs(n), x);
    // `jn` divides by x. Here the series has one term.
    for (int k = 1; k <= abs(n); k++) term *= x / (2 * k);
    return sign * term;
}

SPECIAL bessel_y(int n, double x) { return (n < 0 && n % 2 ? -1 : 1) * yn(abs(n), x); }

SPECIAL bessel_i(int n, double x) {
    n = abs(n);
    double half = x / 2, term = 1;
    for (int k = 1; k <= n; k++) term *= half / k;
    double total = term;
    for (double k = 1;; k++) {
        term *= half * half / (k * (k + n));
        total += term;
        if (!isfinite(total) || fabs(term) <= 5.5e-17 * fabs(total)) return total;
    }
}

SPECIAL bessel_k(int n, double x) {
    if (x == 0) return INFINITE;
    if (x == INFINITE) return 0;
    if (!(x > 0)) return NOT_A_NUMBER;
    double step = fmin(0.5 / sqrt(x), 0.2), lower = 0.5, upper = 0.5;
    for (int node = 1;; node++) {
        double t = step * node, decay = 2 * x * sinh(t / 2) * sinh(t / 2);
        if (decay > 45) break;
        lower += exp(-decay);
        upper += exp(-decay) * cosh(t);
    }
    for (int k = 1; k <= abs(n); k++) {
        double next = lower + 2 * k / x * upper;
        lower = upper;
        upper = next;
    }
    return lower * step * exp(-x);
}

FUNCTION double factorial(int n) { return n < 2 ? 1 : tgamma(n + 1.0); }

SPECIAL polygamma(int n, double x) {
    const double bernoulli[7] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
    if (x < -1000) return 0;
    double total = 0;
    for (; x < 20 + 2 * n; x++) total += factorial(n) / pow(x, n + 1.0);
    total += factorial(n) / (2 * pow(x, n + 1.0));
    total += n == 0 ? -log(x) : factorial(n - 1) / pow(x, (double)n);
    for (int k = 1; k <= 7; k++) total += bernoulli[k - 1] * factorial(2 * k + n - 1) / (factorial(2 * k) * pow(x, 2.0 * k + n));
    return n % 2 == 0 ? -total : total;
}

