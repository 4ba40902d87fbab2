define float @float_load(ptr %p) {
  %old = load atomic float, ptr %p acquire, align 4
  fence syncscope("singlethread") seq_cst
  fence release
  ret float %old
}

define { ptr, i1 } @compare(ptr %p, ptr %a, ptr %b) {
  %pair = cmpxchg weak ptr %p, ptr %a, ptr %b release acquire
  ret { ptr, i1 } %pair
}

define i16 @subtract(ptr %p, i16 %x) {
  %old = atomicrmw sub ptr %p, i16 %x monotonic
  ret i16 %old
}

define i8 @clear(ptr %p, i8 %x) {
  %old = atomicrmw and ptr %p, i8 %x seq_cst
  ret i8 %old
}

define void @wide_store(ptr %p, i128 %x) {
  store atomic i128 %x, ptr %p release, align 16
  ret void
}

define i32 @under_aligned(ptr %p, i32 %x) {
  %old = atomicrmw umax ptr %p, i32 %x acq_rel, align 2
  ret i32 %old
}
