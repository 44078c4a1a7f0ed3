// Each kernel has one feature that the random programs lack and that lifting could misread.
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 1 << 14, ROW = 64 };
static double reals[3][CELLS], grid[ROW][ROW], total;
static unsigned words[3][CELLS];
static _Thread_local double own[ROW][ROW];
static int limit, kernel_count;

typedef long Kernel(int n, int m, double *a, double *b, double *c, unsigned *x, unsigned *y);
static struct { const char *name; Kernel *run; } kernels[128];
#define KERNEL(title) \
  Kernel title; \
  __attribute__((constructor)) static void list_##title(void) { kernels[kernel_count].name = #title, kernels[kernel_count++].run = title; } \
  long title(int n, int m, double *a, double *b, double *c, unsigned *x, unsigned *y)
#define EACH for (int i = 0; i < n; i++) for (int j = 0; j < m; j++)
#define A a[j * n + i]
#define B b[j * n + i]
#define C c[i * m + j]
#define X x[j * n + i]
#define Y y[j * n + i]

// Counters and indices
KERNEL(counters_outlive) { int i = -7, j = -9; for (i = 0; i < n; i++) for (j = i; j < m; j += 3) A += B; return i * 1000 + j; }
KERNEL(pointer_outlives) { double *p = c; EACH *p++ = A + B; return p - c; }
KERNEL(byte_counter_wraps) { for (int i = 0; i < n; i++) for (uint8_t j = 250; j != (uint8_t)m; j++) a[j * n + i] += j; return 0; }
KERNEL(signed_byte_index) { EACH a[(128 + (int8_t)(j * 5 + 100)) * n + i] += B; return 0; }
KERNEL(short_running_index) { uint8_t at = 0; EACH c[at++] += A; return at; }
KERNEL(negative_division) { EACH a[(40 + (j - 20) / 3) * n + i] += B * ((i - j) % 4); return 0; }
KERNEL(unsigned_difference) { for (unsigned i = 0; i < n; i++) for (unsigned j = 0; j < m; j++) A = (i - j) / 3u + ((i - j) >> 29) + (i - j < 5); return 0; }
KERNEL(unsigned_wide_compare) { for (size_t i = 0; i < n; i++) for (size_t j = 0; j < m; j++) if (j - 3 < i - 5) A += B; return 0; }
KERNEL(step_from_outside) { for (int i = 0; i < n; i++) for (int j = i % 3; j < m; j += n / 8 + 1) A += B; return 0; }
KERNEL(two_counters_meet) { for (int i = 0; i < n; i++) for (int j = 0, k = m - 1; j < k; j++, k--) { double t = A; A = a[k * n + i]; a[k * n + i] = t; } return 0; }
KERNEL(doubling_step) { for (int s = 1; s < m; s *= 2) for (int i = 0; i < n; i++) for (int j = 0; j + s < m; j += 2 * s) A += a[(j + s) * n + i]; return 0; }
KERNEL(runs_at_least_once) { int i = 0; do { int j = 0; do a[j * ROW + i] += b[j]; while (++j < m - 2); } while (++i < n - 2); return i; }
KERNEL(lagging_index) { for (int i = 0; i < n; i++) for (int j = 0, k = m - 1; j < m; k = j++) A = B - b[k * n + i]; return 0; }
KERNEL(wrapping_index) { for (int i = 0, k = 0; i < n; i++) for (int j = 0; j < m; j++) { A += b[k]; if (++k == 7) k = 0; } return 0; }
KERNEL(conditional_cursor) { int k = 0; EACH if (j >= i) c[k++] = A; return k; }
KERNEL(data_cursor) { int k = 0; EACH if (A > 0) c[k++] = A; return k; }
KERNEL(packed_triangle) { for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) c[i * (i + 1) / 2 + j] += A; return 0; }
KERNEL(hashed_position) { EACH X = (i * 2654435761u + j * 40503u) >> 7 ^ (unsigned)((i * 0x9e3779b97f4a7c15ul + j) >> 40); return 0; }
KERNEL(large_constant_remainder) { EACH X = (i * 0x7fffffffffffff1ul + j) % 1000003 + (i * 1000000007u + j) % 77; return 0; }
KERNEL(running_product) { unsigned long s = 1; EACH { s += 0x4000000000000001; X = s >> 60; } return s; }
KERNEL(reflected_edge) { EACH A = b[abs(j - 2) * n + i] + b[(m - 1 - abs(m - 2 - j) + 1) * n + i]; return 0; }
KERNEL(break_on_counter) { EACH { if (j == i + n - 9) break; A += B; } return 0; }
KERNEL(break_on_unsigned) { for (unsigned i = 0; i < n; i++) for (unsigned j = 0; j < m; j++) { A += B; if (j >= i - 3) break; } return 0; }
KERNEL(continue_outer) { for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) { if (j > 2 * i) goto next; A += B; } c[i] = 1; next:; } return 0; }
KERNEL(leave_both) { EACH { if (i + j == 50) return i * 100 + j; A += B; } return -1; }
KERNEL(switch_on_counters) { EACH switch ((i + j) & 3) { case 0: A += B; break; case 1: A = 1; case 3: C = A; } return 0; }
KERNEL(flag_flips) { bool odd = n & 1; EACH { A += odd ? B : -B; odd = !odd; } return odd; }
KERNEL(first_time_flag) { for (int i = 0; i < n; i++) { bool first = true; for (int j = 0; j < m; j++) { c[i] = first ? A : c[i] * A; first = false; } } return 0; }
KERNEL(real_counter) { for (int i = 0; i < n; i++) { double t = 0; for (int j = 0; j < m; j++, t += 0.1) A += t; } return 0; }

