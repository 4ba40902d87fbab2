; A call that the compiler brings in goes to the module's own function of that name.
; That function breaks the contract of `fmod`, so the program does not do what its source says.
; unproved: main: the code calls a function that the source does not, and whose meaning is not known

define internal double @fmod(double %x, double %y) noinline {
  ret double 42.0
}

@llvm.compiler.used = appending global [1 x ptr] [ptr @fmod], section "llvm.metadata"
@operand = global double 7.0

define i32 @main() {
  %x = load volatile double, ptr @operand
  %remainder = frem double %x, 3.0
  %wrong = fcmp une double %remainder, 42.0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
