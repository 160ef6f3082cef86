; reduce_sum 32x8 on cpu:avx2/generic/2t: split(parts=2, vectors=1)
define i32 @task_4daf050354b9f156_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %shared0 = getelementptr i8, ptr %scratch, i64 0
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 2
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
  %v13 = mul i64 %v12, 2
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v38, %after26]
  %v23 = mul nsw i64 %i22, 16
  %v24 = add nsw i64 %v23, 16
  %v27 = icmp slt i64 %v23, %v24
  br i1 %v27, label %loop25, label %after26
loop25:
  %i28 = phi i64 [%v23, %loop19], [%v34, %loop25]
  %v29 = phi <8 x float> [splat (float 0x0000000000000000), %loop19], [%v33, %loop25]
  %v30 = mul nsw i64 %i28, 8
  %v31 = getelementptr float, ptr %argument0, i64 %v30
  %v32 = load <8 x float>, ptr %v31, align 4, !invariant.load !{}
  %v33 = fadd <8 x float> %v32, %v29
  %v34 = add nsw i64 %i28, 1
  %v35 = icmp slt i64 %v34, %v24
  br i1 %v35, label %loop25, label %after26
after26:
  %v36 = phi <8 x float> [splat (float 0x0000000000000000), %loop19], [%v33, %loop25]
  %v37 = getelementptr float, ptr %shared0, i64 %v23
  store <8 x float> %v36, ptr %v37, align 4
  %v38 = add nsw i64 %i22, 1
  %v39 = icmp slt i64 %v38, %v18
  br i1 %v39, label %loop19, label %after20
after20:
  %v40 = load i32, ptr %status
  ret i32 %v40
}

define i32 @task_4daf050354b9f156_1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %shared0 = getelementptr i8, ptr %scratch, i64 0
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = icmp eq i64 %thread, 0
  %v2 = zext i1 %v1 to i64
  %v3 = mul i64 %v2, 1
  %v6 = icmp slt i64 0, %v3
  br i1 %v6, label %loop4, label %after5
loop4:
  %i7 = phi i64 [0, %entry], [%v12, %loop4]
  %v8 = load <8 x float>, ptr %shared0, align 4, !invariant.load !{}
  %v9 = getelementptr float, ptr %shared0, i64 16
  %v10 = load <8 x float>, ptr %v9, align 4, !invariant.load !{}
  %v11 = fadd <8 x float> %v10, %v8
  store <8 x float> %v11, ptr %argument1, align 4
  %v12 = add nsw i64 %i7, 1
  %v13 = icmp slt i64 %v12, %v3
  br i1 %v13, label %loop4, label %after5
after5:
  %v14 = load i32, ptr %status
  ret i32 %v14
}
