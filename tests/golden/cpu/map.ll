; add+relu 4x20 on cpu:avx2/generic/2t: map(parallel=True, vectors=1)
define i32 @task_b60cadf65626e0c9_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 12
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
  %v13 = mul i64 %v12, 12
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v19 = trunc i64 %v11 to i32
  %v20 = udiv i32 %v19, 3
  %v21 = zext i32 %v20 to i64
  %v22 = add nsw i64 %v18, 2
  %v23 = trunc i64 %v22 to i32
  %v24 = udiv i32 %v23, 3
  %v25 = zext i32 %v24 to i64
  %v28 = icmp slt i64 %v21, %v25
  br i1 %v28, label %loop26, label %after27
loop26:
  %i29 = phi i64 [%v21, %entry], [%v57, %after39]
  %v30 = mul nsw i64 %v11, -1
  %v31 = mul nsw i64 %i29, 3
  %v32 = add nsw i64 %v31, %v30
  %v33 = call i64 @llvm.smin.i64(i64 %v32, i64 0)
  %v34 = mul nsw i64 %v33, -1
  %v35 = mul nsw i64 %i29, -3
  %v36 = add nsw i64 %v35, %v18
  %v37 = call i64 @llvm.smin.i64(i64 %v36, i64 3)
  %v40 = icmp slt i64 %v34, %v37
  br i1 %v40, label %loop38, label %after39
loop38:
  %i41 = phi i64 [%v34, %loop26], [%v55, %loop38]
  %v42 = mul nsw i64 %i29, 20
  %v43 = mul nsw i64 %i41, 8
  %v44 = call i64 @llvm.smin.i64(i64 %v43, i64 12)
  %v45 = getelementptr float, ptr %argument0, i64 %v42
  %v46 = getelementptr float, ptr %v45, i64 %v44
  %v47 = load <8 x float>, ptr %v46, align 4, !invariant.load !{}
  %v48 = getelementptr float, ptr %argument1, i64 %v44
  %v49 = load <8 x float>, ptr %v48, align 4, !invariant.load !{}
  %v50 = fadd <8 x float> %v47, %v49
  %v51 = fcmp olt <8 x float> %v50, splat (float 0x0000000000000000)
  %v52 = select <8 x i1> %v51, <8 x float> splat (float 0x0000000000000000), <8 x float> %v50
  %v53 = getelementptr float, ptr %argument2, i64 %v42
  %v54 = getelementptr float, ptr %v53, i64 %v44
  store <8 x float> %v52, ptr %v54, align 4
  %v55 = add nsw i64 %i41, 1
  %v56 = icmp slt i64 %v55, %v37
  br i1 %v56, label %loop38, label %after39
after39:
  %v57 = add nsw i64 %i29, 1
  %v58 = icmp slt i64 %v57, %v25
  br i1 %v58, label %loop26, label %after27
after27:
  %v59 = load i32, ptr %status
  ret i32 %v59
}

declare i64 @llvm.smin.i64(i64, i64)
