target triple = "aarch64-unknown-linux-gnu"

declare signext i8 @narrow(i8 zeroext, i16 signext, i1)
declare [9 x i64] @large() memory(none)
declare { i32, i128 } @pair(i24, <2 x float>)
declare i32 @personality(...)

define zeroext i1 @extended(i8 signext %byte, i1 %bit) {
  %result = call i8 @narrow(i8 %byte, i16 -1, i1 %bit)
  %negative = icmp slt i8 %result, 0
  ret i1 %negative
}

define i64 @hidden_pointer() {
  %all = tail call [9 x i64] @large()
  %last = extractvalue [9 x i64] %all, 8
  ret i64 %last
}

define [9 x i64] @forwarded() {
  %all = musttail call [9 x i64] @large()
  ret [9 x i64] %all
}

define [9 x i64] @returned(i64 %x) {
  %all = insertvalue [9 x i64] poison, i64 %x, 2
  ret [9 x i64] %all
}

define i32 @unwinding(i24 %odd, <2 x float> %floats, i1 %skip) personality ptr @personality {
entry:
  br i1 %skip, label %done, label %try
try:
  %both = invoke { i32, i128 } @pair(i24 %odd, <2 x float> %floats) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %selector = extractvalue { ptr, i32 } %caught, 1
  ret i32 %selector
done:
  %result = phi { i32, i128 } [ zeroinitializer, %entry ], [ %both, %try ]
  %first = extractvalue { i32, i128 } %result, 0
  ret i32 %first
}

define i8 @assembly(i8 %byte) {
  %both = call { i8, i64 } asm "", "=r,=r,0"(i8 signext %byte)
  %first = extractvalue { i8, i64 } %both, 0
  ret i8 %first
}

define i1 @quad(fp128 %x, half %h) {
  %sum = fadd half %h, %h
  %y = fpext half %sum to fp128
  %rest = frem fp128 %x, %y
  %less = fcmp ult fp128 %rest, %x
  ret i1 %less
}
