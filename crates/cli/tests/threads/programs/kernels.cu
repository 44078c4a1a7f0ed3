// CUDA and HIP kernels. `initial_` places must be claimed, and `any_` ones not.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

#ifdef __HIP__
extern "C" __device__ __attribute__((const)) unsigned long __ockl_get_local_id(unsigned);
struct Ids {
  static __device__ unsigned get_x() { return __ockl_get_local_id(0); }
  static __device__ unsigned get_y() { return __builtin_amdgcn_workitem_id_y(); }
  static __device__ unsigned get_z() { return __builtin_amdgcn_workitem_id_z(); }
  __declspec(property(get = get_x)) unsigned x;
  __declspec(property(get = get_y)) unsigned y;
  __declspec(property(get = get_z)) unsigned z;
};
extern const __device__ __attribute__((weak)) Ids threadIdx;
#else
#include <__clang_cuda_builtin_vars.h>
#endif

extern "C" __device__ __attribute__((nomerge)) void at(const char *place);

static __device__ __attribute__((noinline)) void leader_only() { at("initial_callee"); }

static __device__ __attribute__((noinline)) void last_axis() {
  if (threadIdx.z == 0) at("initial_across_call");
}

__global__ void kernel(int flag) {
  at("any_entry");
  if (threadIdx.x == 0) at("any_one_axis");
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    at("any_two_axes");
    last_axis();
  }
  at("any_between");
  if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) {
    at("initial_three_axes");
    leader_only();
  }
  at("any_after");
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0 || flag) at("any_join");
  at("any_before_return");
  if (threadIdx.x || threadIdx.y || threadIdx.z) return;
  at("initial_after_return");
}
