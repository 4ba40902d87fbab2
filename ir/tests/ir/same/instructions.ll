@type = external constant ptr
@labels = constant [2 x ptr] [ptr blockaddress(@computed, %b), ptr blockaddress(@computed, %"a a")]

declare i32 @personality(...)
declare i32 @printf(ptr, ...)
declare fastcc i32 @may_throw(i32)
declare void @llvm.assume(i1)
declare i64 @llvm.read_register.i64(metadata)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.abs.i32(i32, i1)
declare <2 x i8> @llvm.fshl.v2i8(<2 x i8>, <2 x i8>, <2 x i8>)
declare half @llvm.trunc.f16(half)
declare i7 @llvm.fptosi.sat.i7.f80(x86_fp80)
declare void @llvm.fake.use(...)

define i1 @arithmetic(i32 %x, i32, double %d, ptr %p) {
  %add = add nuw nsw i32 %x, %0
  %2 = sub i32 %add, -1
  mul nsw i32 %2, 3
  %10 = udiv exact i32 %3, %x
  %sdiv = sdiv i32 %10, %x
  %urem = urem i32 %sdiv, %x
  %srem = srem i32 %urem, undef
  %shl = shl nuw i32 %srem, poison
  %lshr = lshr exact i32 %shl, 1
  %ashr = ashr i32 %lshr, zeroinitializer
  %and = and i32 %ashr, 255
  %or = or disjoint i32 %and, 1
  %xor = xor i32 %or, 1
  %fadd = fadd fast double %d, 1.0
  %fsub = fsub nnan ninf double %fadd, %d
  %fmul = fmul nsz arcp contract double %fsub, %d
  %fdiv = fdiv afn reassoc double %fmul, %d
  %frem = frem double %fdiv, %d
  %fneg = fneg nsz double %frem
  %less = icmp samesign ult i32 %xor, %x
  %null = icmp sge ptr %p, null
  %order = fcmp nnan une double %fneg, 0.0
  %never = fcmp false double %d, %d
  %select = select nsz i1 %less, double %d, double 2.0
  %frozen = freeze i1 %null
  ret i1 %frozen
}

define void @casts(i64 %x, float %f, ptr %p) {
  %trunc = trunc nuw nsw i64 %x to i24
  %zext = zext nneg i24 %trunc to i128
  %sext = sext i24 %trunc to i65
  %fptrunc = fptrunc nnan float %f to bfloat
  %fpext = fpext float %f to fp128
  %fptoui = fptoui float %f to i8
  %fptosi = fptosi float %f to i8
  %uitofp = uitofp nneg i64 %x to half
  %sitofp = sitofp i64 %x to x86_fp80
  %ptrtoint = ptrtoint ptr %p to i32
  %inttoptr = inttoptr i64 %x to ptr
  %bitcast = bitcast i64 %x to <64 x i1>
  %space = addrspacecast ptr %p to ptr addrspace(257)
  ret void
}

define { i8, [2 x i16] } @members(<4 x i32> %v, { i8, [2 x i16] } %s) {
  %lane = extractelement <4 x i32> %v, i8 3
  %put = insertelement <4 x i32> <i32 1, i32 2, i32 undef, i32 4>, i32 %lane, i64 0
  %mix = shufflevector <4 x i32> %v, <4 x i32> %put, <3 x i32> <i32 7, i32 poison, i32 0>
  %all = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> zeroinitializer
  %test = icmp eq <4 x i32> %v, splat (i32 5)
  %pick = select <4 x i1> %test, <4 x i32> %v, <4 x i32> zeroinitializer
  %get = extractvalue { i8, [2 x i16] } %s, 1, 0, !note !0
  %set = insertvalue { i8, [2 x i16] } { i8 1, [2 x i16] [i16 2, i16 3] }, i16 %get, 1, 1
  ret { i8, [2 x i16] } %set
}

define void @memory(ptr %p, i64 %n) {
  %one = alloca i32, align 64
  %many = alloca [2 x i16], i64 %n, align 2
  %step = getelementptr inbounds nuw i8, ptr %p, i64 %n
  %back = getelementptr nusw i8, ptr %step, i64 -4
  %plain = load i32, ptr %back, !range !{i32 0, i32 9}
  %atomic = load atomic volatile i64, ptr %p syncscope("singlethread") acquire, align 8
  store volatile [2 x i8] c"hi", ptr %p, align 1
  store atomic float 1.0, ptr %p unordered, align 4
  %pair = cmpxchg weak volatile ptr %p, ptr null, ptr %one acq_rel monotonic
  %old = atomicrmw nand ptr %p, i8 1 seq_cst, align 2
  %sum = atomicrmw volatile fadd ptr %p, double 1.0 monotonic
  fence syncscope("singlethread") release
  %next = va_arg ptr %p, double
  ret void
}

define i32 @flow(i32 %x) {
entry:
  br label %head
exit:
  %result = phi i32 [ %next, %head ], [ %next, %head ], [ 7, %body ], [ %dead, %nowhere ]
  ret i32 %result
head:
  %i = phi i32 [ %x, %entry ], [ %next, %body ]
  %next = add i32 %i, 1
  switch i32 %next, label %body [ i32 1, label %exit
                                  i32 -2, label %exit ], !prof !{!"branch_weights", i32 1, i32 2, i32 -1}
body:
  br i1 true, label %head, label %exit, !llvm.loop !0
nowhere:
  %dead = add i32 %dead, 1
  br label %exit
  unreachable
}

define ptr @elsewhere() {
  ret ptr blockaddress(@computed, %3)
}

define void @computed(ptr %to) {
  indirectbr ptr %to, [label %"a a", label %b, label %3]
"a a":
  ret void
  ret void
3:
  ret void
b:
  ret void
}

define i32 @calls(i32 %x, ptr %f) personality ptr @personality {
  %count = tail call noundef i32 (ptr, ...) @printf(ptr nonnull %f, i32 signext %x, double 1.0) nounwind
  notail call void %f()
  call void @llvm.assume(i1 true) [ "align"(ptr %f, i64 8), "nonnull"(ptr %f) ]
  %sp = call i64 @llvm.read_register.i64(metadata !{!"rsp"})
  %asm = call i32 asm sideeffect alignstack inteldialect "mov $0, {$1}", "=r,*m,~{flags}"(ptr elementtype(i32) %f)
  %got = invoke fastcc i32 @may_throw(i32 %x) cold to label %done unwind label %pad
done:
  %same = phi i32 [ %got, %0 ]
  %last = musttail call i32 @calls(i32 %got, ptr %f)
  ret i32 %last
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @type catch ptr null
      filter [0 x ptr] zeroinitializer filter [1 x ptr] [ptr @type]
  resume { ptr, i32 } %caught
}

define void @intrinsics(i32 %x, <2 x i8> %v, half %h, x86_fp80 %l) {
  %zeros = call range(i32 0, 33) i32 @llvm.ctlz.i32(i32 noundef %x, i1 true)
  %abs = call i32 @llvm.abs.i32(i32 %x, i1 false)
  %rotated = call <2 x i8> @llvm.fshl.v2i8(<2 x i8> %v, <2 x i8> %v, <2 x i8> splat (i8 1))
  %whole = call nnan half @llvm.trunc.f16(half %h)
  %clamped = call i7 @llvm.fptosi.sat.i7.f80(x86_fp80 %l)
  call void (...) @llvm.fake.use(i32 %abs)
  ret void
}

!0 = distinct !{!0}
