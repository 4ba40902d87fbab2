; What bitcode packs into numbers.
module asm "# one"
module asm "# \22two\22"

%0 = type { i8, %"a b" }
%"a b" = type <{ i16, [2 x float] }>

@0 = private constant %0 { i8 -1, %"a b" <{ i16 -32768, [2 x float] [float 0x7FF4000000000000, float 0x36A0000000000000] }> }
@"1 \0A" = global { i1, i64, i65, i128, i128 } { i1 true, i64 -9223372036854775808, i65 -1, i128 18446744073709551615, i128 -170141183460469231731687303715884105728 }
@floats = global { half, bfloat, x86_fp80, fp128, x86_fp80, float } { half 0xH3C01, bfloat 0xR3F81, x86_fp80 0xKC0008000000000000123, fp128 0xL00000000000000014000800000000000, x86_fp80 0xK00000000000000000000, float -0.0 }
@data = global { [3 x i8], [2 x i8], [2 x i8], <2 x i8>, [2 x i64], [1 x half] } { [3 x i8] c"a\FF\00", [2 x i8] c"a\00", [2 x i8] c"\00a", <2 x i8> <i8 -1, i8 2>, [2 x i64] [i64 -1, i64 1], [1 x half] [half 0xH0001] }
@inside = global ptr getelementptr inbounds nuw inrange(-1, 4) (i8, ptr @0, i64 1), code_model "small", no_sanitize_address
@distance = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@labels = global [2 x ptr] [ptr blockaddress(@jumps, %1), ptr blockaddress(@jumps, %"by name")]
@1 = internal alias i8, ptr @0

declare noalias ptr @allocate(i64 allocalign, i64, ptr allocptr captures(address_is_null, ret: address, provenance)) allockind("realloc,zeroed,aligned") allocsize(0, 1) uwtable(sync)
declare range(i128 -5, 18446744073709551616) i128 @ranges(i8 range(i8 -128, 3), ptr initializes((0, 4), (8, 12)) captures(ret: read_provenance)) allocsize(0) memory(read, argmem: write, errnomem: none)
declare nofpclass(nan pinf zero) float @classes(ptr byval(%0) align 16 dereferenceable(9), ptr captures(none)) alignstack(32) memory(inaccessiblemem: readwrite) "key" "other"="\01"
declare cc 200 void @numbered()

define ptr @earlier() {
  ret ptr blockaddress(@jumps, %2)
}

define i32 @jumps(ptr %0) {
entry:
  indirectbr ptr %0, [label %"by name", label %2]
1:
  ; These are used before they are defined.
  %sum = add nuw i32 %late, %late
  %vector = getelementptr nusw i8, ptr %0, <2 x i64> %lanes
  %same = icmp eq <2 x ptr> %vector, zeroinitializer
  call void (...) @any(i32 %late, <2 x i1> %same) [ "tag"(i32 %late, metadata !"text") ]
  ret i32 %sum
"by name":
  ret i32 0
2:
  %late = load atomic volatile i32, ptr %0 syncscope("singlethread") acquire, align 4, !range !0
  %lanes = freeze <2 x i64> splat (i64 3)
  %big = alloca i8, i64 7, align 4294967296
  br i1 true, label %1, label %"by name", !prof !1
}

define float @flags(float %x, i32 %n) {
entry:
  %a = call reassoc nsz float @llvm.sqrt.f32(float %x)
  %b = fpext nnan float %a to double
  %c = uitofp nneg i32 %n to float
  %d = trunc nsw i32 %n to i1
  %e = or disjoint i32 %n, 1
  %f = icmp samesign ult i32 %n, %e
  %g = fcmp ninf ult float %a, %c
  %h = select arcp i1 %g, float %a, float %c
  %i = fneg afn float %h
  br label %next
next:
  %j = phi contract float [ %i, %entry ], [ %k, %next ]
  %k = frem fast float %j, 1.0
  br i1 %f, label %next, label %end, !llvm.loop !2
end:
  ret float %k
}

declare void @any(...)

!0 = !{i32 0, i32 9}
!1 = !{!"branch_weights", i32 -1, i32 3}
!2 = distinct !{!2, null, ptr @0}
