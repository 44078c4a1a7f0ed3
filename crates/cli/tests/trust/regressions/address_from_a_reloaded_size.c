// The guard read a row's pointer before the size that chose the row.
// options: --force
// flags: -O2 -fno-strict-aliasing
// threads: 1
// run: p5643 sizes -3 12 88 8 origin 0 signed data at the start; u32 in 0 at 0 span 0 count 0 shape 0 6 0 0 step 2 rows none; u32 in 1 at 0 span 0 count 6 shape 0 6 0 0 step 1 rows ordered
// run: p5643 sizes 17 -1 26 3 origin 4611686018427387898 special data at the start; u32 in 0 at 0 span 578 count 578 shape 17 17 0 0 step 2 rows none; u32 in 1 at 0 span 306 count 18 shape 17 18 0 0 step 1 rows ordered
// run: p5643 sizes 50 11 7 1 origin 0 signed data at the end; u32 in 0 at 0 span 5490 count 5490 shape 50 55 0 0 step 2 rows none; u32 in 1 at 0 span 2550 count 51 shape 50 51 0 0 step 1 rows shuffled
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

struct Inputs5643 { long n; long m; long l; long few; long origin; unsigned alpha; long a0_length1; unsigned * a0; long a1_length1; unsigned ** a1; };
__attribute__((noinline)) void kernel5643(struct Inputs5643 *in) {
  unsigned s0 = 1, s1 = 2;
  __auto_type cursor = (long)0 + 0;
  for (long i = 0; i < in->n; i += 1) {
    for (long j = 0; j < in->n; j += 1) {
      ((struct { unsigned x, y; } *)in->a0)[(i * in->a0_length1 + j)].x = in->a1[(i % in->n)][j];
    }
  }
}
ENTRY long p5643(const long *sizes, const struct View *v) { struct Inputs5643 in = {(long)sizes[0], (long)sizes[1], (long)sizes[2], (long)sizes[3], (long)sizes[4], (unsigned)3, (long)v[0].length[1], (unsigned *)v[0].data, (long)v[1].length[1], v[1].row_pointers}; kernel5643(&in); return 0; }
