// different results: element 1 of region 2 is -0x1.adb9fcp-1, not 0x1.a939fap-1
// options: --force
// flags: -O3 -march=x86-64-v3 -std=c++17 -fno-vectorize -fno-slp-vectorize -mllvm -regalloc=fast -mllvm -optimize-regalloc=0 -mllvm -unroll-runtime=false -mllvm -disable-lsr -mllvm -disable-cgp -mllvm -disable-post-ra -mllvm -disable-machine-licm -mllvm -disable-machine-cse -mllvm -disable-machine-sink -mllvm -disable-block-placement -mllvm -disable-copyprop -mllvm -disable-branch-fold -fzero-call-used-regs=all -ftrivial-auto-var-init=pattern -fpatchable-function-entry=4 -fno-omit-frame-pointer -mretpoline -mprefer-vector-width=256
// threads: 2
// run: p3001519 sizes 9 97 11 17 origin 32670 signed data at the start; f32 in 0 at 0 span 873 count 873 shape 9 97 0 0 step 1 rows none; f32 in 1 at 0 span 9 count 9 shape 9 0 0 0 step 1 rows none; f32 in 2 at 0 span 913 count 913 shape 9 102 0 0 step 1 rows none; f32 in 3 at 0 span 873 count 873 shape 97 9 0 0 step 1 rows none; f32 in 4 at 0 span 873 count 873 shape 97 9 0 0 step 1 rows none; f32 in 5 at 0 span 873 count 873 shape 9 97 0 0 step 1 rows none; i32 in 6 at 0 span 97 count 97 shape 97 0 0 0 step 1 rows none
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
#include <stdexcept>
#include <string_view>
#include <vector>
// Vectors whose elements are the driver's memory, as it stands.
static void *lent;
template <class T> struct Borrowed {
  using value_type = T;
  T *allocate(size_t) { return (T *)lent; }
  void deallocate(T *, size_t) {}
  void construct(T *) {}
  bool operator==(Borrowed) const { return true; }
  bool operator!=(Borrowed) const { return false; }
};
template <class T> using Vector = std::vector<T, Borrowed<T>>;
template <class T> Vector<T> borrow(void *data, long count) { return lent = data, Vector<T>(count); }
template <class T> struct Matrix {
  Vector<T> cells;
  size_t columns;
  T &operator()(size_t row, size_t column) { return cells[row * columns + column]; }
  T &at(size_t row, size_t column) { return cells.at(row * columns + column); }
};
template <class T> __attribute__((noinline)) std::vector<Vector<T>> table(const View &view) {
  std::vector<Vector<T>> rows;
  for (long row = 0; row < view.length[0]; row++) rows.push_back(borrow<T>(view.rows[row].data, view.rows[row].count));
  return rows;
}

__attribute__((noinline)) void kernel3001519(short n, short m, short l, short few, short origin, float alpha, short a0_length1, long a0_count, Matrix<float> a0, long a1_count, float *__restrict a1, short a2_length1, long a2_count, Matrix<float> a2, short a3_length1, long a3_count, Matrix<float> a3, short a4_length1, long a4_count, Matrix<float> a4, short a5_length1, long a5_count, Matrix<float> a5, long a6_count, int *__restrict a6) {
  float s0 = 1, s1 = 2;
  __auto_type cursor = (short)0 + 0;
  for (short i = 0; i < n; i += 1) {
    if ((i * 4) < n) {
      for (short j = 0; j < m; j += 1) {
        a1[CHECK(i, a1_count)] = (a1[CHECK(i, a1_count)] + (min_f32((a4.at(j, i) * a0.at(i, j)), (a1[CHECK(i, a1_count)] - a3.at(j, i))) * (float)0.125));
      }
    }
  }
  for (short j = 0; j < m; j += 1) {
    if ((j % 4) == 1) {
      for (short shifted_i = (origin + n); shifted_i > origin;) { shifted_i--; short i = shifted_i - origin;
        a2.at(0, j) = (a2.at(i, j) + (a5.at(i, j) * (float)0.125));
        if ((j == (i + i)) || (((float)0.625 < a5.at(i, j)) || ((short)(a6[CHECK(j, a6_count)] & 15) < j))) {
          a0.at(i, j) = a0.at(i, j);
        }
      }
    }
  }
}
ENTRY long p3001519(const long *sizes, const struct View *v) { noted_error = 0; try { kernel3001519((short)sizes[0], (short)sizes[1], (short)sizes[2], (short)sizes[3], (short)sizes[4], (float)0.3, (short)v[0].length[1], v[0].count, Matrix<float>{borrow<float>(v[0].data, v[0].count), (size_t)v[0].length[1]}, v[1].count, (float *)v[1].data, (short)v[2].length[1], v[2].count, Matrix<float>{borrow<float>(v[2].data, v[2].count), (size_t)v[2].length[1]}, (short)v[3].length[1], v[3].count, Matrix<float>{borrow<float>(v[3].data, v[3].count), (size_t)v[3].length[1]}, (short)v[4].length[1], v[4].count, Matrix<float>{borrow<float>(v[4].data, v[4].count), (size_t)v[4].length[1]}, (short)v[5].length[1], v[5].count, Matrix<float>{borrow<float>(v[5].data, v[5].count), (size_t)v[5].length[1]}, v[6].count, (int *)v[6].data); } catch (long where) { return where; } catch (std::out_of_range &error) { return std::hash<std::string_view>()(error.what()); } return noted_error; }
