; The intrinsics that libm computes, and the classes of floats.

declare void @abort()
declare i16 @llvm.convert.to.fp16.f64(double)
declare float @llvm.convert.from.fp16.f32(i16)
declare float @llvm.cos.f32(float)
declare half @llvm.log2.f16(half)
declare <2 x double> @llvm.pow.v2f64(<2 x double>, <2 x double>)
declare i1 @llvm.vector.reduce.and.v2i1(<2 x i1>)
declare fp128 @llvm.exp2.f128(fp128)
declare double @llvm.rint.f64(double)
declare i32 @llvm.lround.i32.f32(float)
declare i64 @llvm.llrint.i64.f64(double)
declare double @llvm.ldexp.f64.i32(double, i32)
declare double @llvm.powi.f64.i32(double, i32)
declare float @llvm.powi.f32.i32(float, i32)
declare { double, i32 } @llvm.frexp.f64.i32(double)
declare { float, float } @llvm.modf.f32(float)
declare { double, double } @llvm.sincos.f64(double)
declare double @llvm.maximumnum.f64(double, double)
declare float @llvm.minimumnum.f32(float, float)
declare double @llvm.canonicalize.f64(double)
declare <10 x i1> @llvm.is.fpclass.v10f64(<10 x double>, i32)

define void @check(i1 %holds) noinline {
  br i1 %holds, label %fine, label %wrong
fine:
  ret void
wrong:
  call void @abort()
  unreachable
}

@classes = global [10 x i64] [
  i64 u0xFFF7FFFFFFFFFFFF, i64 u0x7FF8000000000000, i64 u0xFFF0000000000000, i64 u0x8010000000000000,
  i64 u0x800FFFFFFFFFFFFF, i64 u0x8000000000000000, i64 0, i64 1, i64 u0x7FEFFFFFFFFFFFFF, i64 u0x7FF0000000000000
]

