/* The host's part in running code with control, as in stages/run/control.py. It is a part of runtime.c. */

static void release_block(struct block block) {
  if (block.bytes) release(block.start, block.bytes + SLACK);
}

static void release_blocks(struct arena *arena) {
  for (size_t at = 0; at < MOST_BLOCKS; at++) release_block(arena->blocks[at]);
  memset(arena->blocks, 0, sizeof arena->blocks);
}

static size_t held_bytes(const struct arena *arena) {
  size_t bytes = arena->bytes;
  for (size_t at = 0; at < MOST_BLOCKS; at++) bytes += arena->blocks[at].bytes;
  return bytes;
}

/* Tells the routines where the blocks are. */
static void show_blocks(struct arena *arena, const struct control *control) {
  for (size_t at = 0; at < control->blocks; at++) {
    struct block block = arena->blocks[at];
    arena->slots[control->block_slots[at]] = block.bytes ? block.start : arena->start;
    arena->state[control->sizes + CAPACITIES + at] = (int64_t)block.bytes;
  }
}

/* What a block holds is kept. It gets room to spare, which costs nothing until it is used. */
static int grow_block(struct block *block, size_t bytes) {
  size_t roomy = bytes + bytes / (block->bytes ? 2 : 4);
  char *start = allocate(roomy + SLACK);
  if (!start && !(start = allocate((roomy = bytes) + SLACK))) return 0;
  memcpy(start, block->start, block->bytes);
  release_block(*block);
  *block = (struct block){start, roomy};
  return 1;
}

/* The system grants more memory than it has, so the whole is checked before any of it is asked for. */
static int grow_blocks(const net_model *model, struct arena *arena, const struct control *control) {
  int64_t *capacities = arena->state + control->sizes + CAPACITIES, *wanted = capacities + control->blocks;
  size_t needed = held_bytes(arena);
  for (size_t at = 0; at < control->blocks; at++) {
    arena->blocks[at] = (struct block){arena->slots[control->block_slots[at]], capacities[at]}; /* loops swap them */
    if (wanted[at] > capacities[at]) needed += wanted[at];
  }
  if (needed > model->memory) return 0;
  for (size_t at = 0; at < control->blocks; at++) {
    if (wanted[at] > capacities[at] && !grow_block(&arena->blocks[at], wanted[at])) return 0;
    wanted[at] = 0;
  }
  show_blocks(arena, control);
  return 1;
}

static void start_state(net_model *model, struct arena *arena, struct call *call) {
  const struct control *control = call->code->control;
  const int64_t *sizes = address_of(arena, call, control->state_slot); /* which only code for open sizes has */
  int64_t *head = arena->state + control->sizes;
  memset(arena->state, 0, sizeof arena->state);
  for (size_t at = 0; sizes && at + 1 < MOST_EXTENTS; at++) arena->state[at] = sizes[at];
  head[THREADS] = model->threads;
  head[SEED] = (int64_t)(HAS_SEED ? GIVEN_SEED : fresh_seed());
  head[CALL] = __atomic_fetch_add(&model->calls, 1, __ATOMIC_RELAXED);
  arena->slots[control->state_slot] = arena->state;
  arena->slots[control->table_slot] = arena->slots;
  show_blocks(arena, control);
}

/* Copies the outputs whose sizes data has decided. */
static net_status collect(const net_model *model, const struct arena *arena, const struct call *call,
                          net_result *results, const char **message) {
  size_t needed = held_bytes(arena);
  for (int at = 0; at < NET_OUTPUTS; at++) {
    const struct operand *each = &call->code->operands[NET_INPUTS + at];
    if (!each->words) continue;
    net_shape shape = shape_of(call, at, arena->state);
    if (shape.bytes && (needed += shape.bytes) > model->memory) return answer(NET_OUT_OF_MEMORY, TOO_LARGE, message);
    if (provide(&results[at], shape, message) != NET_OK) return NET_OUT_OF_MEMORY;
    if (shape.bytes) memcpy(results[at].data, arena->slots[each->source], shape.bytes);
  }
  return NET_OK;
}

/* A run that lacks memory gives back what its blocks hold, which may be nearly all that there is. */
static net_status run_controlled(net_model *model, struct arena *arena, struct call *call, int threads,
                                 net_result *results, const char **message) {
  const struct code *code = call->code;
  const struct control *control = code->control;
  uint64_t failure = 0;
  start_state(model, arena, call);
  do {
    void *scratch = arena->slots[control->block_slots[0]];
    failure = control->resume(code->steps, arena->slots, scratch, threads, NULL, (int64_t)(failure >> 32), 0);
  } while ((uint32_t)failure == GROW && control->is_routine[failure >> 32] && grow_blocks(model, arena, control));
  net_status status = outcome(code, failure, message);
  if (status == NET_OK) status = collect(model, arena, call, results, message);
  if (status == NET_OUT_OF_MEMORY) release_blocks(arena);
  return status;
}
