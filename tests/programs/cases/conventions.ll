; Conventions under which the callee keeps more registers than under C's, called from LLVM's own code.
; with.x86_64: conventions.ll
; with.aarch64: conventions_aarch64.ll

@integers = global [12 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12]
@floats = global [4 x double] [double 1.0, double 2.0, double 3.0, double 4.0]
@expected_integers = constant [12 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12]
@expected_floats = constant [4 x double] [double 1.0, double 2.0, double 3.0, double 4.0]
@progress = constant [15 x i8] c"%d %f %f %d %d\00"
@report = constant [11 x i8] c"\0A%ld %d %d\00"

declare i32 @printf(ptr, ...)
declare i32 @memcmp(ptr, ptr, i64)
declare i64 @hold(ptr, ptr)

define coldcc i32 @cold(i32 %n) {
  %printed = tail call i32 (ptr, ...) @printf(ptr @progress, i32 %n, double 0.5, double 1.5, i32 7, i32 8)
  ret i32 %printed
}

define preserve_mostcc i32 @most(i32 %n) {
  %printed = tail call i32 (ptr, ...) @printf(ptr @progress, i32 %n, double 2.5, double 3.5, i32 9, i32 10)
  ret i32 %printed
}

define i32 @main() {
  %result = call i64 @hold(ptr @integers, ptr @floats)
  %integers = call i32 @memcmp(ptr @integers, ptr @expected_integers, i64 96)
  %floats = call i32 @memcmp(ptr @floats, ptr @expected_floats, i64 32)
  call i32 (ptr, ...) @printf(ptr @report, i64 %result, i32 %integers, i32 %floats)
  ret i32 0
}
