// Register tiles of 8 rows in cache tiles of 30 ran some terms twice.
// options: --force
// flags: -O3 -march=native
// threads: 1
// run: p2004 sizes 49 13 97 6 origin 9223372036854775758 signed data at the end; i64 in 0 at 0 span 2449 count 2449 shape 49 50 0 0 step 1 rows none
// run: p2004 sizes 65 65 -3 9 origin 0 signed data at the start; i64 in 0 at 0 span 4545 count 4545 shape 65 70 0 0 step 1 rows none
struct Row { void *data; long count; };
struct View { void *data; long count, length[4], step; struct Row *rows; void *row_pointers; };
#define PAIR(T, name, result) static inline T name(T a, T b) { return result; }
#define OPERATIONS(T, U, suffix) PAIR(T, min_##suffix, a < b ? a : b) PAIR(T, max_##suffix, a > b ? a : b) \
  PAIR(T, quotient_##suffix, b ? (U)a / (U)b : a)
OPERATIONS(double, double, f64) OPERATIONS(float, float, f32) OPERATIONS(unsigned char, unsigned, u8)
OPERATIONS(short, unsigned, i16) OPERATIONS(unsigned short, unsigned, u16)
OPERATIONS(int, unsigned, i32) OPERATIONS(unsigned, unsigned, u32)
OPERATIONS(long, unsigned long, i64) OPERATIONS(unsigned long, unsigned long, u64)
#define CHECK(index, count) ({ long at_ = (index); if (at_ >= (count)) check_failed(__LINE__, at_); at_; })
#ifdef __cplusplus
[[noreturn]] static void check_failed(long line, long index) { throw line << 40 ^ index; }
#define ENTRY extern "C"
#else
_Noreturn void check_failed(long line, long index);
#define ENTRY
#endif

__attribute__((noinline)) void kernel2004(long n, long m, long l, long few, long origin, long alpha, long a0_length1, long * a0) {
  long s0 = 1, s1 = 2;
  __auto_type cursor = (long)0 + 0;
  for (long j = 0; j < n; j += 1) {
    for (long k = 0; k < j; k += 1) {
      a0[(j * a0_length1 + j)] = (long)((unsigned long)a0[(j * a0_length1 + j)] - (long)((unsigned long)a0[(k * a0_length1 + j)] * a0[(k * a0_length1 + j)]));
    }
    a0[(j * a0_length1 + j)] = (long)((long)(a0[(j * a0_length1 + j)] & 127) >> 3);
    for (long i = (j + 1); i <= n - 1; i += 1) {
      s0 = a0[(j * a0_length1 + i)];
      if (0 < j) { long *w0 = a0 + (long)(0 * a0_length1 + i); long *w1 = a0 + (long)(0 * a0_length1 + j); for (long k = 0; k != j; k++, w0 += (long)(1 * a0_length1 + i) - (long)(0 * a0_length1 + i), w1 += (long)(1 * a0_length1 + j) - (long)(0 * a0_length1 + j)) {
        s0 = (long)((unsigned long)s0 - (long)((unsigned long)(*w0) * (*w1)));
      }}
      a0[(j * a0_length1 + i)] = s0;
      a0[(j * a0_length1 + i)] = quotient_i64(a0[(j * a0_length1 + i)], a0[(j * a0_length1 + j)]);
    }
  }
}
ENTRY long p2004(const long *sizes, const struct View *v) { kernel2004((long)sizes[0], (long)sizes[1], (long)sizes[2], (long)sizes[3], (long)sizes[4], (long)3, (long)v[0].length[1], (long *)v[0].data); return 0; }
