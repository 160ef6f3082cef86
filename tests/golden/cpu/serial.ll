; cumsum 4x8 on cpu:avx2/generic/2t: serial(across=True, block=1, parallel=False, vectors=1)
define i32 @task_c23c358e90962c98_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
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
  %i7 = phi i64 [0, %entry], [%v19, %after9]
  br label %loop8
loop8:
  %i10 = phi i64 [0, %loop4], [%v17, %loop8]
  %v11 = phi <8 x float> [splat (float 0x0000000000000000), %loop4], [%v15, %loop8]
  %v12 = mul nsw i64 %i10, 8
  %v13 = getelementptr float, ptr %argument0, i64 %v12
  %v14 = load <8 x float>, ptr %v13, align 4, !invariant.load !{}
  %v15 = fadd <8 x float> %v11, %v14
  %v16 = getelementptr float, ptr %argument1, i64 %v12
  store <8 x float> %v15, ptr %v16, align 4
  %v17 = add nsw i64 %i10, 1
  %v18 = icmp slt i64 %v17, 4
  br i1 %v18, label %loop8, label %after9
after9:
  %v19 = add nsw i64 %i7, 1
  %v20 = icmp slt i64 %v19, %v3
  br i1 %v20, label %loop4, label %after5
after5:
  %v21 = load i32, ptr %status
  ret i32 %v21
}
