source_filename = "caf\C3\A9.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"
module asm "marker: ret ; }"

%outer = type { %"inner type", [2 x %0], <3 x i16> }
%"inner type" = type <{ i8, i64 }>
%0 = type {}
%hidden = type opaque

$group = comdat any
$"other group" = comdat nodeduplicate

@0 = private unnamed_addr constant [8 x i8] c"a\22\\\00{;}\FF", align 1
@"0" = internal global i1 true
@nested = dso_local global %outer { %"inner type" <{ i8 -1, i64 -9223372036854775808 }>, [2 x %0] zeroinitializer, <3 x i16> <i16 1, i16 poison, i16 undef> }, section ".data.x", comdat($group), align 16, !note !0
@group = linkonce_odr hidden global [3 x i32] [i32 1, i32 -2, i32 4294967295], comdat
@holes = weak protected global [3 x i16] [i16 1, i16 undef, i16 3], comdat($"other group")
@wide = global [5 x i200] [i200 -1, i200 1606938044258990275541962092341162602522202993782792835301, i200 u0xFF, i200 s0x0FE, i200 -18446744073709551615]
@wrapped = global i8 300
@floats = global [6 x float] [float 1.5, float -0.0, float 0x36A0000000000000, float 0x7FF4000020000000, float 0xFFF0000000000000, float 1.0e+10]
@doubles = global { double, double, double } { double 0.1, double 0x1, double -2.5E-300 }
@small = global { half, half, bfloat, bfloat } { half 0xH7C01, half 1.5, bfloat 0xR3F80, bfloat -2.0 }
@long = global { x86_fp80, fp128, ppc_fp128 } { x86_fp80 0xK4000C90FDAA22168C235, fp128 0xL00000000000000014000800000000000, ppc_fp128 0xM3FF00000000000003C80000000000000 }
@splat = constant <4 x i32> splat (i32 7)
@zero = common global [1000 x i64] zeroinitializer, align 8
@outside = external global %hidden
@maybe = extern_weak constant i32
@far = global ptr addrspace(256) null
@general = thread_local global i32 0
@exec = external dso_local thread_local(initialexec) local_unnamed_addr global i32
@copy = available_externally constant i32 4
@pointers = global [3 x ptr] [ptr @later, ptr getelementptr inbounds nuw (i8, ptr @zero, i64 16), ptr inttoptr (i64 4096 to ptr)]
@relative = constant i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@llvm.used = appending global [1 x ptr] [ptr @"0"], section "llvm.metadata"

@second = weak_odr alias i64, getelementptr (i8, ptr @wide, i64 8)
@renamed = internal alias void (), ptr @later
@chosen = ifunc void (), ptr @choose

define void @later() unnamed_addr #0 section ".text.later" comdat($group) align 32 !note !{i32 1} {
  ret void
}

define internal coldcc ptr @choose() #1 "frame-pointer"="none" {
  ret ptr @later
}

declare extern_weak cc 8 void @attributes(ptr sret(%outer) align 8 captures(none), ptr byval([2 x i64]), i16 inreg signext range(i16 -1, 5), ptr nest, ptr readonly captures(address, read_provenance) dereferenceable( 8 ), ptr writeonly initializes((0,4),(8,12)), float nofpclass(nan inf)) #2

declare preserve_mostcc zeroext i8 @effects(...) memory(read, argmem: readwrite, inaccessiblemem: none)

declare cc 10 ptr @allocate(i64) allockind("alloc,zeroed") allocsize(0)

attributes #0 = { nounwind uwtable sspstrong alignstack=16 "no-value" }
attributes #1 = { noinline optnone "frame-pointer"="all" }
attributes #2 = { returns_twice memory(argmem: write) }

!llvm.module.flags = !{!1, !2}
!0 = distinct !{!0, !"}", null, ptr @later}
!1 = !{i32 8, !"cf-protection-branch", i32 1}
!2 = !{i32 1, !"stack-protector-guard", !"tls"}
