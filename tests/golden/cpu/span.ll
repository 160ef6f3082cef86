; span 4x32 on cpu:avx2/generic/2t: span(pieces=2, vectors=1)
define i32 @task_fbb0439e4f06d4c3_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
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
  %i22 = phi i64 [%v11, %entry], [%v74, %after45]
  %v23 = mul nsw i64 %i22, 8
  %v24 = add nsw i64 %v23, 8
  %v27 = icmp slt i64 %v23, %v24
  br i1 %v27, label %loop25, label %after26
loop25:
  %i28 = phi i64 [%v23, %loop19], [%v39, %loop25]
  %v29 = phi <8 x i32> [splat (i32 0), %loop19], [%v36, %loop25]
  %v30 = phi <8 x i32> [splat (i32 0), %loop19], [%v38, %loop25]
  %v31 = mul nsw i64 %i28, 8
  %v32 = getelementptr float, ptr %argument0, i64 %v31
  %v33 = load <8 x float>, ptr %v32, align 4, !invariant.load !{}
  %v34 = bitcast <8 x float> %v33 to <8 x i32>
  %v35 = icmp ult <8 x i32> %v29, %v34
  %v36 = select <8 x i1> %v35, <8 x i32> %v34, <8 x i32> %v29
  %v37 = icmp slt <8 x i32> %v30, %v34
  %v38 = select <8 x i1> %v37, <8 x i32> %v34, <8 x i32> %v30
  %v39 = add nsw i64 %i28, 1
  %v40 = icmp slt i64 %v39, %v24
  br i1 %v40, label %loop25, label %after26
after26:
  %v41 = phi <8 x i32> [splat (i32 0), %loop19], [%v36, %loop25]
  %v42 = phi <8 x i32> [splat (i32 0), %loop19], [%v38, %loop25]
  %v46 = icmp eq i64 %i22, 0
  br i1 %v46, label %then43, label %else44
then43:
  br label %after45
else44:
  br label %after45
after45:
  %v47 = shufflevector <8 x i32> %v41, <8 x i32> %v41, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v48 = shufflevector <8 x i32> %v41, <8 x i32> %v41, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v49 = icmp ult <4 x i32> %v47, %v48
  %v50 = select <4 x i1> %v49, <4 x i32> %v48, <4 x i32> %v47
  %v51 = shufflevector <4 x i32> %v50, <4 x i32> %v50, <2 x i32> <i32 2, i32 3>
  %v52 = shufflevector <4 x i32> %v50, <4 x i32> %v50, <2 x i32> <i32 0, i32 1>
  %v53 = icmp ult <2 x i32> %v51, %v52
  %v54 = select <2 x i1> %v53, <2 x i32> %v52, <2 x i32> %v51
  %v55 = extractelement <2 x i32> %v54, i32 1
  %v56 = extractelement <2 x i32> %v54, i32 0
  %v57 = icmp ult i32 %v55, %v56
  %v58 = select i1 %v57, i32 %v56, i32 %v55
  %v59 = mul nsw i64 %i22, 16
  %v60 = getelementptr i32, ptr %shared0, i64 %v59
  store i32 %v58, ptr %v60, align 4
  %v61 = shufflevector <8 x i32> %v42, <8 x i32> %v42, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v62 = shufflevector <8 x i32> %v42, <8 x i32> %v42, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v63 = icmp slt <4 x i32> %v61, %v62
  %v64 = select <4 x i1> %v63, <4 x i32> %v62, <4 x i32> %v61
  %v65 = shufflevector <4 x i32> %v64, <4 x i32> %v64, <2 x i32> <i32 2, i32 3>
  %v66 = shufflevector <4 x i32> %v64, <4 x i32> %v64, <2 x i32> <i32 0, i32 1>
  %v67 = icmp slt <2 x i32> %v65, %v66
  %v68 = select <2 x i1> %v67, <2 x i32> %v66, <2 x i32> %v65
  %v69 = extractelement <2 x i32> %v68, i32 1
  %v70 = extractelement <2 x i32> %v68, i32 0
  %v71 = icmp slt i32 %v69, %v70
  %v72 = select i1 %v71, i32 %v70, i32 %v69
  %v73 = getelementptr i32, ptr %v60, i64 1
  store i32 %v72, ptr %v73, align 4
  %v74 = add nsw i64 %i22, 1
  %v75 = icmp slt i64 %v74, %v18
  br i1 %v75, label %loop19, label %after20
after20:
  %v76 = load i32, ptr %status
  ret i32 %v76
}

define i32 @task_fbb0439e4f06d4c3_1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %shared0 = getelementptr i8, ptr %scratch, i64 0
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
  %i22 = phi i64 [%v11, %entry], [%v48, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v37, %loop23]
  %v26 = phi i32 [0, %loop19], [%v32, %loop23]
  %v27 = phi i32 [0, %loop19], [%v36, %loop23]
  %v28 = mul nsw i64 %i25, 16
  %v29 = getelementptr i32, ptr %shared0, i64 %v28
  %v30 = load i32, ptr %v29, align 4, !invariant.load !{}
  %v31 = icmp ult i32 %v26, %v30
  %v32 = select i1 %v31, i32 %v30, i32 %v26
  %v33 = getelementptr i32, ptr %v29, i64 1
  %v34 = load i32, ptr %v33, align 4, !invariant.load !{}
  %v35 = icmp slt i32 %v27, %v34
  %v36 = select i1 %v35, i32 %v34, i32 %v27
  %v37 = add nsw i64 %i25, 1
  %v38 = icmp slt i64 %v37, 2
  br i1 %v38, label %loop23, label %after24
after24:
  %v39 = bitcast i32 %v36 to float
  %v40 = fcmp une float %v39, %v39
  %v41 = icmp ult i32 -2147483648, %v32
  %v42 = select i1 %v41, i32 %v32, i32 0
  %v43 = bitcast i32 %v42 to float
  %v44 = select i1 %v40, float %v39, float %v43
  store float %v44, ptr %argument1, align 4
  %v45 = fcmp une float %v43, %v43
  %v46 = select i1 %v45, float %v43, float %v39
  %v47 = getelementptr float, ptr %argument1, i64 1
  store float %v46, ptr %v47, align 4
  %v48 = add nsw i64 %i22, 1
  %v49 = icmp slt i64 %v48, %v18
  br i1 %v49, label %loop19, label %after20
after20:
  %v50 = load i32, ptr %status
  ret i32 %v50
}
