; Atomic updates and intrinsics that C has no common spelling for.

@cell = global i8 0
@real = global float 0.0
@aligned = global [64 x i8] zeroinitializer, align 32
@relative = constant [2 x i32] [i32 0, i32 7]

declare void @abort()
declare void @llvm.donothing()
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
declare ptr @llvm.load.relative.i32(ptr, i32)
declare i1 @llvm.is.constant.i8(i8)
declare void @defined_nowhere()
declare i32 @__gcc_personality_v0(...)

define void @check(i1 %holds) noinline {
  br i1 %holds, label %fine, label %wrong
fine:
  ret void
wrong:
  call void @abort()
  unreachable
}

define void @is(i8 %found, i8 %wanted) {
  %same = icmp eq i8 %found, %wanted
  call void @check(i1 %same)
  ret void
}

; Each update gives what the one before it stored.
define void @updates() {
  %a = atomicrmw uinc_wrap ptr @cell, i8 1 monotonic
  %b = atomicrmw uinc_wrap ptr @cell, i8 1 monotonic
  call void @is(i8 %b, i8 1)
  %c = atomicrmw udec_wrap ptr @cell, i8 200 acquire
  call void @is(i8 %c, i8 0)
  %d = atomicrmw udec_wrap ptr @cell, i8 50 release
  call void @is(i8 %d, i8 200)
  %e = atomicrmw udec_wrap ptr @cell, i8 50 acq_rel
  call void @is(i8 %e, i8 50)
  %f = atomicrmw usub_cond ptr @cell, i8 50 seq_cst
  call void @is(i8 %f, i8 49)
  %g = atomicrmw volatile usub_cond ptr @cell, i8 9 seq_cst
  call void @is(i8 %g, i8 49)
  %h = atomicrmw usub_sat ptr @cell, i8 41 seq_cst
  call void @is(i8 %h, i8 40)
  %i = load atomic i8, ptr @cell unordered, align 1
  call void @is(i8 %i, i8 0)

  ; A NaN is unequal to itself, which must not keep the loop going.
  %j = atomicrmw xchg ptr @real, float 0x7FF8000000000000 seq_cst
  %k = atomicrmw fmax ptr @real, float 3.0 seq_cst
  %l = load atomic float, ptr @real seq_cst, align 4
  %is_three = fcmp oeq float %l, 3.0
  call void @check(i1 %is_three)
  ret void
}

define i32 @main() personality ptr @__gcc_personality_v0 {
entry:
  call void @updates()
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr getelementptr (i8, ptr @aligned, i64 63), i64 -32)
  %is_rounded = icmp eq ptr %masked, getelementptr (i8, ptr @aligned, i64 32)
  call void @check(i1 %is_rounded)
  %target = call ptr @llvm.load.relative.i32(ptr @relative, i32 4)
  %is_target = icmp eq ptr %target, getelementptr (i8, ptr @relative, i64 7)
  call void @check(i1 %is_target)
  %unknown = load volatile i8, ptr @cell
  %is_constant = call i1 @llvm.is.constant.i8(i8 %unknown)
  br i1 %is_constant, label %ruled_out, label %invokes
ruled_out:
  %never = phi i32 [ 1, %entry ]
  call void @defined_nowhere()
  br label %done
invokes:
  invoke void @llvm.donothing() to label %done unwind label %pad
pad:
  %unwound = phi i32 [ 2, %invokes ]
  %exception = landingpad { ptr, i32 } cleanup
  br label %done
done:
  %status = phi i32 [ %never, %ruled_out ], [ 0, %invokes ], [ %unwound, %pad ]
  ret i32 %status
}
