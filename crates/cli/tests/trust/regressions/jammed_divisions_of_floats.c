// a signal: Floating point exception
// options: 
// flags: -O3 -march=x86-64 -O2 -flto=full -fuse-ld=lld
// threads: 3
// run: p10010004 sizes 555 48 9 5 origin 0 signed data at the end; f32 in 0 at 0 span 70960 count 70960 shape 555 128 0 0 step 1 rows none; f32 in 1 at 0 span 555 count 555 shape 555 0 0 0 step 1 rows none; f32 in 2 at 0 span 555 count 555 shape 555 0 0 0 step 1 rows none; f32 in 3 at 0 span 555 count 555 shape 555 0 0 0 step 1 rows none; f32 in 4 at 0 span 1 count 1 shape 1 0 0 0 step 1 rows none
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

__attribute__((noinline)) void kernel10010004(long n, long m, long l, long few, long origin, float alpha, float * a0, float * a1, float * a2, float * a3, float * a4) {
  float s0 = 1, s1 = 2;
  __auto_type cursor = (long)0 + 0;
  for (long i = 0; i < n; i += 2) {
    s0 = a2[i];
    if (a1[i] != (float)0.0) {
      s0 = (s0 / a1[i]);
      for (long j = 0; j < m; j += 1) {
        s0 = (s0 + a0[(i * 128 + j)]);
      }
    }
    a3[i] = s0;
  }
  a4[0] = s0;
}
ENTRY long p10010004(const long *sizes, const struct View *v) { noted_error = 0; kernel10010004((long)sizes[0], (long)sizes[1], (long)sizes[2], (long)sizes[3], (long)sizes[4], (float)0.3, (float *)v[0].data, (float *)v[1].data, (float *)v[2].data, (float *)v[3].data, (float *)v[4].data); return noted_error; }