define i32 @main() {
  ; One of each way to call the library.
  %v1 = call float @llvm.cos.f32(float 0.0)
  %v2 = fcmp oeq float %v1, 1.0
  call void @check(i1 %v2)
  %v3 = call half @llvm.log2.f16(half 8.0)
  %v4 = fcmp oeq half %v3, 3.0
  call void @check(i1 %v4)
  %v5 = call <2 x double> @llvm.pow.v2f64(<2 x double> <double 2.0, double 4.0>, <2 x double> <double 3.0, double -1.0>)
  %v6 = fcmp oeq <2 x double> %v5, <double 8.0, double 0.25>
  %v7 = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %v6)
  call void @check(i1 %v7)
  %v8 = fpext double 3.0 to fp128
  %v9 = call fp128 @llvm.exp2.f128(fp128 %v8)
  %v10 = fptrunc fp128 %v9 to double
  %v11 = fcmp oeq double %v10, 8.0
  call void @check(i1 %v11)
  %v12 = call double @llvm.rint.f64(double 2.5)
  %v13 = fcmp oeq double %v12, 2.0
  call void @check(i1 %v13)
  %v14 = call i32 @llvm.lround.i32.f32(float -2.5)
  %v15 = icmp eq i32 %v14, -3
  call void @check(i1 %v15)
  %v16 = call i64 @llvm.llrint.i64.f64(double -2.5)
  %v17 = icmp eq i64 %v16, -2
  call void @check(i1 %v17)
  %v18 = call double @llvm.ldexp.f64.i32(double 1.5, i32 3)
  %v19 = fcmp oeq double %v18, 12.0
  call void @check(i1 %v19)
  %v20 = call double @llvm.powi.f64.i32(double 2.0, i32 -5)
  %v21 = fcmp oeq double %v20, 0.03125
  call void @check(i1 %v21)
  %v22 = add i32 1, 2
  %v23 = call float @llvm.powi.f32.i32(float 3.0, i32 %v22)
  %v24 = fcmp oeq float %v23, 27.0
  call void @check(i1 %v24)
  %v25 = call { double, i32 } @llvm.frexp.f64.i32(double 12.0)
  %v26 = extractvalue { double, i32 } %v25, 0
  %v27 = fcmp oeq double %v26, 0.75
  call void @check(i1 %v27)
  %v28 = extractvalue { double, i32 } %v25, 1
  %v29 = icmp eq i32 %v28, 4
  call void @check(i1 %v29)
  %v30 = call { float, float } @llvm.modf.f32(float -2.5)
  %v31 = extractvalue { float, float } %v30, 0
  %v32 = fcmp oeq float %v31, -0.5
  call void @check(i1 %v32)
  %v33 = extractvalue { float, float } %v30, 1
  %v34 = fcmp oeq float %v33, -2.0
  call void @check(i1 %v34)
  %v35 = call { double, double } @llvm.sincos.f64(double 0.0)
  %v36 = extractvalue { double, double } %v35, 0
  %v37 = fcmp oeq double %v36, 0.0
  call void @check(i1 %v37)
  %v38 = extractvalue { double, double } %v35, 1
  %v39 = fcmp oeq double %v38, 1.0
  call void @check(i1 %v39)

  ; A signalling NaN gives way too, and -0 is the lesser zero.
  %v40 = call double @llvm.maximumnum.f64(double 0x7FF0000000000001, double -1.0)
  %v41 = fcmp oeq double %v40, -1.0
  call void @check(i1 %v41)
  %v42 = call float @llvm.minimumnum.f32(float 0.0, float -0.0)
  %v43 = bitcast float %v42 to i32
  %v44 = icmp eq i32 %v43, -2147483648
  call void @check(i1 %v44)
  %v45 = call double @llvm.canonicalize.f64(double 1.5)
  %v46 = fcmp oeq double %v45, 1.5
  call void @check(i1 %v46)

  ; The lanes are in the order of the mask's bits, so each test gives its own mask.
  %v47 = load volatile <10 x double>, ptr @classes, align 8
  %v48 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 1)
  %v49 = bitcast <10 x i1> %v48 to i10
  %v50 = icmp eq i10 %v49, 1
  call void @check(i1 %v50)
  %v51 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 2)
  %v52 = bitcast <10 x i1> %v51 to i10
  %v53 = icmp eq i10 %v52, 2
  call void @check(i1 %v53)
  %v54 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 3)
  %v55 = bitcast <10 x i1> %v54 to i10
  %v56 = icmp eq i10 %v55, 3
  call void @check(i1 %v56)
  %v57 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 516)
  %v58 = bitcast <10 x i1> %v57 to i10
  %v59 = icmp eq i10 %v58, -508
  call void @check(i1 %v59)
  %v60 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 504)
  %v61 = bitcast <10 x i1> %v60 to i10
  %v62 = icmp eq i10 %v61, 504
  call void @check(i1 %v62)
  %v63 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 341)
  %v64 = bitcast <10 x i1> %v63 to i10
  %v65 = icmp eq i10 %v64, 341
  call void @check(i1 %v65)
  %v66 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 682)
  %v67 = bitcast <10 x i1> %v66 to i10
  %v68 = icmp eq i10 %v67, -342
  call void @check(i1 %v68)
  %v69 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 60)
  %v70 = bitcast <10 x i1> %v69 to i10
  %v71 = icmp eq i10 %v70, 60
  call void @check(i1 %v71)
  %v72 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 0)
  %v73 = bitcast <10 x i1> %v72 to i10
  %v74 = icmp eq i10 %v73, 0
  call void @check(i1 %v74)
  %v75 = call <10 x i1> @llvm.is.fpclass.v10f64(<10 x double> %v47, i32 1023)
  %v76 = bitcast <10 x i1> %v75 to i10
  %v77 = icmp eq i10 %v76, -1
  call void @check(i1 %v77)

  ; A `half` in an `i16`.
  %half = call i16 @llvm.convert.to.fp16.f64(double 2049.5)
  %back = call float @llvm.convert.from.fp16.f32(i16 %half)
  %is_rounded = fcmp oeq float %back, 2050.0
  call void @check(i1 %is_rounded)
  ret i32 0
}
