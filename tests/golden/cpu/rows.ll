; reduce_sum 4x32 on cpu:avx2/generic/2t: rows(keep=False, parallel=False, vectors=2)
define i32 @task_58dce24aedee84f5_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = icmp eq i64 %thread, 0
  %v2 = zext i1 %v1 to i64
  %v3 = mul i64 %v2, 4
  %v6 = icmp slt i64 0, %v3
  br i1 %v6, label %loop4, label %after5
loop4:
  %i7 = phi i64 [0, %entry], [%v35, %after9]
  br label %loop8
loop8:
  %i10 = phi i64 [0, %loop4], [%v22, %loop8]
  %v11 = phi <8 x float> [splat (float 0x0000000000000000), %loop4], [%v20, %loop8]
  %v12 = phi <8 x float> [splat (float 0x0000000000000000), %loop4], [%v21, %loop8]
  %v13 = mul nsw i64 %i7, 32
  %v14 = mul nsw i64 %i10, 16
  %v15 = getelementptr float, ptr %argument0, i64 %v13
  %v16 = getelementptr float, ptr %v15, i64 %v14
  %v17 = load <8 x float>, ptr %v16, align 4, !invariant.load !{}
  %v18 = getelementptr float, ptr %v16, i64 8
  %v19 = load <8 x float>, ptr %v18, align 4, !invariant.load !{}
  %v20 = fadd <8 x float> %v17, %v11
  %v21 = fadd <8 x float> %v19, %v12
  %v22 = add nsw i64 %i10, 1
  %v23 = icmp slt i64 %v22, 2
  br i1 %v23, label %loop8, label %after9
after9:
  %v24 = fadd <8 x float> %v20, %v21
  %v25 = shufflevector <8 x float> %v24, <8 x float> %v24, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v26 = shufflevector <8 x float> %v24, <8 x float> %v24, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v27 = fadd <4 x float> %v25, %v26
  %v28 = shufflevector <4 x float> %v27, <4 x float> %v27, <2 x i32> <i32 0, i32 1>
  %v29 = shufflevector <4 x float> %v27, <4 x float> %v27, <2 x i32> <i32 2, i32 3>
  %v30 = fadd <2 x float> %v28, %v29
  %v31 = extractelement <2 x float> %v30, i32 0
  %v32 = extractelement <2 x float> %v30, i32 1
  %v33 = fadd float %v31, %v32
  %v34 = getelementptr float, ptr %argument1, i64 %i7
  store float %v33, ptr %v34, align 4
  %v35 = add nsw i64 %i7, 1
  %v36 = icmp slt i64 %v35, %v3
  br i1 %v36, label %loop4, label %after5
after5:
  %v37 = load i32, ptr %status
  ret i32 %v37
}
