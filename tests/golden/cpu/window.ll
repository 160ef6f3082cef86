; max_pool 1x4x4x8 /2 on cpu:avx2/generic/2t: window(block=1, columns=1, vectors=1)
define i32 @task_93681dd15bfd25ef_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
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
  %i22 = phi i64 [%v11, %entry], [%v55, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v53, %after27]
  br label %loop26
loop26:
  %i28 = phi i64 [0, %loop23], [%v47, %loop26]
  %v29 = phi <8 x float> [splat (float 0xFFF0000000000000), %loop23], [%v46, %loop26]
  %v30 = mul nsw i64 %i22, 64
  %v31 = mul nsw i64 %i25, 16
  %v32 = mul nsw i64 %i28, 32
  %v33 = getelementptr float, ptr %argument0, i64 %v30
  %v34 = getelementptr float, ptr %v33, i64 %v31
  %v35 = getelementptr float, ptr %v34, i64 %v32
  %v36 = load <8 x float>, ptr %v35, align 4, !invariant.load !{}
  %v37 = fcmp une <8 x float> %v36, %v36
  %v38 = fcmp olt <8 x float> %v29, %v36
  %v39 = select <8 x i1> %v38, <8 x float> %v36, <8 x float> %v29
  %v40 = select <8 x i1> %v37, <8 x float> %v36, <8 x float> %v39
  %v41 = getelementptr float, ptr %v35, i64 8
  %v42 = load <8 x float>, ptr %v41, align 4, !invariant.load !{}
  %v43 = fcmp une <8 x float> %v42, %v42
  %v44 = fcmp olt <8 x float> %v40, %v42
  %v45 = select <8 x i1> %v44, <8 x float> %v42, <8 x float> %v40
  %v46 = select <8 x i1> %v43, <8 x float> %v42, <8 x float> %v45
  %v47 = add nsw i64 %i28, 1
  %v48 = icmp slt i64 %v47, 2
  br i1 %v48, label %loop26, label %after27
after27:
  %v49 = mul nsw i64 %i22, 16
  %v50 = mul nsw i64 %i25, 8
  %v51 = getelementptr float, ptr %argument1, i64 %v49
  %v52 = getelementptr float, ptr %v51, i64 %v50
  store <8 x float> %v46, ptr %v52, align 4
  %v53 = add nsw i64 %i25, 1
  %v54 = icmp slt i64 %v53, 2
  br i1 %v54, label %loop23, label %after24
after24:
  %v55 = add nsw i64 %i22, 1
  %v56 = icmp slt i64 %v55, %v18
  br i1 %v56, label %loop19, label %after20
after20:
  %v57 = load i32, ptr %status
  ret i32 %v57
}
