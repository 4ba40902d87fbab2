@array = global [10 x i8] zeroinitializer
@replaceable = weak global [10 x i8] zeroinitializer

declare i32 @personality(...)
declare void @missing()
declare void @sizes(i64, i64, i64)
declare void @llvm.donothing()
declare void @llvm.assume(i1)
declare i1 @llvm.is.constant.i32(i32)
declare i64 @llvm.expect.i64(i64, i64)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare ptr @llvm.returnaddress(i32)
declare <2 x half> @llvm.sin.v2f16(<2 x half>)
declare fp128 @llvm.exp.f128(fp128)
declare double @llvm.powi.f64.i32(double, i32)
declare i1 @llvm.is.fpclass.f32(float, i32)
declare float @llvm.vector.reduce.fadd.v2f32(float, <2 x float>)
declare i8 @llvm.vector.reduce.umax.v6i8(<6 x i8>)
declare <3 x i32> @llvm.masked.load.v3i32.p0(ptr, <3 x i1>, <3 x i32>)
declare double @llvm.experimental.constrained.fadd.f64(double, double, metadata, metadata)

define i32 @invoked(ptr %p) personality ptr @personality {
entry:
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
  invoke void @llvm.donothing() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %from = phi i32 [ 1, %entry ]
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

define void @hints(i32 %x, i64 %y) {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %folded, label %expects
folded:
  call void @missing()
  ret void
expects:
  %hinted = call i64 @llvm.expect.i64(i64 %y, i64 0)
  %is_set = icmp ne i64 %hinted, 0
  br i1 %is_set, label %folded, label %done
done:
  %inside = call i64 @llvm.objectsize.i64.p0(ptr getelementptr (i8, ptr @array, i64 3), i1 false, i1 true, i1 false)
  %most = call i64 @llvm.objectsize.i64.p0(ptr @replaceable, i1 false, i1 true, i1 false)
  %least = call i64 @llvm.objectsize.i64.p0(ptr @replaceable, i1 true, i1 true, i1 false)
  call void @sizes(i64 %inside, i64 %most, i64 %least)
  ret void
}

define i64 @defined_by_itself() {
  ret i64 0
unreached:
  %x = call i64 @llvm.expect.i64(i64 %x, i64 0)
  ret i64 %x
}

define ptr @callers_return_address() {
  %address = call ptr @llvm.returnaddress(i32 1)
  ret ptr %address
}

define <2 x half> @lane_by_lane(<2 x half> %x) {
  %sine = call <2 x half> @llvm.sin.v2f16(<2 x half> %x)
  ret <2 x half> %sine
}

define fp128 @quad(fp128 %x) {
  %power = tail call fp128 @llvm.exp.f128(fp128 %x)
  ret fp128 %power
}

define double @constant_power(double %x) {
  %power = call double @llvm.powi.f64.i32(double %x, i32 -5)
  ret double %power
}

define i1 @is_finite(float %x) {
  %is = call i1 @llvm.is.fpclass.f32(float %x, i32 504)
  ret i1 %is
}

define float @ordered_sum(float %start, <2 x float> %x) {
  %sum = call float @llvm.vector.reduce.fadd.v2f32(float %start, <2 x float> %x)
  ret float %sum
}

define i8 @greatest(<6 x i8> %x) {
  %max = call i8 @llvm.vector.reduce.umax.v6i8(<6 x i8> %x)
  ret i8 %max
}

define <3 x i32> @constant_mask(ptr %p, <3 x i32> %rest) {
  %x = call <3 x i32> @llvm.masked.load.v3i32.p0(ptr align 16 %p, <3 x i1> <i1 0, i1 1, i1 0>, <3 x i32> %rest)
  ret <3 x i32> %x
}

define void @unused_but_raising(double %x) strictfp {
  %sum = call double @llvm.experimental.constrained.fadd.f64(double %x, double 1.0, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret void
}