// Values
KERNEL(guarded_division) { EACH if (Y & 3) X = (int)(X >> 1) / (int)((Y & 3) - 4) + X % (Y & 3); return 0; }
KERNEL(least_by_minus_one) { EACH { int p = X & 1 ? INT32_MIN : X, q = Y & 1 ? -1 : 3; if (p != INT32_MIN || q != -1) X = p / q; } return 0; }
KERNEL(guarded_shift) { EACH { unsigned s = Y & 63; if (s < 32 && (X << s) > 99) A = s; } return 0; }
KERNEL(guarded_conversion) { EACH { double t = B * 1e11; if (t > -2e9 && t < 2e9 && (int)t & 1) A = 2; } return 0; }
KERNEL(guarded_lookup) { EACH { unsigned k = Y & 1 ? Y : Y & 63; if (k < ROW) grid[j][i] = own[k][1] + 1; } return 0; }
KERNEL(switch_on_data) { EACH switch (X & 7) { case 0: case 5: A = 1; break; case 2: A += B; break; case 3: Y = 0; } return 0; }
KERNEL(bit_functions) { EACH X = (Y & 255 ? __builtin_clz(Y & 255) : 7) + __builtin_bswap32(X) + __builtin_rotateleft32(X, Y) + abs((int)Y >> 1); return 0; }
KERNEL(overflow_flags) { EACH { int sum; X = __builtin_add_overflow((int)X, (int)Y, &sum) ? 0 : sum; } return 0; }
KERNEL(counter_overflow_flag) { EACH { int sum; X = __builtin_mul_overflow(i * 100000, j * 1000, &sum) ? 1 : sum; } return 0; }
KERNEL(wide_integers) { EACH X = ((unsigned __int128)X * 0xfedcba9876543211 * Y) >> 70; return 0; }
KERNEL(long_doubles) { for (int i = 0; i < n; i++) { long double s = 0; for (int j = 0; j < m; j++) s += (long double)A * B; c[i] = s; } return 0; }
KERNEL(half_floats) { EACH A = (_Float16)((_Float16)A * (_Float16)B); return 0; }
KERNEL(own_vectors) { typedef double Pair __attribute__((vector_size(16), aligned(8))); EACH ((Pair *)a)[j * n + i] *= ((Pair *)b)[i * m + j]; return 0; }
KERNEL(last_match) { long last = -1; EACH if (A > B) last = i * 100 + j; return last; }
KERNEL(any_and_count) { bool any = false; int count = 0; EACH { any |= A > 0.999; count += B > 0; } return count * 2 + any; }
KERNEL(greatest_zero) { for (int i = 0; i < n; i++) { double s = -1; for (int j = 0; j < m; j++) s = A * 0 > s ? A * 0 : s; c[i] = s; } return 0; }
KERNEL(mixed_errors) { EACH A = log(B + 0.9) + exp(C * 720); return errno; }
KERNEL(unused_error) { EACH { A += 1; sqrt(B + 0.99); } return errno; }
KERNEL(error_read_inside) { EACH { errno = 0; A = log(B); X = errno; } return errno; }
KERNEL(library_pairs) { EACH { int e; A = frexp(B, &e) + fmod(B, C) + pow(B, 2.5) * 0; X = e + lround(B * 9); } return errno; }

