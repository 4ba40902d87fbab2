; A `PIE Level` of 0 means a shared library, where a thread-local's offset is not known.
@own = dso_local thread_local global i32 0

define ptr @address() {
  ret ptr @own
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"PIE Level", i32 0}
