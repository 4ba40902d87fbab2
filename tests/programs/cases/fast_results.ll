; On x86-64, `fastcc` returns a third float in xmm2, and so five floats without memory.
; with: fast_results.ll

@format = private constant [16 x i8] c"%g %g %g %g %g\0A\00"

declare i32 @printf(ptr, ...)
declare fastcc [5 x double] @relay()

define fastcc [5 x double] @five() {
  ret [5 x double] [double 1.0, double 2.0, double 3.0, double 4.0, double 5.0]
}

define i32 @main() {
  %all = call fastcc [5 x double] @relay()
  %a = extractvalue [5 x double] %all, 0
  %b = extractvalue [5 x double] %all, 1
  %c = extractvalue [5 x double] %all, 2
  %d = extractvalue [5 x double] %all, 3
  %e = extractvalue [5 x double] %all, 4
  call i32 (ptr, ...) @printf(ptr @format, double %a, double %b, double %c, double %d, double %e)
  ret i32 0
}