// Memory
KERNEL(bytes_of_a_word) { EACH { X += Y; ((uint8_t *)x)[4 * (j * n + i) + 1] ^= i; } return 0; }
KERNEL(bits_of_a_real) { EACH { uint64_t u; memcpy(&u, &A, 8); u ^= 1ul << 63; memcpy(&A, &u, 8); A += B; } return 0; }
KERNEL(unaligned_words) { EACH { unsigned u; memcpy(&u, (char *)x + 3 * (j * n + i), 4); u += Y; memcpy((char *)x + 3 * (j * n + i), &u, 4); } return 0; }
KERNEL(bit_fields) { struct { unsigned p : 5, q : 11; } *f = (void *)x; EACH f[j * n + i].q += f[j * n + i].p + Y; return 0; }
KERNEL(bit_matrix) { EACH x[j * 2 + i / 32] ^= (Y & 1) << i % 32; return 0; }
KERNEL(three_bytes) { struct Pixel { uint8_t r, g, b; } *p = (void *)x, *q = (void *)y; EACH p[j * n + i] = q[i * m + j]; return 0; }
KERNEL(mixed_record) { struct { unsigned p; uint16_t q; uint8_t r; } *f = (void *)x; EACH f[j * n + i].p += f[j * n + i].q * f[j * n + i].r++; return 0; }
KERNEL(booleans) { bool *f = (bool *)x; EACH f[j * n + i] = A > B; return 0; }
KERNEL(stored_pointers) { static double *p[CELLS]; EACH p[j * n + i] = A > 0 ? &A : &C; return n > 0 && m > 0 && p[n * m - 1] == &a[n * m - 1]; }
KERNEL(chosen_target) { EACH *(B > 0 ? &A : &C) += 1; return 0; }
KERNEL(chosen_by_row) { for (int i = 0; i < n; i++) { double *p = i & 1 ? a : b, *q = i & 1 ? b : a; for (int j = 1; j < m; j++) p[j] = q[j - 1] + q[j]; } return 0; }
KERNEL(three_buffers) { for (int i = 0; i < n; i++) { for (int j = 1; j < m; j++) c[j] = b[j - 1] - a[j] * 0.5; double *t = a; a = b, b = c, c = t; } return a == reals[0]; }
KERNEL(swapped_and_named) { double *p = a, *q = b; for (int i = 0; i < n; i++) { for (int j = 1; j < m; j++) p[j] = q[j - 1] * 0.5 + a[j + 1]; double *t = p; p = q, q = t; } return p == a; }
KERNEL(swapped_halves) { double *p = a, *q = a + m - n % 3; for (int i = 0; i < n; i++) { for (int j = 1; j < m; j++) p[j + 3] = q[j + 2] * 0.5 + q[j + 3]; double *t = p; p = q, q = t; } return 0; }
KERNEL(local_row) { for (int i = 0; i < n; i++) { double t[ROW] = {0}; for (int j = 0; j < m; j++) t[j] = A; for (int j = 0; j < m; j++) A = t[m - j]; } return 0; }
KERNEL(local_rows_in_turn) { for (int i = 0; i < n; i++) { { double t[ROW]; for (int j = 0; j < m; j++) t[j] = A; for (int j = 0; j < m; j++) C = t[m - 1 - j]; } { double u[ROW]; for (int j = 0; j < m; j++) u[j] = B; for (int j = 0; j < m; j++) A = u[j / 2]; } } return 0; }
KERNEL(variable_length_row) { for (int i = 0; i < n; i++) { double t[m + 1]; for (int j = 0; j < m; j++) t[j] = A; for (int j = 0; j < m; j++) A = t[m - 1 - j]; } return 0; }
KERNEL(global_sum) { EACH total += grid[j][i] * A; return 0; }
KERNEL(sum_in_its_array) { EACH a[5] += A; return 0; }
KERNEL(thread_local_grid) { EACH own[j][i] += A + own[j][i + 1]; return own[3][3] * 1e9; }
KERNEL(bound_is_written) { limit = m; for (int i = 0; i < n; i++) for (int j = 0; j < limit; j++) { X += Y; if (i == 5 && j == 2) limit /= 2; } return limit; }
KERNEL(bound_in_its_array) { x[7] = m; for (int i = 0; i < n; i++) for (unsigned j = 0; j < x[7]; j++) X = Y & 15; return 0; }
KERNEL(bound_from_a_row) { for (int i = 0; i < n; i++) for (unsigned j = y[i] & 7; j < (y[i + 1] & 31); j++) A += B; return 0; }
KERNEL(rows_moved_down) { if (m > 0) for (int i = 0; i < n; i++) memmove(a + i * m + 1, a + i * m, m * 8); return 0; }
KERNEL(rows_moved_across) { if (m > 0) for (int i = 0; i < n; i++) memmove(a + i * m, b + i * m, m * 8); return 0; }
KERNEL(odd_bytes_set) { if (m > 0) for (int i = 0; i < n; i++) { memset(x + i * ROW, i, m); x[i * ROW + 1] += 3; } return 0; }
KERNEL(sets_overlap) { for (int i = 0; i < n; i++) memset((char *)x + i * 8, i, 100); return 0; }
KERNEL(diagonals) { EACH a[i * (n + 1) + j] += a[j * (n - 1) + i + 1]; return 0; }
KERNEL(backwards) { double *end = a + CELLS / 2; EACH end[-j * n - i] += end[-j * n - i - 1] * B; return 0; }
KERNEL(scatter) { EACH grid[X & 15][j] += own[i][j] + i; return 0; }
static inline void add_row(int m, double *restrict to, const double *restrict from) { for (int j = 0; j < m; j++) to[j] += from[j]; }
KERNEL(restrict_for_one_row) { for (int i = 0; i < n; i++) add_row(m, a + (i + 1) * ROW, (b == a + 1 ? a : b) + i * ROW); return 0; }

