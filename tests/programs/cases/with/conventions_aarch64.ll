; Holds many values across each call, in the registers that the callee's convention promises to keep.
; LLVM has no `coldcc` on AArch64, where Downright takes it for the C convention.

declare i32 @cold(i32)
declare preserve_mostcc i32 @most(i32)

define i64 @hold(ptr %integers, ptr %floats) {
  %held = load volatile [12 x i64], ptr %integers
  %scale = load volatile [4 x double], ptr %floats
  %a = call i32 @cold(i32 1)
  %b = call preserve_mostcc i32 @most(i32 %a)
  store volatile [12 x i64] %held, ptr %integers
  store volatile [4 x double] %scale, ptr %floats
  %result = zext i32 %b to i64
  ret i64 %result
}
