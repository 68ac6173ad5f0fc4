// Short forward transforms in one thread's registers.

constexpr int least_prime(int length) {
    int prime = 2;
    while (prime < length && length % prime) prime++;
    return prime;
}

// The greatest power of the prime that divides the length.
constexpr int power_in(int length, int prime) {
    int power = 1;
    while (length % (power * prime) == 0) power *= prime;
    return power;
}

// `Roots` has both parts of each root of unity of some order, which every length here divides.
// Once the loops are unrolled, each index is a constant, and so is each root.
template <class Roots> struct Butterflies {
    template <int ORDER> static Complex root(int power) {
        int at = power % ORDER * (Roots::SIZE / ORDER);
        return {Roots::at(at), Roots::at(at + 1)};
    }

    // Multiplies by a root of unity. Quarter turns are exact.
    template <int ORDER> static Complex turned(Complex x, int power) {
        if (4 * power % ORDER) return x * root<ORDER>(power);
        int quarters = 4 * power / ORDER;
        if (quarters & 1) x = {x.imag, -x.real};
        if (quarters & 2) x = -x;
        return x;
    }

    template <int LENGTH> static Array<Complex, LENGTH> of(Array<Complex, LENGTH> x) {
        constexpr int PRIME = least_prime(LENGTH), POWER = power_in(LENGTH, PRIME);
        if constexpr (LENGTH == 1) return x;
        else if constexpr (LENGTH == 2) return {{x.at[0] + x.at[1], x.at[0] - x.at[1]}};
        else if constexpr (LENGTH == PRIME) return of_odd_prime(x);
        else if constexpr (POWER < LENGTH) return of_coprimes<POWER, LENGTH / POWER>(x);
        else if constexpr (LENGTH % 8 == 0) return of_product<4, LENGTH / 4>(x);
        else return of_product<PRIME, LENGTH / PRIME>(x);
    }

    // Cooley and Tukey's step, over so many interleaved parts.
    template <int PARTS, int EACH> static Array<Complex, PARTS * EACH> of_product(Array<Complex, PARTS * EACH> x) {
        Array<Complex, EACH> spectra[PARTS];
        UNROLL for (int part = 0; part < PARTS; part++) {
            UNROLL for (int at = 0; at < EACH; at++) spectra[part].at[at] = x.at[at * PARTS + part];
            spectra[part] = of(spectra[part]);
        }
        UNROLL for (int at = 0; at < EACH; at++) {
            Array<Complex, PARTS> terms;
            UNROLL for (int part = 0; part < PARTS; part++) {
                terms.at[part] = turned<PARTS * EACH>(spectra[part].at[at], part * at);
            }
            terms = of(terms);
            UNROLL for (int part = 0; part < PARTS; part++) x.at[part * EACH + at] = terms.at[part];
        }
        return x;
    }

    // Good and Thomas's step, which needs no twiddle factors.
    template <int ROWS, int COLUMNS>
    static Array<Complex, ROWS * COLUMNS> of_coprimes(Array<Complex, ROWS * COLUMNS> x) {
        constexpr int LENGTH = ROWS * COLUMNS;
        Array<Complex, COLUMNS> grid[ROWS];
        UNROLL for (int i = 0; i < ROWS; i++) {
            UNROLL for (int j = 0; j < COLUMNS; j++) grid[i].at[j] = x.at[(i * COLUMNS + j * ROWS) % LENGTH];
            grid[i] = of(grid[i]);
        }
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            Array<Complex, ROWS> column;
            UNROLL for (int i = 0; i < ROWS; i++) column.at[i] = grid[i].at[j];
            column = of(column);
            UNROLL for (int at = j; at < LENGTH; at += COLUMNS) x.at[at] = column.at[at % ROWS];
        }
        return x;
    }

    // Opposite terms share their cosines and sines, which are real. So there are four real products of a
    // matrix and a vector. One at a time, they need a quarter more registers than the line, not twice as many.
    template <int LENGTH> static Array<Complex, LENGTH> of_odd_prime(Array<Complex, LENGTH> x) {
        constexpr int NEAR = LENGTH / 2;
        Array<float, NEAR> even_real, even_imag, odd_real, odd_imag;
        Complex total = x.at[0];
        UNROLL for (int j = 0; j < NEAR; j++) {
            Complex sum = x.at[1 + j] + x.at[LENGTH - 1 - j], difference = x.at[1 + j] - x.at[LENGTH - 1 - j];
            even_real.at[j] = sum.real;
            even_imag.at[j] = sum.imag;
            odd_real.at[j] = difference.real;
            odd_imag.at[j] = difference.imag;
            total = total + sum;
        }
        even_real = by_cosines(x.at[0].real, even_real);
        even_imag = by_cosines(x.at[0].imag, even_imag);
        odd_real = by_sines(odd_real);
        odd_imag = by_sines(odd_imag);
        x.at[0] = total;
        UNROLL for (int k = 0; k < NEAR; k++) {
            x.at[1 + k] = {even_real.at[k] - odd_imag.at[k], even_imag.at[k] + odd_real.at[k]};
            x.at[LENGTH - 1 - k] = {even_real.at[k] + odd_imag.at[k], even_imag.at[k] - odd_real.at[k]};
        }
        return x;
    }

    template <int NEAR> static Array<float, NEAR> by_cosines(float first, Array<float, NEAR> terms) {
        Array<float, NEAR> sums;
        UNROLL for (int k = 0; k < NEAR; k++) {
            sums.at[k] = first;
            UNROLL for (int j = 0; j < NEAR; j++) {
                sums.at[k] = multiply_add(terms.at[j], root<2 * NEAR + 1>((j + 1) * (k + 1)).real, sums.at[k]);
            }
        }
        return sums;
    }

    template <int NEAR> static Array<float, NEAR> by_sines(Array<float, NEAR> terms) {
        Array<float, NEAR> sums;
        UNROLL for (int k = 0; k < NEAR; k++) {
            sums.at[k] = terms.at[0] * root<2 * NEAR + 1>(k + 1).imag;
            UNROLL for (int j = 1; j < NEAR; j++) {
                sums.at[k] = multiply_add(terms.at[j], root<2 * NEAR + 1>((j + 1) * (k + 1)).imag, sums.at[k]);
            }
        }
        return sums;
    }
};
