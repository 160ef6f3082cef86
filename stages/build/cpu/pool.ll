; The thread pool, and the loop that runs a program on it. `pool.py` adds what differs between processors.
;
; A caller claims idle workers for the cores that no other call is using, up to the number it wants, and works beside
; them. So concurrent calls overlap, and under load each runs alone: a team on shared cores would wait at every barrier
; for a member that is not running. `at.work` and each worker's `owner` hold the process id, so after a fork nobody
; counts as at work, every worker counts as never started, and the next call starts it.
;
; Python runs signal handlers only on its main thread, and only between native calls. So a long call of that thread
; returns early, between two steps, and its caller goes on with the rest.

%Worker = type {
  i64,         ; 0 owner: 2 * process id, plus 1 while claimed
  ptr,         ; 1 its job, or null; or the worker itself, which tells it to end
  i64,         ; 2 its number in the job's team
  i64,         ; 3 whether it sleeps
  i64,         ; 4 pthread_t
  [8 x i64],   ; 5 pthread_mutex_t
  [8 x i64],   ; 6 pthread_cond_t
  [11 x i64]   ; keeps workers on cache lines of their own
}

%Job = type {
  ptr,         ; 0 the steps
  ptr,         ; 1 the slots
  ptr,         ; 2 scratch
  ptr,         ; 3 the nanoseconds of each step, or null
  i64,         ; 4 the size of the team
  i64,         ; 5 the first failure, or the pause
  i64,         ; 6 the time to pause at, or 0
  i64,         ; 7 the number of steps after which the team stops, or 0
  i64,         ; 8 the number of the step to start with
  [7 x i64],
  i64,         ; 10 arrivals at barriers so far
  [15 x i64]
}

@workers = internal global [$WORKERS x %Worker] zeroinitializer, align 128
@at.work = internal global i64 0, align 128  ; the process id in the high half, and the size of all teams in the low
@not.faults = internal constant [16 x i64] [$NOT_FAULTS]  ; a sigset_t

