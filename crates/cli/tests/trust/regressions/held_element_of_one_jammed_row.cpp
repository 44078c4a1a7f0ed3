// different results: element 6 of region 1 is nan, not 0x1.e0631f8840b6ap-2
// options: --force
// flags: -O3 -march=native -std=c++17 -fno-strict-aliasing -ffp-contract=off -flto=full -fuse-ld=lld -fzero-call-used-regs=all -ftrivial-auto-var-init=pattern -mretpoline
// threads: 2
// run: p9100076 sizes 3 17 15 3 origin 0 signed data at the start; f64 in 0 at 0 span 11 count 11 shape 3 4 0 0 step 1 rows none; f64 in 1 at 0 span 9 count 9 shape 3 3 0 0 step 1 rows none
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

long g9100076_n; long g9100076_m; long g9100076_l; long g9100076_few; long g9100076_origin; double g9100076_alpha; long g9100076_a0_length1; long g9100076_a0_step; long g9100076_a0_stride0; long g9100076_a0_stride1; double * g9100076_a0; long g9100076_a1_length1; long g9100076_a1_step; long g9100076_a1_stride0; long g9100076_a1_stride1; double * g9100076_a1;
__attribute__((noinline)) void kernel9100076(void) {
  double s0 = 1, s1 = 2;
  __auto_type cursor = (long)0 + 0;
  for (long j = 0; j < g9100076_n; j += 1) {
    for (long i = g9100076_n - 1; i >= 0; i--) {
      if (g9100076_a1_step != 1 || i <= 1) {
        for (long k = 0; k < i; k += 1) {
          (*((void)((i * g9100076_a1_length1 + j) * g9100076_a1_step), (double *)((char *)g9100076_a1 + (long)i * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1))) = ((*((void)((i * g9100076_a1_length1 + j) * g9100076_a1_step), (double *)((char *)g9100076_a1 + (long)i * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1))) - ((*((void)((i * g9100076_a0_length1 + k) * g9100076_a0_step), (double *)((char *)g9100076_a0 + (long)i * g9100076_a0_stride0 + (long)k * g9100076_a0_stride1))) * (*((void)((k * g9100076_a1_length1 + j) * g9100076_a1_step), (double *)((char *)g9100076_a1 + (long)k * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1)))));
        }
      } else {
        for (long k = 0; k < i; k += 1) {
          (*((void)(i * g9100076_a1_length1 + j), (double *)((char *)g9100076_a1 + (long)i * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1))) = ((*((void)(i * g9100076_a1_length1 + j), (double *)((char *)g9100076_a1 + (long)i * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1))) - ((*((void)((i * g9100076_a0_length1 + k) * g9100076_a0_step), (double *)((char *)g9100076_a0 + (long)i * g9100076_a0_stride0 + (long)k * g9100076_a0_stride1))) * (*((void)(k * g9100076_a1_length1 + j), (double *)((char *)g9100076_a1 + (long)k * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1)))));
        }
      }
      (*((void)((i * g9100076_a1_length1 + j) * g9100076_a1_step), (double *)((char *)g9100076_a1 + (long)i * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1))) = ((*((void)((i * g9100076_a1_length1 + j) * g9100076_a1_step), (double *)((char *)g9100076_a1 + (long)i * g9100076_a1_stride0 + (long)j * g9100076_a1_stride1))) / (*((void)((i * g9100076_a0_length1 + i) * g9100076_a0_step), (double *)((char *)g9100076_a0 + (long)i * g9100076_a0_stride0 + (long)i * g9100076_a0_stride1))));
    }
  }
}
ENTRY long p9100076(const long *sizes, const struct View *v) { noted_error = 0; try { g9100076_n = (long)sizes[0]; g9100076_m = (long)sizes[1]; g9100076_l = (long)sizes[2]; g9100076_few = (long)sizes[3]; g9100076_origin = (long)sizes[4]; g9100076_alpha = (double)0.3; g9100076_a0_length1 = (long)v[0].length[1]; g9100076_a0_step = (long)v[0].step; g9100076_a0_stride0 = (long)sizeof(double) * v[0].step * v[0].length[1]; g9100076_a0_stride1 = (long)sizeof(double) * v[0].step; g9100076_a0 = (double *)v[0].data; g9100076_a1_length1 = (long)v[1].length[1]; g9100076_a1_step = (long)v[1].step; g9100076_a1_stride0 = (long)sizeof(double) * v[1].step * v[1].length[1]; g9100076_a1_stride1 = (long)sizeof(double) * v[1].step; g9100076_a1 = (double *)v[1].data; kernel9100076(); } catch (long where) { return where; } return noted_error; }
