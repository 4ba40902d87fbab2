; Reductions, masked accesses and the intrinsics that move lanes.

@cells = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@mask = global i4 10

declare void @abort()
declare i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1>, i1)
declare i8 @llvm.vector.reduce.add.v5i8(<5 x i8>)
declare i8 @llvm.vector.reduce.mul.v5i8(<5 x i8>)
declare i8 @llvm.vector.reduce.xor.v5i8(<5 x i8>)
declare i8 @llvm.vector.reduce.smax.v5i8(<5 x i8>)
declare i8 @llvm.vector.reduce.smin.v5i8(<5 x i8>)
declare i8 @llvm.vector.reduce.umax.v5i8(<5 x i8>)
declare i8 @llvm.vector.reduce.umin.v5i8(<5 x i8>)
declare i16 @llvm.vector.reduce.or.v8i16(<8 x i16>)
declare double @llvm.vector.reduce.fmax.v4f64(<4 x double>)
declare double @llvm.vector.reduce.fadd.v4f64(double, <4 x double>)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare i1 @llvm.vector.reduce.and.v4i1(<4 x i1>)
declare <4 x i32> @llvm.masked.expandload.v4i32(ptr, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr>, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.compressstore.v4i32(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.scatter.v4i32.v4p0(<4 x i32>, <4 x ptr>, <4 x i1>)
declare <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32>)
declare <2 x i32> @llvm.vector.extract.v2i32.v4i32(<4 x i32>, i64)
declare i1 @llvm.vector.reduce.and.v2i1(<2 x i1>)
declare <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32>, <2 x i32>, i64)
declare <4 x i32> @llvm.vector.interleave2.v4i32(<2 x i32>, <2 x i32>)
declare <2 x i8> @llvm.scmp.v2i8.v2i32(<2 x i32>, <2 x i32>)
declare <2 x i8> @llvm.ucmp.v2i8.v2i32(<2 x i32>, <2 x i32>)

define void @check(i1 %holds) noinline {
  br i1 %holds, label %fine, label %wrong
fine:
  ret void
wrong:
  call void @abort()
  unreachable
}

