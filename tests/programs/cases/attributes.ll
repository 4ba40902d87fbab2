; Attributes that change the frame or the way of a call. `main` returns the number of checks that failed.
; has.x86_64: R_X86_64_GOTPCRELX
; has.aarch64: R_AARCH64_ADR_GOT_PAGE

%Wide = type { i64, i64, i64, i64, i64 }

declare i32 @abs(i32) nonlazybind
declare ptr @llvm.stacksave.p0()

define internal i32 @misaligned(ptr %pointer, i64 %align) noinline {
  %address = ptrtoint ptr %pointer to i64
  %rest = urem i64 %address, %align
  %wrong = icmp ne i64 %rest, 0
  %count = zext i1 %wrong to i32
  ret i32 %count
}

define internal i32 @aligned_stack() noinline alignstack(128) {
  %top = call ptr @llvm.stacksave.p0()
  %count = call i32 @misaligned(ptr %top, i64 128)
  ret i32 %count
}

define internal i32 @realigned() noinline "stackrealign" {
  %local = alloca [4 x i32], align 16
  %count = call i32 @misaligned(ptr %local, i64 16)
  ret i32 %count
}

; Without a red zone, even a leaf keeps its locals at or above the stack pointer.
define internal i32 @in_red_zone() noinline noredzone {
  %local = alloca i64
  store volatile i64 1, ptr %local
  %top = call ptr @llvm.stacksave.p0()
  %below = icmp ult ptr %local, %top
  %count = zext i1 %below to i32
  ret i32 %count
}

; The callee gets a copy, aligned as asked.
define internal i32 @by_value(i64 %before, ptr byval(%Wide) align 64 %copy) noinline {
  %last = getelementptr %Wide, ptr %copy, i64 0, i32 4
  %value = load i64, ptr %last
  store i64 0, ptr %last
  %changed = icmp ne i64 %value, 5
  %wrong = zext i1 %changed to i32
  %off = call i32 @misaligned(ptr %copy, i64 64)
  %count = add i32 %wrong, %off
  ret i32 %count
}

define internal i64 @nested(ptr nest %chain, i64 inreg %addend) noinline {
  %held = load i64, ptr %chain
  %sum = add i64 %held, %addend
  ret i64 %sum
}

define i32 @main() {
  %wide = alloca %Wide, align 64
  store %Wide { i64 1, i64 2, i64 3, i64 4, i64 5 }, ptr %wide
  %a = call i32 @aligned_stack()
  %b = call i32 @realigned()
  %c = call i32 @in_red_zone()
  %d = call i32 @by_value(i64 0, ptr byval(%Wide) align 64 %wide)
  %last = getelementptr %Wide, ptr %wide, i64 0, i32 4
  %sum = call i64 @nested(ptr nest %last, i64 inreg -5)
  %narrow = trunc i64 %sum to i32
  %e = call i32 @abs(i32 %narrow)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %failed = add i32 %abcd, %e
  ret i32 %failed
}
