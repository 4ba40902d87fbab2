; A shared library that refers directly to symbols which it also exports.
; library: library_user.c
; linkers: bfd lld

@variable = dso_local global i32 1
@alias = dso_local alias i32, ptr @variable
@format = dso_local unnamed_addr constant [10 x i8] c"%d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define dso_local i32 @function() noinline {
  ret i32 2
}

define void @report(i32 %unused) {
  %old = load i32, ptr @variable
  %new = add i32 %old, 1
  store volatile i32 %new, ptr @alias
  %result = call i32 @function()
  call i32 (ptr, ...) @printf(ptr @format, i32 %old, i32 %new, i32 %result)
  ret void
}
