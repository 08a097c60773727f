// The pointwise work and the sums of linalg/.

#define SMALLEST (sizeof(T) == 4 ? 1.17549435082228751e-38 : 2.22507385850720138e-308)

KERNEL weighted_sum(Size count, double a, const T *x, double b, const T *y, T *out) {
    Size i = thread();
    if (i >= count) return;
    T sum = (T)a * x[i] + (T)b * y[i];
    out[i] = fabs(sum) < (T)SMALLEST ? (T)0 : sum;
}

// Each block leaves its part of the inner product.
KERNEL inner_parts(Size count, const T *x, const T *y, double *parts) {
    double sum = 0;
    for (Size i = thread(); i < count; i += (Size)gridDim.x * THREADS) sum += (double)x[i] * (double)y[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) parts[blockIdx.x] = sum;
}

// A block for each row. The weights may be null.
KERNEL mean_squares(Size length, const T *rows, const double *weights, double *means) {
    const T *row = rows + blockIdx.x * length;
    double sum = 0;
    for (Size i = threadIdx.x; i < length; i += THREADS) sum += (double)row[i] * (double)row[i] * (weights ? weights[i] : 1);
    sum = block_sum(sum);
    if (threadIdx.x == 0) means[blockIdx.x] = sum / length;
}

// A block for each line, which it scales to the Euclidean length `norm`, however large or small the entries are.
// A line without a normal number becomes zero, and one that is not finite becomes NaN.
KERNEL normalise(Size length, Size between, Size within, double norm, const T *__restrict__ x, T *__restrict__ out) {
    x += blockIdx.x * between;
    out += blockIdx.x * between;
    double largest = 0, squares = 0;
    for (Size i = threadIdx.x; i < length; i += THREADS) largest = fmax(largest, (double)fabs(x[i * within]));
    largest = across_block(largest, [](double a, double b) { return fmax(a, b); });
    double unit = largest < SMALLEST ? 0 : 1 / largest;
    for (Size i = threadIdx.x; i < length; i += THREADS) squares += (x[i * within] * unit) * (x[i * within] * unit);
    squares = block_sum(squares);
    double scale = squares == 0 ? 0 : norm / sqrt(squares);
    for (Size i = threadIdx.x; i < length; i += THREADS) out[i * within] = x[i * within] * unit * scale;
}

// The next two do the same for long rows, with `parts` blocks for each: at most THREADS.
// The first leaves each part's largest entry, and its sum of squares in that unit.
KERNEL measure_parts(Size length, Size parts, const T *__restrict__ x, double *__restrict__ found) {
    x += blockIdx.x / parts * length;
    Size first = blockIdx.x % parts * THREADS + threadIdx.x;
    double largest = 0, squares = 0;
    for (Size i = first; i < length; i += parts * THREADS) largest = fmax(largest, (double)fabs(x[i]));
    largest = across_block(largest, [](double a, double b) { return fmax(a, b); });
    double unit = largest < SMALLEST ? 0 : 1 / largest;
    for (Size i = first; i < length; i += parts * THREADS) squares += (x[i] * unit) * (x[i] * unit);
    squares = block_sum(squares);
    if (threadIdx.x == 0) found[2 * blockIdx.x] = largest, found[2 * blockIdx.x + 1] = squares;
}

KERNEL scale_parts(Size length, Size parts, const double *__restrict__ found, const T *__restrict__ x, T *__restrict__ out) {
    Size row = blockIdx.x / parts, first = blockIdx.x % parts * THREADS + threadIdx.x;
    found += 2 * (row * parts + threadIdx.x);
    double own = threadIdx.x < parts ? found[0] : 0, squares = threadIdx.x < parts ? found[1] : 0;
    double largest = across_block(own, [](double a, double b) { return fmax(a, b); });
    double unit = largest < SMALLEST ? 0 : 1 / largest;
    squares = block_sum(squares * (own * unit) * (own * unit));
    double scale = squares == 0 ? 0 : 1 / sqrt(squares);
    for (Size i = first; i < length; i += parts * THREADS) out[row * length + i] = x[row * length + i] * unit * scale;
}

// For a stack of squares, `sum = a I + b gram`, plus what `sum` held if `keep`.
KERNEL linear_part(Size count, Size side, double a, double b, const T *gram, Size keep, T *sum) {
    Size i = thread();
    if (i >= count) return;
    bool diagonal = i / side % side == i % side;
    sum[i] = (diagonal ? (T)a : (T)0) + (T)b * gram[i] + (keep ? sum[i] : (T)0);
}

// The factor may be null.
KERNEL add_block(Size count, Size columns, const T *block, const T *factor, Size stride, T *sum) {
    Size i = thread();
    if (i < count) sum[i / columns * stride + i % columns] += block[i] * (factor ? factor[i] : (T)1);
}

KERNEL raise_diagonal(Size side, double shift, double share, T *square) {
    Size i = thread();
    if (i < side) square[i * (side + 1)] += shift + share * square[i * (side + 1)];
}

// The next two take a block for each row of a packed lower triangle.
KERNEL packed_identity(T *packed) {
    Size i = blockIdx.x;
    for (Size j = threadIdx.x; j <= i; j += THREADS) packed[i * (i + 1) / 2 + j] = i == j;
}

KERNEL packed_change(double scale, const T *u, const T *v, double first, double cross, double second, T *packed) {
    Size i = blockIdx.x;
    T *row = packed + i * (i + 1) / 2;
    T p = first * u[i] + cross * v[i], q = cross * u[i] + second * v[i];
    for (Size j = threadIdx.x; j <= i; j += THREADS) row[j] = scale * row[j] + (p * u[j] + q * v[j]);
}
