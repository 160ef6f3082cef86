; transpose 16x8 on cpu:avx2/generic/2t: transpose(block=1)
define i32 @task_1d1744cfc9d8789e_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 1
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
  %v13 = mul i64 %v12, 1
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v78, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v76, %loop23]
  %v26 = mul nsw i64 %i25, 8
  %v27 = getelementptr float, ptr %argument0, i64 %v26
  %v28 = load <8 x float>, ptr %v27, align 4, !invariant.load !{}
  %v29 = getelementptr float, ptr %v27, i64 16
  %v30 = load <8 x float>, ptr %v29, align 4, !invariant.load !{}
  %v31 = getelementptr float, ptr %v27, i64 32
  %v32 = load <8 x float>, ptr %v31, align 4, !invariant.load !{}
  %v33 = getelementptr float, ptr %v27, i64 48
  %v34 = load <8 x float>, ptr %v33, align 4, !invariant.load !{}
  %v35 = getelementptr float, ptr %v27, i64 64
  %v36 = load <8 x float>, ptr %v35, align 4, !invariant.load !{}
  %v37 = getelementptr float, ptr %v27, i64 80
  %v38 = load <8 x float>, ptr %v37, align 4, !invariant.load !{}
  %v39 = getelementptr float, ptr %v27, i64 96
  %v40 = load <8 x float>, ptr %v39, align 4, !invariant.load !{}
  %v41 = getelementptr float, ptr %v27, i64 112
  %v42 = load <8 x float>, ptr %v41, align 4, !invariant.load !{}
  %v43 = shufflevector <8 x float> %v28, <8 x float> %v30, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v44 = shufflevector <8 x float> %v28, <8 x float> %v30, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v45 = shufflevector <8 x float> %v32, <8 x float> %v34, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v46 = shufflevector <8 x float> %v32, <8 x float> %v34, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v47 = shufflevector <8 x float> %v36, <8 x float> %v38, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v48 = shufflevector <8 x float> %v36, <8 x float> %v38, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v49 = shufflevector <8 x float> %v40, <8 x float> %v42, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v50 = shufflevector <8 x float> %v40, <8 x float> %v42, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v51 = shufflevector <8 x float> %v43, <8 x float> %v45, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v52 = shufflevector <8 x float> %v43, <8 x float> %v45, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v53 = shufflevector <8 x float> %v44, <8 x float> %v46, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v54 = shufflevector <8 x float> %v44, <8 x float> %v46, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v55 = shufflevector <8 x float> %v47, <8 x float> %v49, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v56 = shufflevector <8 x float> %v47, <8 x float> %v49, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v57 = shufflevector <8 x float> %v48, <8 x float> %v50, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v58 = shufflevector <8 x float> %v48, <8 x float> %v50, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v59 = shufflevector <8 x float> %v51, <8 x float> %v55, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v60 = shufflevector <8 x float> %v51, <8 x float> %v55, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v61 = shufflevector <8 x float> %v53, <8 x float> %v57, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v62 = shufflevector <8 x float> %v53, <8 x float> %v57, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v63 = shufflevector <8 x float> %v52, <8 x float> %v56, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v64 = shufflevector <8 x float> %v52, <8 x float> %v56, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v65 = shufflevector <8 x float> %v54, <8 x float> %v58, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v66 = shufflevector <8 x float> %v54, <8 x float> %v58, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v67 = mul nsw i64 %v26, 8
  %v68 = getelementptr float, ptr %argument1, i64 %v67
  store <8 x float> %v59, ptr %v68, align 4
  %v69 = getelementptr float, ptr %v68, i64 8
  store <8 x float> %v61, ptr %v69, align 4
  %v70 = getelementptr float, ptr %v68, i64 16
  store <8 x float> %v63, ptr %v70, align 4
  %v71 = getelementptr float, ptr %v68, i64 24
  store <8 x float> %v65, ptr %v71, align 4
  %v72 = getelementptr float, ptr %v68, i64 32
  store <8 x float> %v60, ptr %v72, align 4
  %v73 = getelementptr float, ptr %v68, i64 40
  store <8 x float> %v62, ptr %v73, align 4
  %v74 = getelementptr float, ptr %v68, i64 48
  store <8 x float> %v64, ptr %v74, align 4
  %v75 = getelementptr float, ptr %v68, i64 56
  store <8 x float> %v66, ptr %v75, align 4
  %v76 = add nsw i64 %i25, 1
  %v77 = icmp slt i64 %v76, 2
  br i1 %v77, label %loop23, label %after24
after24:
  %v78 = add nsw i64 %i22, 1
  %v79 = icmp slt i64 %v78, %v18
  br i1 %v79, label %loop19, label %after20
after20:
  %v80 = load i32, ptr %status
  ret i32 %v80
}