define i32 @main() {
  ; Reductions.
  %v1 = call i8 @llvm.vector.reduce.add.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v2 = icmp eq i8 %v1, -3
  call void @check(i1 %v2)
  %v3 = call i8 @llvm.vector.reduce.mul.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v4 = icmp eq i8 %v3, -40
  call void @check(i1 %v4)
  %v5 = call i8 @llvm.vector.reduce.xor.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v6 = icmp eq i8 %v5, 15
  call void @check(i1 %v6)
  %v7 = call i8 @llvm.vector.reduce.smax.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v8 = icmp eq i8 %v7, 4
  call void @check(i1 %v8)
  %v9 = call i8 @llvm.vector.reduce.smin.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v10 = icmp eq i8 %v9, -9
  call void @check(i1 %v10)
  %v11 = call i8 @llvm.vector.reduce.umax.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v12 = icmp eq i8 %v11, -2
  call void @check(i1 %v12)
  %v13 = call i8 @llvm.vector.reduce.umin.v5i8(<5 x i8> <i8 3, i8 -2, i8 4, i8 1, i8 -9>)
  %v14 = icmp eq i8 %v13, 1
  call void @check(i1 %v14)
  %v15 = call i16 @llvm.vector.reduce.or.v8i16(<8 x i16> <i16 1, i16 2, i16 4, i16 8, i16 16, i16 32, i16 64, i16 128>)
  %v16 = icmp eq i16 %v15, 255
  call void @check(i1 %v16)
  %v17 = call double @llvm.vector.reduce.fmax.v4f64(<4 x double> <double 1.0, double 0x7FF8000000000000, double 2.0, double -3.0>)
  %v18 = fcmp oeq double %v17, 2.0
  call void @check(i1 %v18)

  ; Any other order would keep some of the ones.
  %v19 = call double @llvm.vector.reduce.fadd.v4f64(double 1.0, <4 x double> <double 1.0e20, double 1.0, double -1.0e20, double 1.0>)
  %v20 = fcmp oeq double %v19, 1.0
  call void @check(i1 %v20)

  ; Lanes 1 and 3 are enabled, and the others may point nowhere.
  %v21 = load volatile i4, ptr @mask
  %v22 = bitcast i4 %v21 to <4 x i1>
  %v23 = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 @cells, <4 x i1> %v22, <4 x i32> <i32 9, i32 9, i32 9, i32 9>)
  %v24 = icmp eq <4 x i32> %v23, <i32 9, i32 2, i32 9, i32 4>
  %v25 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v24)
  call void @check(i1 %v25)
  %v26 = call <4 x i32> @llvm.masked.expandload.v4i32(ptr @cells, <4 x i1> %v22, <4 x i32> <i32 9, i32 9, i32 9, i32 9>)
  %v27 = icmp eq <4 x i32> %v26, <i32 9, i32 1, i32 9, i32 2>
  %v28 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v27)
  call void @check(i1 %v28)
  %v29 = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> <ptr null, ptr getelementptr (i32, ptr @cells, i64 2), ptr null, ptr @cells>, <4 x i1> %v22, <4 x i32> <i32 9, i32 9, i32 9, i32 9>)
  %v30 = icmp eq <4 x i32> %v29, <i32 9, i32 3, i32 9, i32 1>
  %v31 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v30)
  call void @check(i1 %v31)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> <i32 5, i32 6, i32 7, i32 8>, ptr @cells, <4 x i1> %v22)
  %v32 = load <4 x i32>, ptr @cells, align 4
  %v33 = icmp eq <4 x i32> %v32, <i32 1, i32 6, i32 3, i32 8>
  %v34 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v33)
  call void @check(i1 %v34)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr @cells, <4 x i1> %v22)
  %v35 = load <4 x i32>, ptr @cells, align 4
  %v36 = icmp eq <4 x i32> %v35, <i32 11, i32 13, i32 3, i32 8>
  %v37 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v36)
  call void @check(i1 %v37)
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> <i32 20, i32 21, i32 22, i32 23>, <4 x ptr> <ptr null, ptr getelementptr (i32, ptr @cells, i64 2), ptr null, ptr @cells>, <4 x i1> %v22)
  %v38 = load <4 x i32>, ptr @cells, align 4
  %v39 = icmp eq <4 x i32> %v38, <i32 23, i32 13, i32 21, i32 8>
  %v40 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v39)
  call void @check(i1 %v40)

  ; Moves.
  %v41 = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  %v42 = icmp eq <4 x i32> %v41, <i32 4, i32 3, i32 2, i32 1>
  %v43 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v42)
  call void @check(i1 %v43)
  %v44 = call <2 x i32> @llvm.vector.extract.v2i32.v4i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, i64 2)
  %v45 = icmp eq <2 x i32> %v44, <i32 3, i32 4>
  %v46 = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %v45)
  call void @check(i1 %v46)
  %v47 = call <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <2 x i32> <i32 7, i32 8>, i64 2)
  %v48 = icmp eq <4 x i32> %v47, <i32 1, i32 2, i32 7, i32 8>
  %v49 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v48)
  call void @check(i1 %v49)
  %v50 = call <4 x i32> @llvm.vector.interleave2.v4i32(<2 x i32> <i32 1, i32 2>, <2 x i32> <i32 7, i32 8>)
  %v51 = icmp eq <4 x i32> %v50, <i32 1, i32 7, i32 2, i32 8>
  %v52 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %v51)
  call void @check(i1 %v52)
  %v53 = call <2 x i8> @llvm.scmp.v2i8.v2i32(<2 x i32> <i32 -5, i32 2>, <2 x i32> <i32 7, i32 2>)
  %v54 = icmp eq <2 x i8> %v53, <i8 -1, i8 0>
  %v55 = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %v54)
  call void @check(i1 %v55)
  %v56 = call <2 x i8> @llvm.ucmp.v2i8.v2i32(<2 x i32> <i32 -5, i32 1>, <2 x i32> <i32 7, i32 2>)
  %v57 = icmp eq <2 x i8> %v56, <i8 1, i8 -1>
  %v58 = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %v57)
  call void @check(i1 %v58)
  %first = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> <i1 0, i1 0, i1 1, i1 1>, i1 false)
  %is_third = icmp eq i64 %first, 2
  call void @check(i1 %is_third)
  ret i32 0
}
