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