// Words that the outermost loop keeps in memory
static struct Pair { double *now, *next; long turn; int rows, columns; } pair;
static __attribute__((noinline)) struct Pair *paired(double *now, double *next, int m) { pair = (struct Pair){now, next, 3, 2, m}; __asm__("" : : "r"(&pair) : "memory"); struct Pair *p = &pair; __asm__("" : "+r"(p)); return p; }
#define SWAP(p) { double *t = p->now; p->now = p->next, p->next = t; }
#define STEP(p) for (int j = 1; j < m; j++) p->next[j] = p->now[j - 1] * 0.5 + p->now[j + 1];
// A byte may alias anything, so the fields stay in memory.
#define STORE_A_BYTE ((char *)x)[i] = i
KERNEL(swapped_fields) { struct Pair *p = paired(a, b, m); for (int i = 0; i < n; i++) { STEP(p) SWAP(p) STORE_A_BYTE; } return p->now == a; }
KERNEL(swapped_first) { struct Pair *p = paired(a, b, m); for (int i = 0; i < n; i++) { SWAP(p) STORE_A_BYTE; STEP(p) } return p->now == a; }
KERNEL(swapped_sometimes) { struct Pair *p = paired(a, b, m); for (int i = 0; i < n; i++) { STEP(p) if (i + 1 < n) SWAP(p) STORE_A_BYTE; } return p->now == a; }
KERNEL(swapped_then_left) { struct Pair *p = paired(a, b, m); for (int i = 0;; i++) { STEP(p) if (i >= n) break; SWAP(p) STORE_A_BYTE; } return p->now == a; }
KERNEL(field_is_overwritten) { struct Pair *p = paired(a, b, m); for (int i = 0; i < n; i++) { STEP(p) p->now = c + i; STORE_A_BYTE; } return p->now - c == n - 1; }
KERNEL(field_counts) { struct Pair *p = paired(a, b, m); for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) A += p->turn; p->turn += 2; STORE_A_BYTE; } return p->turn; }
KERNEL(field_is_read_as_data) { struct Pair *p = paired(a, b, m); long *q = b == a + 1 ? &p->turn : (long *)y; for (int i = 0; i < n; i++) { p->turn = i; for (int j = 0; j < m; j++) A += q[j >> 5] & 7; } return p->turn; }
KERNEL(field_is_read_in_halves) { struct Pair *p = paired(a, b, m); for (int i = 0; i < n; i++) { long both = (long)(m - i % 2) << 32 | 1; for (int j = 0; j < p->columns; j++) X += p->rows; memcpy(&p->rows, &both, 8); } return p->columns; }
KERNEL(field_straddles) { char *bytes = (char *)y; for (int i = 0; i < n; i++) { long at = i, seen; memcpy(bytes + 4, &at, 8); ((char *)x)[i] = 1; memcpy(&seen, bytes, 8); for (int j = 0; j < m; j++) A += seen >> 32; } return 0; }
KERNEL(field_is_read_as_a_real) { for (int i = 0; i < n; i++) { long bits = 0x3ff0000000000000 + i; memcpy(c, &bits, 8); ((char *)x)[i] = 1; for (int j = 0; j < m; j++) A *= c[0]; } return 0; }