declare i32 @getpid()
declare i32 @sched_yield()
declare i32 @clock_gettime(i32, ptr)
declare i64 @pthread_self()
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare i32 @pthread_sigmask(i32, ptr, ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_destroy(ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_destroy(ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_signal(ptr)

define internal i64 @nanoseconds(i32 %clock) nounwind {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 %clock, ptr %time)
  %seconds = load i64, ptr %time
  %fraction.at = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %fraction.at
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %fraction
  ret i64 %now
}

; One turn of a busy wait. A long wait offers the core to whoever is being waited for.
define internal void @relax(i64 %turn) nounwind {
  %is.short = icmp ult i64 %turn, 512
  br i1 %is.short, label %short, label %long
short:
  call void @pause()
  ret void
long:
  call i32 @sched_yield()
  ret void
}

; Adds the time since `then` to a step's, and returns the time now.
define internal i64 @clock.in(ptr %times, i64 %number, i64 %then) nounwind {
  %unwanted = icmp eq ptr %times, null
  br i1 %unwanted, label %skip, label %write
write:
  %now = call i64 @nanoseconds(i32 $CLOCK)
  %at = getelementptr i64, ptr %times, i64 %number
  %before = load i64, ptr %at
  %lap = sub i64 %now, %then
  %is.first = icmp eq i64 %then, 0
  %more = select i1 %is.first, i64 0, i64 %lap
  %after = add i64 %before, %more
  store i64 %after, ptr %at
  ret i64 %now
skip:
  ret i64 0
}

define internal void @barrier(ptr %job, i64 %arrivals) nounwind {
entry:
  %count.at = getelementptr %Job, ptr %job, i64 0, i32 10
  atomicrmw add ptr %count.at, i64 1 acq_rel
  br label %look
look:
  %turn = phi i64 [0, %entry], [%next, %wait]
  %count = load atomic i64, ptr %count.at acquire, align 8
  %complete = icmp uge i64 %count, %arrivals
  br i1 %complete, label %done, label %wait
wait:
  call void @relax(i64 %turn)
  %next = add i64 %turn, 1
  br label %look
done:
  ret void
}

; When a call that starts now is to pause, or 0.
define internal i64 @pause.time() nounwind {
  %self = call i64 @pthread_self()
  %pausing = load i64, ptr @tuneline_pausing_thread
  %pauses = icmp eq i64 %self, %pausing
  br i1 %pauses, label %later, label %never
later:
  %now = call i64 @nanoseconds(i32 $QUICK_CLOCK)
  %then = add i64 %now, $PAUSE_NANOSECONDS
  ret i64 %then
never:
  ret i64 0
}

; The leader decides before it arrives at the barrier, so that all of the team stop after the same step.
define internal void @pause.if.due(ptr %job, i64 %time, i64 %finished) nounwind {
  %never = icmp eq i64 %time, 0
  br i1 %never, label %done, label %look
look:
  %now = call i64 @nanoseconds(i32 $QUICK_CLOCK)
  %is.due = icmp uge i64 %now, %time
  br i1 %is.due, label %stop, label %done
stop:
  %last.at = getelementptr %Job, ptr %job, i64 0, i32 7
  store atomic i64 %finished, ptr %last.at monotonic, align 8
  br label %done
done:
  ret void
}

define internal ptr @after(ptr %step) nounwind {
  %count.at = getelementptr i64, ptr %step, i64 1
  %count = load i64, ptr %count.at
  %list = getelementptr i64, ptr %step, i64 2
  %following = getelementptr i64, ptr %list, i64 %count
  ret ptr %following
}

; The steps are words: the most buffers that any step has; for each step its kernel, its number of buffers and
; their slots; then 0. A jump has 1 for a kernel, and four words: a slot, `unless`, and its target's word and number.
; It is taken unless the bool in that slot is `unless`, so with 2 always.
define internal void @work(ptr %job, i64 %thread) nounwind {
entry:
  %steps = load ptr, ptr %job
  %slots.at = getelementptr %Job, ptr %job, i64 0, i32 1
  %slots = load ptr, ptr %slots.at
  %scratch.at = getelementptr %Job, ptr %job, i64 0, i32 2
  %scratch = load ptr, ptr %scratch.at
  %times.at = getelementptr %Job, ptr %job, i64 0, i32 3
  %all.times = load ptr, ptr %times.at
  %leads = icmp eq i64 %thread, 0
  %times = select i1 %leads, ptr %all.times, ptr null
  %team.at = getelementptr %Job, ptr %job, i64 0, i32 4
  %team = load i64, ptr %team.at
  %time.at = getelementptr %Job, ptr %job, i64 0, i32 6
  %leaders.time = load i64, ptr %time.at
  %time = select i1 %leads, i64 %leaders.time, i64 0
  %last.at = getelementptr %Job, ptr %job, i64 0, i32 7
  %failure.at = getelementptr %Job, ptr %job, i64 0, i32 5
  %start.at = getelementptr %Job, ptr %job, i64 0, i32 8
  %start = load i64, ptr %start.at
  %most = load i64, ptr %steps
  %buffers = alloca ptr, i64 %most
  %top = getelementptr i64, ptr %steps, i64 1
  br label %seek
seek:
  %first = phi ptr [%top, %entry], [%further, %skip]
  %skipped = phi i64 [0, %entry], [%skipped.next, %skip]
  %is.there = icmp eq i64 %skipped, %start
  br i1 %is.there, label %begin, label %skip
skip:
  %further = call ptr @after(ptr %first)
  %skipped.next = add i64 %skipped, 1
  br label %seek
begin:
  %began = call i64 @clock.in(ptr %times, i64 0, i64 0)
  br label %fetch
fetch:
  %step = phi ptr [%first, %begin], [%next.step, %met]
  %number = phi i64 [%start, %begin], [%next.number, %met]
  %taken = phi i64 [0, %begin], [%finished, %met]
  %then = phi i64 [%began, %begin], [%now, %met]
  %kernel = load ptr, ptr %step
  %is.end = icmp eq ptr %kernel, null
  br i1 %is.end, label %done, label %decode
decode:
  %count.at = getelementptr i64, ptr %step, i64 1
  %count = load i64, ptr %count.at
  %list = getelementptr i64, ptr %step, i64 2
  %following = getelementptr i64, ptr %list, i64 %count
  %successor = add i64 %number, 1
  %finished = add i64 %taken, 1
  %is.jump = icmp eq ptr %kernel, inttoptr (i64 1 to ptr)
  br i1 %is.jump, label %jump, label %gather
jump:
  %fields = load [4 x i64], ptr %list
  %flag.slot = extractvalue [4 x i64] %fields, 0
  %unless = extractvalue [4 x i64] %fields, 1
  %target.word = extractvalue [4 x i64] %fields, 2
  %target.number = extractvalue [4 x i64] %fields, 3
  %flag.at.at = getelementptr ptr, ptr %slots, i64 %flag.slot
  %flag.at = load ptr, ptr %flag.at.at
  %flag.byte = load i8, ptr %flag.at
  %flag = icmp ne i8 %flag.byte, 0
  %flag.wide = zext i1 %flag to i64
  %stays = icmp eq i64 %flag.wide, %unless
  %target = getelementptr i64, ptr %steps, i64 %target.word
  %landing = select i1 %stays, ptr %following, ptr %target
  %landing.number = select i1 %stays, i64 %successor, i64 %target.number
  br label %meet
gather:
  %i = phi i64 [0, %decode], [%i.next, %gather]
  %slot.at = getelementptr i64, ptr %list, i64 %i
  %slot = load i64, ptr %slot.at
  %buffer.at = getelementptr ptr, ptr %slots, i64 %slot
  %buffer = load ptr, ptr %buffer.at
  %argument.at = getelementptr ptr, ptr %buffers, i64 %i
  store ptr %buffer, ptr %argument.at
  %i.next = add i64 %i, 1
  %more = icmp ult i64 %i.next, %count
  br i1 %more, label %gather, label %run
run:
  %status = call i32 %kernel(ptr %buffers, ptr %scratch, i64 %thread, i64 %team)
  %ok = icmp eq i32 %status, 0
  br i1 %ok, label %meet, label %report
report:
  %high = shl i64 %number, 32
  %low = zext i32 %status to i64
  %failure = or i64 %high, %low
  cmpxchg ptr %failure.at, i64 0, i64 %failure monotonic monotonic
  store atomic i64 %finished, ptr %last.at monotonic, align 8
  br label %meet
meet:
  %next.step = phi ptr [%landing, %jump], [%following, %run], [%following, %report]
  %next.number = phi i64 [%landing.number, %jump], [%successor, %run], [%successor, %report]
  call void @pause.if.due(ptr %job, i64 %time, i64 %finished)
  %is.alone = icmp eq i64 %team, 1
  br i1 %is.alone, label %met, label %wait
wait:
  %arrivals = mul i64 %finished, %team
  call void @barrier(ptr %job, i64 %arrivals)
  br label %met
met:
  %now = call i64 @clock.in(ptr %times, i64 %number, i64 %then)
  %last = load atomic i64, ptr %last.at monotonic, align 8
  %stops = icmp eq i64 %last, %finished
  br i1 %stops, label %stop, label %fetch
stop:
  %pause = shl i64 %next.number, 32
  cmpxchg ptr %failure.at, i64 0, i64 %pause monotonic monotonic
  br label %done
done:
  ret void
}

define internal ptr @serve(ptr %worker) nounwind {
entry:
  %job.at = getelementptr %Worker, ptr %worker, i64 0, i32 1
  %thread.at = getelementptr %Worker, ptr %worker, i64 0, i32 2
  %sleeps.at = getelementptr %Worker, ptr %worker, i64 0, i32 3
  %mutex = getelementptr %Worker, ptr %worker, i64 0, i32 5
  %wakeup = getelementptr %Worker, ptr %worker, i64 0, i32 6
  call i64 @enter_float_mode()
  br label %idle
idle:
  %since = call i64 @nanoseconds(i32 $CLOCK)
  br label %look
look:
  %turn = phi i64 [0, %idle], [%next, %spin]
  %job = load atomic ptr, ptr %job.at acquire, align 8
  %none = icmp eq ptr %job, null
  br i1 %none, label %spin, label %read
spin:
  call void @relax(i64 %turn)
  %next = add i64 %turn, 1
  %now = call i64 @nanoseconds(i32 $CLOCK)
  %waited = sub i64 %now, %since
  %briefly = icmp ult i64 %waited, $SPIN_NANOSECONDS
  br i1 %briefly, label %look, label %lie.down
lie.down:
  call i32 @pthread_mutex_lock(ptr %mutex)
  store atomic i64 1, ptr %sleeps.at seq_cst, align 8
  br label %listen
listen:
  %offer = load atomic ptr, ptr %job.at seq_cst, align 8
  %quiet = icmp eq ptr %offer, null
  br i1 %quiet, label %sleep, label %get.up
sleep:
  call i32 @pthread_cond_wait(ptr %wakeup, ptr %mutex)
  br label %listen
get.up:
  store atomic i64 0, ptr %sleeps.at seq_cst, align 8
  call i32 @pthread_mutex_unlock(ptr %mutex)
  br label %idle
read:
  %is.dismissed = icmp eq ptr %job, %worker
  br i1 %is.dismissed, label %end, label %run
end:
  ret ptr null
run:
  %thread = load i64, ptr %thread.at
  call void @work(ptr %job, i64 %thread)
  store atomic ptr null, ptr %job.at release, align 8
  br label %idle
}

define internal i1 @claim(ptr %worker, i64 %idle) nounwind {
entry:
  %mask = alloca [16 x i64]
  %claimed = or i64 %idle, 1
  %owner = load atomic i64, ptr %worker monotonic, align 8
  %is.busy = icmp eq i64 %owner, %claimed
  br i1 %is.busy, label %no, label %try
try:
  %outcome = cmpxchg ptr %worker, i64 %owner, i64 %claimed acquire monotonic
  %won = extractvalue { i64, i1 } %outcome, 1
  br i1 %won, label %mine, label %no
mine:
  %is.running = icmp eq i64 %owner, %idle
  br i1 %is.running, label %yes, label %start
start:
  %job.at = getelementptr %Worker, ptr %worker, i64 0, i32 1
  %sleeps.at = getelementptr %Worker, ptr %worker, i64 0, i32 3
  %handle = getelementptr %Worker, ptr %worker, i64 0, i32 4
  %mutex = getelementptr %Worker, ptr %worker, i64 0, i32 5
  %wakeup = getelementptr %Worker, ptr %worker, i64 0, i32 6
  store ptr null, ptr %job.at
  store i64 0, ptr %sleeps.at
  call i32 @pthread_mutex_init(ptr %mutex, ptr null)
  call i32 @pthread_cond_init(ptr %wakeup, ptr null)
  ; The worker inherits this mask, and so never takes a signal that one of the program's own threads waits for.
  call i32 @pthread_sigmask(i32 $SET_MASK, ptr @not.faults, ptr %mask)
  %error = call i32 @pthread_create(ptr %handle, ptr null, ptr @serve, ptr %worker)
  call i32 @pthread_sigmask(i32 $SET_MASK, ptr %mask, ptr null)
  %started = icmp eq i32 %error, 0
  br i1 %started, label %yes, label %give.up
give.up:
  store atomic i64 0, ptr %worker release, align 8
  br label %no
yes:
  ret i1 true
no:
  ret i1 false
}

define internal void @hand.over(ptr %worker, ptr %job, i64 %thread) nounwind {
  %job.at = getelementptr %Worker, ptr %worker, i64 0, i32 1
  %thread.at = getelementptr %Worker, ptr %worker, i64 0, i32 2
  %sleeps.at = getelementptr %Worker, ptr %worker, i64 0, i32 3
  store i64 %thread, ptr %thread.at
  store atomic ptr %job, ptr %job.at seq_cst, align 8
  %sleeps = load atomic i64, ptr %sleeps.at seq_cst, align 8
  %is.awake = icmp eq i64 %sleeps, 0
  br i1 %is.awake, label %done, label %wake
wake:
  %mutex = getelementptr %Worker, ptr %worker, i64 0, i32 5
  %wakeup = getelementptr %Worker, ptr %worker, i64 0, i32 6
  call i32 @pthread_mutex_lock(ptr %mutex)
  call i32 @pthread_mutex_unlock(ptr %mutex)
  call i32 @pthread_cond_signal(ptr %wakeup)
  br label %done
done:
  ret void
}

; The job lives on the caller's stack, so the caller waits until the worker has let go of it.
define internal void @release(ptr %worker, i64 %idle) nounwind {
entry:
  %job.at = getelementptr %Worker, ptr %worker, i64 0, i32 1
  br label %look
look:
  %turn = phi i64 [0, %entry], [%next, %wait]
  %job = load atomic ptr, ptr %job.at acquire, align 8
  %is.free = icmp eq ptr %job, null
  br i1 %is.free, label %done, label %wait
wait:
  call void @relax(i64 %turn)
  %next = add i64 %turn, 1
  br label %look
done:
  store atomic i64 %idle, ptr %worker release, align 8
  ret void
}

; Enters a team into `at.work`, and returns its size: what is free of `room`, at most `threads`, and at least 1.
define internal i64 @reserve(i64 %pid, i64 %threads, i64 %room) nounwind {
entry:
  %nobody = shl i64 %pid, 32
  br label %try
try:
  %seen = load atomic i64, ptr @at.work monotonic, align 8
  %process = lshr i64 %seen, 32
  %is.ours = icmp eq i64 %process, %pid
  %before = select i1 %is.ours, i64 %seen, i64 %nobody
  %taken = sub i64 %before, %nobody
  %free = sub i64 %room, %taken
  %offered = call i64 @llvm.smin.i64(i64 %free, i64 %threads)
  %size = call i64 @llvm.smax.i64(i64 %offered, i64 1)
  %after = add i64 %before, %size
  %outcome = cmpxchg ptr @at.work, i64 %seen, i64 %after monotonic monotonic
  %won = extractvalue { i64, i1 } %outcome, 1
  br i1 %won, label %done, label %try
done:
  ret i64 %size
}

; Returns 0, or the number of the step that failed in the high half and its status in the low half.
; After a pause, the high half has the number of the next step, and the low half is 0.
; The nanoseconds that each step takes are added to its place in `times`.
define i64 @tuneline_run(ptr %steps, ptr %slots, ptr %scratch, i64 %threads, ptr %times) nounwind {
  %outcome = call i64 @tuneline_resume(ptr %steps, ptr %slots, ptr %scratch, i64 %threads, ptr %times, i64 0, i64 0)
  ret i64 %outcome
}

; The same from the step `first` on. Unless `most` is 0, it pauses after so many.
define i64 @tuneline_resume(ptr %steps, ptr %slots, ptr %scratch, i64 %threads, ptr %times, i64 %first, i64 %most) nounwind {
entry:
  %job = alloca %Job, align 128
  %members = alloca ptr, i64 $WORKERS
  %alone = icmp ule i64 %threads, 1
  br i1 %alone, label %describe, label %identify
identify:
  %pid = call i32 @getpid()
  %pid.wide = zext i32 %pid to i64
  %idle.word = shl i64 %pid.wide, 1
  %cores = load i64, ptr @tuneline_cores
  %room = call i64 @llvm.smax.i64(i64 %threads, i64 %cores)
  %size = call i64 @reserve(i64 %pid.wide, i64 %threads, i64 %room)
  %wanted = sub i64 %size, 1
  %spare = sub i64 %room, 1
  %candidates = call i64 @llvm.smin.i64(i64 %spare, i64 $WORKERS)
  %is.crowded = icmp eq i64 %wanted, 0
  br i1 %is.crowded, label %describe, label %recruit
recruit:
  %candidate = phi i64 [0, %identify], [%candidate.next, %recruit]
  %found = phi i64 [0, %identify], [%found.next, %recruit]
  %worker = getelementptr %Worker, ptr @workers, i64 %candidate
  %member.at = getelementptr ptr, ptr %members, i64 %found
  store ptr %worker, ptr %member.at
  %joined = call i1 @claim(ptr %worker, i64 %idle.word)
  %gain = zext i1 %joined to i64
  %found.next = add i64 %found, %gain
  %candidate.next = add i64 %candidate, 1
  %wants.more = icmp ult i64 %found.next, %wanted
  %has.more = icmp ult i64 %candidate.next, %candidates
  %goes.on = and i1 %wants.more, %has.more
  br i1 %goes.on, label %recruit, label %describe
describe:
  %helpers = phi i64 [0, %entry], [0, %identify], [%found.next, %recruit]
  %idle = phi i64 [0, %entry], [0, %identify], [%idle.word, %recruit]
  %reserved = phi i64 [0, %entry], [%size, %identify], [%size, %recruit]
  %team = add i64 %helpers, 1
  %slots.at = getelementptr %Job, ptr %job, i64 0, i32 1
  %scratch.at = getelementptr %Job, ptr %job, i64 0, i32 2
  %times.at = getelementptr %Job, ptr %job, i64 0, i32 3
  %team.at = getelementptr %Job, ptr %job, i64 0, i32 4
  %failure.at = getelementptr %Job, ptr %job, i64 0, i32 5
  %time.at = getelementptr %Job, ptr %job, i64 0, i32 6
  %last.at = getelementptr %Job, ptr %job, i64 0, i32 7
  %start.at = getelementptr %Job, ptr %job, i64 0, i32 8
  %arrivals.at = getelementptr %Job, ptr %job, i64 0, i32 10
  %time = call i64 @pause.time()
  store ptr %steps, ptr %job
  store ptr %slots, ptr %slots.at
  store ptr %scratch, ptr %scratch.at
  store ptr %times, ptr %times.at
  store i64 %team, ptr %team.at
  store i64 0, ptr %failure.at
  store i64 %time, ptr %time.at
  store i64 %most, ptr %last.at
  store i64 %first, ptr %start.at
  store i64 0, ptr %arrivals.at
  br label %starting
starting:
  %started = phi i64 [0, %describe], [%thread, %start]
  %all.started = icmp eq i64 %started, %helpers
  br i1 %all.started, label %run, label %start
start:
  %starter.at = getelementptr ptr, ptr %members, i64 %started
  %starter = load ptr, ptr %starter.at
  %thread = add i64 %started, 1
  call void @hand.over(ptr %starter, ptr %job, i64 %thread)
  br label %starting
run:
  %mode = call i64 @enter_float_mode()
  call void @work(ptr %job, i64 0)
  call void @set_float_mode(i64 %mode)
  br label %ending
ending:
  %ended = phi i64 [0, %run], [%ended.next, %end]
  %all.ended = icmp eq i64 %ended, %helpers
  br i1 %all.ended, label %done, label %end
end:
  %ender.at = getelementptr ptr, ptr %members, i64 %ended
  %ender = load ptr, ptr %ender.at
  call void @release(ptr %ender, i64 %idle)
  %ended.next = add i64 %ended, 1
  br label %ending
done:
  atomicrmw sub ptr @at.work, i64 %reserved monotonic
  %failure = load i64, ptr %failure.at
  ret i64 %failure
}

; Ends every worker that no call has claimed, and waits until it is gone. A later call starts it again.
define void @tuneline_stop() nounwind {
entry:
  %pid = call i32 @getpid()
  %pid.wide = zext i32 %pid to i64
  %idle = shl i64 %pid.wide, 1
  %claimed = or i64 %idle, 1
  br label %try
try:
  %number = phi i64 [0, %entry], [%number.next, %next]
  %worker = getelementptr %Worker, ptr @workers, i64 %number
  %outcome = cmpxchg ptr %worker, i64 %idle, i64 %claimed acquire monotonic
  %won = extractvalue { i64, i1 } %outcome, 1
  br i1 %won, label %dismiss, label %next
dismiss:
  %handle.at = getelementptr %Worker, ptr %worker, i64 0, i32 4
  %mutex = getelementptr %Worker, ptr %worker, i64 0, i32 5
  %wakeup = getelementptr %Worker, ptr %worker, i64 0, i32 6
  call void @hand.over(ptr %worker, ptr %worker, i64 0)
  %handle = load i64, ptr %handle.at
  call i32 @pthread_join(i64 %handle, ptr null)
  call i32 @pthread_cond_destroy(ptr %wakeup)
  call i32 @pthread_mutex_destroy(ptr %mutex)
  store atomic i64 0, ptr %worker release, align 8
  br label %next
next:
  %number.next = add i64 %number, 1
  %more = icmp ult i64 %number.next, $WORKERS
  br i1 %more, label %try, label %done
done:
  ret void
}

; How many cores the process may use. All callers together start no more workers than that, unless one asks for more.
@tuneline_cores = global i64 1

; The pthread_t whose calls pause. A loader that leaves it 0, as a C library does, never sees a pause.
@tuneline_pausing_thread = global i64 0
