// OpenMP kernels. `initial_` places must be claimed, and `any_` ones not.
#ifdef __AMDGCN__
#define AT_ORIGIN !(__builtin_amdgcn_workitem_id_x() | __builtin_amdgcn_workitem_id_y() | __builtin_amdgcn_workitem_id_z())
#elif defined __NVPTX__
#define AT_ORIGIN !(__nvvm_read_ptx_sreg_tid_x() | __nvvm_read_ptx_sreg_tid_y() | __nvvm_read_ptx_sreg_tid_z())
#else
#define AT_ORIGIN 0
#endif

#pragma omp begin declare target
void at(const char *place);
static void sequential(void) { at("initial_callee"); }
#pragma omp end declare target

void generic(void) {
#pragma omp target
  {
    at("initial_generic");
    sequential();
#pragma omp parallel
    {
      at("any_region");
      if (AT_ORIGIN) at("any_origin_of_generic");
    }
    at("initial_after_region");
  }
}

void spmd(void) {
#pragma omp target parallel
  {
    at("any_spmd");
    if (AT_ORIGIN) at("initial_origin_of_spmd");
  }
}