// Shapes that the normal form undoes, and near misses
#define MIN(p, q) ((p) < (q) ? (p) : (q))
#define TERM C += a[i * n + k] * b[k * m + j]
KERNEL(tiled_by_hand) { for (int ii = 0; ii < n; ii += 8) for (int kk = 0; kk < n; kk += 16) for (int i = ii; i < MIN(ii + 8, n); i++) for (int j = 0; j < m; j++) for (int k = kk; k < MIN(kk + 16, n); k++) TERM; return 0; }
KERNEL(tiles_overlap) { for (int kk = 0; kk < n; kk += 16) EACH for (int k = kk; k < MIN(kk + 17, n); k++) TERM; return 0; }
KERNEL(tiles_leave_gaps) { for (int kk = 0; kk < n; kk += 16) EACH for (int k = kk; k < MIN(kk + 15, n); k++) TERM; return 0; }
KERNEL(tiles_sum_apart) { for (int kk = 0; kk < n; kk += 16) EACH { double s = 0; for (int k = kk; k < MIN(kk + 16, n); k++) s += a[i * n + k] * b[k * m + j]; C += s; } return 0; }
KERNEL(tiles_change_the_order) { for (int jj = 0; jj < m; jj += 16) for (int i = 0; i < n; i++) for (int j = jj; j < MIN(jj + 16, m); j++) c[(i + 1) * ROW + j] += c[i * ROW + j + 1]; return 0; }
KERNEL(first_term_peeled) { EACH { double s = a[i * n] * b[j]; for (int k = 1; k < n; k++) s += a[i * n + k] * b[k * m + j]; C = s; } return 0; }
KERNEL(first_term_is_minus_zero) { EACH { double s = a[i * n] * 0 * b[j]; for (int k = 1; k < n / 16; k++) s += a[i * n + k] * 0 * b[k * m + j]; C = s; } return 0; }
KERNEL(skips_a_few_rows) { for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) if (a[i * n + k] > -0.9) for (int j = 0; j < m; j++) TERM; return 0; }
KERNEL(skips_no_row) { for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) if (a[i * n + k] != 0) for (int j = 0; j < m; j++) TERM; return 0; }
KERNEL(invariant_root) { double r = b[0] - 1 + m % 2 * 2; EACH if (i > 20) A *= sqrt(r); return errno; }
KERNEL(negative_pivots) { for (int k = 0; k < n; k++) EACH if (j < n) a[i * n + j] = MIN(a[i * n + j], a[i * n + k] + a[k * n + j]); return 0; }

static uint64_t mix(uint64_t hash, const void *data, size_t bytes, bool are_reals) {
  for (size_t at = 0; at < bytes; at += 8) {
    union { uint64_t bits; double real; } cell;
    memcpy(&cell, (const char *)data + at, 8);
    hash = (hash ^ hash >> 29 ^ (are_reals && isnan(cell.real) ? 1 : cell.bits)) * 1099511628211u;
  }
  return hash;
}

int main(void) {
  static const int sizes[][2] = {{0, 5}, {5, 0}, {1, 1}, {3, 4}, {2, 9}, {9, 2}, {17, 33}, {32, 32}, {61, 47}};
  static double first_reals[3][CELLS];
  static unsigned first_words[3][CELLS];
  uint64_t state = 1;
  for (int at = 0; at < 3 * CELLS; at++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    first_reals[at / CELLS][at % CELLS] = (int64_t)state * 0x1p-63;
    first_words[at / CELLS][at % CELLS] = state >> 24;
  }
  for (int kernel = 0; kernel < kernel_count; kernel++) {
    uint64_t hash = 0;
    for (int run = 0; run < 18; run++) {
      memcpy(reals, first_reals, sizeof reals), memcpy(words, first_words, sizeof words);
      memcpy(grid, reals[2], sizeof grid), memcpy(own, reals[1], sizeof own);
      bool overlaps = run & 1;
      errno = 0, total = 0;
      hash += kernels[kernel].run(sizes[run / 2][0], sizes[run / 2][1], reals[0], overlaps ? reals[0] + 1 : reals[1], reals[2], words[0], overlaps ? words[0] + 1 : words[1]);
      hash = mix(mix(hash, reals, sizeof reals, true), words, sizeof words, false);
      hash = mix(mix(mix(hash, grid, sizeof grid, true), own, sizeof own, true), &total, 8, true);
    }
    printf("%s %016lx\n", kernels[kernel].name, hash);
  }
}
