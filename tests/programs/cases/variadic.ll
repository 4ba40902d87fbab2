; `va_arg` takes each kind of argument from the registers and then from the stack, through a copy of the list too.
; llc is no reference here, since its own `va_arg` does not follow the ABIs for all of these types.

declare void @abort()
declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_copy.p0(ptr, ptr)
declare void @llvm.va_end.p0(ptr)

; Each round takes an i32, a double, an i128 and a vector, all of which hold the round's number.
define void @take(ptr %list, i32 %rounds) {
entry:
  br label %loop
loop:
  %round = phi i32 [ 1, %entry ], [ %next, %right ]
  %narrow = va_arg ptr %list, i32
  %real = va_arg ptr %list, double
  %wide = va_arg ptr %list, i128
  %vector = va_arg ptr %list, <4 x i32>
  %from_real = fptosi double %real to i32
  %quarters = bitcast i128 %wide to <4 x i32>
  %from_wide = extractelement <4 x i32> %quarters, i32 2
  %from_vector = extractelement <4 x i32> %vector, i32 3
  %a = insertelement <4 x i32> poison, i32 %narrow, i32 0
  %b = insertelement <4 x i32> %a, i32 %from_real, i32 1
  %c = insertelement <4 x i32> %b, i32 %from_wide, i32 2
  %found = insertelement <4 x i32> %c, i32 %from_vector, i32 3
  %first = insertelement <4 x i32> poison, i32 %round, i32 0
  %wanted = shufflevector <4 x i32> %first, <4 x i32> poison, <4 x i32> zeroinitializer
  %differ = icmp ne <4 x i32> %found, %wanted
  %mask = bitcast <4 x i1> %differ to i4
  %same = icmp eq i4 %mask, 0
  br i1 %same, label %right, label %wrong
right:
  %next = add i32 %round, 1
  %more = icmp ult i32 %round, %rounds
  br i1 %more, label %loop, label %done
wrong:
  call void @abort()
  unreachable
done:
  ret void
}

define void @variadic(i32 %rounds, double %named, i64 %other, ...) noinline {
  %list = alloca [4 x ptr]
  %copy = alloca [4 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  call void @take(ptr %list, i32 %rounds)
  call void @take(ptr %copy, i32 %rounds)
  call void @llvm.va_end.p0(ptr %list)
  call void @llvm.va_end.p0(ptr %copy)
  ret void
}

define i32 @main() {
  call void (i32, double, i64, ...) @variadic(i32 5, double 0.0, i64 0,
    i32 1, double 1.0, i128 u0x10000000000000000, <4 x i32> <i32 0, i32 0, i32 0, i32 1>,
    i32 2, double 2.0, i128 u0x20000000000000000, <4 x i32> <i32 0, i32 0, i32 0, i32 2>,
    i32 3, double 3.0, i128 u0x30000000000000000, <4 x i32> <i32 0, i32 0, i32 0, i32 3>,
    i32 4, double 4.0, i128 u0x40000000000000000, <4 x i32> <i32 0, i32 0, i32 0, i32 4>,
    i32 5, double 5.0, i128 u0x50000000000000000, <4 x i32> <i32 0, i32 0, i32 0, i32 5>)
  ret i32 0
}
