// A parallel mark let LLVM vectorize the loop, and so call the vector library's logarithm.
// options: --force
// flags: -O3 -march=x86-64 -ffp-contract=off -flto=thin -fuse-ld=lld -fveclib=libmvec -fno-math-errno
// threads: 3
// run: p8001255 sizes 5 11 16 7 origin 4611686018427387898 signed data at the start; f32 in 0 at 0 span 22 count 22 shape 5 5 0 0 step 1 rows none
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
// The check of a library, which notes its failure and returns.
static long noted_error;
__attribute__((noinline, unused)) static void note_error(long line, long index) { noted_error ^= line << 40 ^ index; }
#define REPORT(index, count) ({ long at_ = (index); if (at_ < 0) at_ += (count); \
  if (at_ < 0 || at_ >= (count)) { note_error(__LINE__, at_); goto error; } at_; })
// Three fields that travel by value, as one integer.
#define PIXEL(T, suffix) struct Pixel_##suffix { T x, y, z; }; \
  static inline T first_##suffix(struct Pixel_##suffix p) { return p.x ^ p.z; } \
  static inline struct Pixel_##suffix pixel_##suffix(T x) { struct Pixel_##suffix p = {x, (T)(x + 1), (T)(x >> 1)}; return p; }
PIXEL(unsigned char, u8) PIXEL(short, i16)
#ifdef _OPENMP
// The threads of a team run one after the other.
ENTRY int omp_get_thread_num(void), omp_get_num_threads(void), sched_yield(void);
static int turn;
__attribute__((noinline, unused)) static void await_turn(void) { while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != omp_get_thread_num()) sched_yield(); }
__attribute__((noinline, unused)) static void pass_turn(void) { __atomic_store_n(&turn, (omp_get_thread_num() + 1) % omp_get_num_threads(), __ATOMIC_RELEASE); }
#else
#define await_turn()
#define pass_turn()
#endif

__attribute__((noinline)) void kernel8001255(long n, long m, long l, long few, long origin, float alpha, float * a0) {
  float s0 = 1, s1 = 2;
  __auto_type cursor = (long)0 + 0;
  for (long i = 1; i < n; i += 1) {
    a0[(i * n + 1)] = __builtin_logf(a0[(i * n + 1)]);
  }
}
ENTRY long p8001255(const long *sizes, const struct View *v) { noted_error = 0; kernel8001255((long)sizes[0], (long)sizes[1], (long)sizes[2], (long)sizes[3], (long)sizes[4], (float)0.3, (float *)v[0].data); return noted_error; }
