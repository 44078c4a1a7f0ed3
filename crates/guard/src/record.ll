; A module's constructor under --record-profile. It hands the module's record to the recorder.
; Where the program cannot load libraries, or the recorder is gone, nothing is recorded.

@heddle.recorder = external constant i8
@heddle.module = external global i8
@heddle.plain = external global i8
@heddle.entry = private constant [14 x i8] c"heddle_record\00"

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
  [{ i32, ptr, ptr } { i32 101, ptr @heddle.record, ptr null }]

declare extern_weak ptr @dlopen(ptr, i32)
declare extern_weak ptr @dlsym(ptr, ptr)

define internal void @heddle.record() "heddle-generated" {
  %can_load = icmp ne ptr @dlopen, null
  %can_search = icmp ne ptr @dlsym, null
  %is_dynamic = and i1 %can_load, %can_search
  br i1 %is_dynamic, label %open, label %done

open:
  ; RTLD_NOW
  %library = call ptr @dlopen(ptr @heddle.recorder, i32 2)
  %is_open = icmp ne ptr %library, null
  br i1 %is_open, label %register, label %done

register:
  %entry = call ptr @dlsym(ptr %library, ptr @heddle.entry)
  %is_plain = call zeroext i1 %entry(ptr @heddle.module)
  %flag = zext i1 %is_plain to i8
  store i8 %flag, ptr @heddle.plain
  br label %done

done:
  ret void
}
