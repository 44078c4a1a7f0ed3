; The widest level that can run here: 1 for none, 2 for AVX2, 3 for AVX-512.
;
; The first call asks the processor and keeps the answer. Threads that race store the same number.
; It needs no constructor, relocation or library, so it works at any time.

@heddle.processor.known = internal global i32 0, align 4

define i32 @heddle.processor() #0 {
entry:
  %known = load atomic i32, ptr @heddle.processor.known monotonic, align 4
  %is_new = icmp eq i32 %known, 0
  br i1 %is_new, label %ask, label %recall, !prof !{!"branch_weights", i32 1, i32 100000}

recall:
  ret i32 %known

ask:
  %leaf0 = call {i32, i32, i32, i32} asm sideeffect "cpuid", "={ax},={bx},={cx},={dx},0,2"(i32 0, i32 0)
  %last_leaf = extractvalue {i32, i32, i32, i32} %leaf0, 0
  %has_leaf7 = icmp uge i32 %last_leaf, 7
  br i1 %has_leaf7, label %basic, label %keep

basic:
  ; SSE3, SSSE3, FMA, SSE4.1, SSE4.2, POPCNT, OSXSAVE, AVX, F16C. Without OSXSAVE, `xgetbv` traps.
  %leaf1 = call {i32, i32, i32, i32} asm sideeffect "cpuid", "={ax},={bx},={cx},={dx},0,2"(i32 1, i32 0)
  %ecx = extractvalue {i32, i32, i32, i32} %leaf1, 2
  %avx_bits = and i32 %ecx, u0x38981201
  %has_avx = icmp eq i32 %avx_bits, u0x38981201
  br i1 %has_avx, label %extended, label %keep

extended:
  %leaf7 = call {i32, i32, i32, i32} asm sideeffect "cpuid", "={ax},={bx},={cx},={dx},0,2"(i32 7, i32 0)
  %ebx = extractvalue {i32, i32, i32, i32} %leaf7, 1
  %xcr0 = call {i32, i32} asm sideeffect "xgetbv", "={ax},={dx},{cx}"(i32 0)
  %saved = extractvalue {i32, i32} %xcr0, 0

  ; BMI1, AVX2, BMI2; and the system saves the XMM and YMM registers.
  %avx2_bits = and i32 %ebx, u0x128
  %has_avx2 = icmp eq i32 %avx2_bits, u0x128
  %ymm_bits = and i32 %saved, u0x6
  %saves_ymm = icmp eq i32 %ymm_bits, u0x6
  %runs_avx2 = and i1 %has_avx2, %saves_ymm

  ; AVX-512 F, DQ, CD, BW, VL; and the system saves the mask and ZMM registers.
  %avx512_bits = and i32 %ebx, u0xD0030000
  %has_avx512 = icmp eq i32 %avx512_bits, u0xD0030000
  %zmm_bits = and i32 %saved, u0xE0
  %saves_zmm = icmp eq i32 %zmm_bits, u0xE0
  %runs_avx512 = and i1 %has_avx512, %saves_zmm

  %wide = select i1 %runs_avx512, i32 3, i32 2
  %found = select i1 %runs_avx2, i32 %wide, i32 1
  br label %keep

keep:
  %level = phi i32 [1, %ask], [1, %basic], [%found, %extended]
  store atomic i32 %level, ptr @heddle.processor.known monotonic, align 4
  ret i32 %level
}

attributes #0 = { memory(none) noinline nounwind willreturn speculatable }
