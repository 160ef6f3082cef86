; max_pool 1x4x2x2048 on cpu:avx2/generic/2t: planes(bands=1, columns=2, vectors=2)
define i32 @task_d937e9bf9374b441_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 128
  %v3 = add i64 %v1, %v2
  %v4 = icmp eq i64 %threads, 0
  %v5 = icmp eq i64 %threads, -1
  %v6 = or i1 %v4, %v5
  %v7 = select i1 %v6, i64 1, i64 %threads
  %v8 = sdiv i64 %v3, %v7
  %v9 = sub i64 0, %v3
  %v10 = select i1 %v5, i64 %v9, i64 %v8
  %v11 = select i1 %v4, i64 0, i64 %v10
  %v12 = add i64 %thread, 1
  %v13 = mul i64 %v12, 128
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v74, %after36]
  %v23 = mul nsw i64 %i22, 16
  %v24 = add nsw i64 %v23, 16
  %v25 = call i64 @llvm.smin.i64(i64 %v24, i64 2032)
  br label %loop26
loop26:
  %i28 = phi i64 [0, %loop19], [%v33, %loop26]
  %v29 = mul nsw i64 %i28, 2048
  %v30 = getelementptr float, ptr %argument0, i64 %v25
  %v31 = getelementptr float, ptr %v30, i64 %v29
  call void @llvm.prefetch.p0(ptr %v31, i32 0, i32 2, i32 1)
  %v32 = getelementptr float, ptr %v31, i64 15
  call void @llvm.prefetch.p0(ptr %v32, i32 0, i32 2, i32 1)
  %v33 = add nsw i64 %i28, 1
  %v34 = icmp slt i64 %v33, 2
  br i1 %v34, label %loop26, label %after27
after27:
  br label %loop35
loop35:
  %i37 = phi i64 [0, %after27], [%v68, %loop35]
  %v38 = phi <8 x float> [splat (float 0xFFF0000000000000), %after27], [%v49, %loop35]
  %v39 = phi <8 x float> [splat (float 0xFFF0000000000000), %after27], [%v55, %loop35]
  %v40 = phi <8 x float> [splat (float 0xFFF0000000000000), %after27], [%v61, %loop35]
  %v41 = phi <8 x float> [splat (float 0xFFF0000000000000), %after27], [%v67, %loop35]
  %v42 = mul nsw i64 %i37, 4096
  %v43 = getelementptr float, ptr %argument0, i64 %v23
  %v44 = getelementptr float, ptr %v43, i64 %v42
  %v45 = load <8 x float>, ptr %v44, align 4, !invariant.load !{}
  %v46 = fcmp une <8 x float> %v45, %v45
  %v47 = fcmp olt <8 x float> %v38, %v45
  %v48 = select <8 x i1> %v47, <8 x float> %v45, <8 x float> %v38
  %v49 = select <8 x i1> %v46, <8 x float> %v45, <8 x float> %v48
  %v50 = getelementptr float, ptr %v44, i64 2048
  %v51 = load <8 x float>, ptr %v50, align 4, !invariant.load !{}
  %v52 = fcmp une <8 x float> %v51, %v51
  %v53 = fcmp olt <8 x float> %v39, %v51
  %v54 = select <8 x i1> %v53, <8 x float> %v51, <8 x float> %v39
  %v55 = select <8 x i1> %v52, <8 x float> %v51, <8 x float> %v54
  %v56 = getelementptr float, ptr %v44, i64 8
  %v57 = load <8 x float>, ptr %v56, align 4, !invariant.load !{}
  %v58 = fcmp une <8 x float> %v57, %v57
  %v59 = fcmp olt <8 x float> %v40, %v57
  %v60 = select <8 x i1> %v59, <8 x float> %v57, <8 x float> %v40
  %v61 = select <8 x i1> %v58, <8 x float> %v57, <8 x float> %v60
  %v62 = getelementptr float, ptr %v44, i64 2056
  %v63 = load <8 x float>, ptr %v62, align 4, !invariant.load !{}
  %v64 = fcmp une <8 x float> %v63, %v63
  %v65 = fcmp olt <8 x float> %v41, %v63
  %v66 = select <8 x i1> %v65, <8 x float> %v63, <8 x float> %v41
  %v67 = select <8 x i1> %v64, <8 x float> %v63, <8 x float> %v66
  %v68 = add nsw i64 %i37, 1
  %v69 = icmp slt i64 %v68, 4
  br i1 %v69, label %loop35, label %after36
after36:
  %v70 = getelementptr float, ptr %argument1, i64 %v23
  store <8 x float> %v49, ptr %v70, align 4
  %v71 = getelementptr float, ptr %v70, i64 8
  store <8 x float> %v61, ptr %v71, align 4
  %v72 = getelementptr float, ptr %v70, i64 2048
  store <8 x float> %v55, ptr %v72, align 4
  %v73 = getelementptr float, ptr %v70, i64 2056
  store <8 x float> %v67, ptr %v73, align 4
  %v74 = add nsw i64 %i22, 1
  %v75 = icmp slt i64 %v74, %v18
  br i1 %v75, label %loop19, label %after20
after20:
  %v76 = load i32, ptr %status
  ret i32 %v76
}

declare i64 @llvm.smin.i64(i64, i64)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
