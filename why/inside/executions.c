/* Without CUPTI's counts, an instruction is taken to run as often as the accesses, barriers and
 * calls in its basic block, or else as those around it in its loop. */
#include "sample.h"

#include "occupancy.h"

#include <math.h>

why_operation why_operation_of(const why_instruction *instruction) {
    switch (instruction->record.opcode & 0x1ff) {
    case 0x020: /* FMUL */
    case 0x021: /* FADD */
    case 0x023: /* FFMA */
        return WHY_OP_F32;
    case 0x028: /* DMUL */
    case 0x029: /* DADD */
    case 0x02a: /* DSETP */
    case 0x02b: /* DFMA */
        return WHY_OP_F64;
    case 0x110: /* F2F, to or from f64 */
        return WHY_OP_CONVERT_F64;
    case 0x104: /* F2F */
    case 0x105: /* F2I */
    case 0x106: /* I2F */
    case 0x107: /* FRND */
    case 0x108: /* MUFU */
    case 0x111: /* F2I, I2F and FRND of 64 bits */
    case 0x112:
    case 0x113:
        return WHY_OP_SPECIAL;
    case 0x184: /* LDS */
    case 0x188: /* STS */
    case 0x18c: /* ATOMS */
    case 0x18d: /* ATOMS.CAS */
        return WHY_OP_SHARED;
    case 0x11d: /* BAR */
    case 0x181: /* LDG */
    case 0x186: /* STG */
    case 0x18e: /* RED */
    case 0x1a3: /* ATOMG of floats */
    case 0x1a6: /* REDG */
    case 0x1a8: /* ATOMG */
        return WHY_OP_MEMORY;
    case 0x189: /* SHFL */
        return WHY_OP_SHUFFLE;
    case 0x144: /* CALL.REL */
        return WHY_OP_CALL;
    case 0x147: /* BRA */
    case 0x149: /* BRX */
        return WHY_OP_BRANCH;
    case 0x14d: /* EXIT */
    case 0x150: /* RET */
        return WHY_OP_LEAVE;
    case 0x037: /* IMMA */
    case 0x03c: /* HMMA */
    case 0x03f: /* DMMA */
    case 0x1f0: /* HGMMA */
    case 0x1b4: /* UTMALDG */
    case 0x1b5: /* UTMASTG */
    case 0x1ba: /* UBLKCP */
    case 0x160: /* TEX */
    case 0x161:
    case 0x166: /* TLD */
        return WHY_OP_UNMODELLED;
    default:
        return WHY_OP_OTHER;
    }
}

/* What the flow of control shows about one instruction. */
typedef struct node {
    bool begins_block;
    uint32_t loop;   /* The branch that closes its innermost loop, or 0. */
    uint32_t outer;  /* Of such a branch: the loop around its own. */
    uint32_t caller; /* From 1, of a subroutine's first instruction: its busiest call. */
    /* Of a loop's branch: the busiest instruction that was seen in it, from 1. */
    uint32_t witness;
} node;

typedef struct flow {
    why_instruction *code;
    uint32_t count;
    node *nodes;
    bool sees_shared;
} flow;

/* Whether the patches would have seen it run. */
static bool is_visible(const flow *f, uint32_t i) {
    const why_operation operation = why_operation_of(&f->code[i]);
    return f->code[i].accesses.requests || (operation == WHY_OP_SHARED && f->sees_shared) ||
           (operation >= WHY_OP_MEMORY && operation <= WHY_OP_CALL);
}

static uint32_t target_of(const flow *f, uint32_t i) {
    const uint32_t target = f->code[i].record.target / WHY_INSTRUCTION_BYTES;
    return target < f->count ? target : 0;
}

static void keep_busier(const flow *f, uint32_t *busiest, uint32_t i) {
    if (!*busiest || f->code[i].accesses.requests > f->code[*busiest - 1].accesses.requests)
        *busiest = i + 1;
}

/* A loop is the span of a backward branch. */
static void trace_flow(const flow *f) {
    for (uint32_t i = f->count, loop = 0; i--;) {
        const why_operation operation = why_operation_of(&f->code[i]);
        const uint32_t target = target_of(f, i);
        while (loop && target_of(f, loop) > i)
            loop = f->nodes[loop].outer;
        if (operation == WHY_OP_BRANCH && target && target < i) {
            f->nodes[i].outer = loop;
            loop = i;
        }
        f->nodes[i].loop = loop;
        if (loop && is_visible(f, i))
            keep_busier(f, &f->nodes[loop].witness, i);
        if (operation == WHY_OP_CALL && target)
            keep_busier(f, &f->nodes[target].caller, i);
        if (operation == WHY_OP_BRANCH || operation == WHY_OP_LEAVE)
            f->nodes[i + 1].begins_block = true;
        f->nodes[target].begins_block = true;
    }
}

typedef struct executions {
    double warps, lanes;
} executions;

static executions seen_at(const why_instruction *each) {
    return (executions){(double)each->accesses.requests, (double)each->accesses.lanes};
}

/* Code ends with a branch to itself and some NOPs, which never run. */
static bool is_padding(const flow *f, uint32_t i) {
    return i > 1 && (target_of(f, i) == i || target_of(f, i - 1) == i - 1) && !f->nodes[i].caller;
}

/* Subroutines follow the kernel's own code, and `entry` is how often the present one began. */
static void estimate_executions(const flow *f, executions entry) {
    for (uint32_t i = 0; i < f->count; i++) {
        why_instruction *callee = &f->code[target_of(f, i)];
        if (why_operation_of(&f->code[i]) == WHY_OP_CALL && callee != f->code) {
            callee->warps += seen_at(&f->code[i]).warps;
            callee->lanes += seen_at(&f->code[i]).lanes;
        }
    }
    for (uint32_t first = 0, end = 0; first < f->count; first = end) {
        if (f->nodes[first].caller)
            entry = (executions){f->code[first].warps, f->code[first].lanes};
        uint32_t witness = 0;
        do {
            if (is_visible(f, end))
                keep_busier(f, &witness, end);
        } while (++end < f->count && !f->nodes[end].begins_block);
        const uint32_t loop = f->nodes[first].loop, outer = f->nodes[loop].outer;
        const bool is_guess = !witness, is_blind = is_guess && loop && !f->nodes[loop].witness;
        if (is_guess && loop)
            witness = f->nodes[is_blind ? outer : loop].witness;
        executions each = witness ? seen_at(&f->code[witness - 1]) : entry;
        if (is_padding(f, first))
            each = (executions){0};
        for (uint32_t i = first; i < end; i++) {
            f->code[i].warps = each.warps;
            f->code[i].lanes = each.lanes;
            f->code[i].is_guess = is_guess;
            f->code[i].is_in_blind_loop = is_blind;
        }
    }
}

/* The compiler's own subroutines, such as pow's, have no lines of their own. */
static void place_subroutines(const flow *f) {
    const why_instruction *caller = NULL;
    uint32_t routine = 0;
    for (why_instruction *each = f->code; each < f->code + f->count; each++) {
        if (each->record.routine) {
            const uint32_t number = f->nodes[each - f->code].caller;
            caller = number && each->is_in_library_routine ? &f->code[number - 1] : NULL;
            routine = each->record.routine;
        }
        each->record.routine = routine;
        each->is_in_library_routine = caller != NULL;
        if (caller) {
            each->record.file = caller->record.file;
            each->record.line = caller->record.line;
            each->record.file_bytes = caller->record.file_bytes;
        }
    }
}

/* A stretch of instructions that few lanes run is serial if they are always the same ones, and long
 * enough to be more than a reduction's last step. Otherwise it is a matter of divergence. */
static void judge_stretch(const why_sample *sample, why_instruction *first, why_instruction *end) {
    enum { LEAST_INSTRUCTIONS = 64 };
    uint32_t lane_mask = 0, warp_mask = 0;
    double warps = 0, entries = INFINITY, requests = 0, edge_requests = 0;
    for (const why_instruction *each = first; each < end; each++) {
        lane_mask |= each->accesses.lane_mask;
        warp_mask |= each->accesses.warp_mask;
        requests += (double)each->accesses.requests;
        edge_requests += (double)each->accesses.edge_requests;
        warps += each->warps;
        entries = each->warps ? fmin(entries, each->warps) : entries;
    }
    const int busy_warps = TAB_MAX(__builtin_popcount(warp_mask), 1);
    const bool is_one_warp = lane_mask ? busy_warps == 1 : entries <= 1.5 * sample->blocks;
    const double edge_share = why_ratio(edge_requests, requests);
    if (__builtin_popcount(lane_mask) > (is_one_warp ? 8 : 1) || (!is_one_warp && !lane_mask) ||
        fmax(warps / sample->blocks / busy_warps, warps * edge_share / 2) < LEAST_INSTRUCTIONS)
        return;
    for (why_instruction *each = first; each < end; each++) {
        each->serial_warps = busy_warps;
        each->edge_share = fmin(edge_share, 1);
    }
}

static void find_serial_sections(const why_sample *sample, const flow *f) {
    const double few_lanes = 8.5;
    for (why_instruction *first = f->code, *last = first + f->count, *end; first < last;
         first = end + (end < last)) {
        for (end = first; end < last && end->lanes <= few_lanes * end->warps;)
            end++;
        judge_stretch(sample, first, end);
    }
}

/* Basic blocks that are a good part f64, or that lie in a loop of compare-and-swap. */
static void mark_blocks(const flow *f) {
    enum { SHARED_SWAP = 0x18d };
    for (uint32_t first = 0, end = 0; first < f->count; first = end) {
        uint32_t doubles = 0;
        bool swaps = false;
        do {
            const why_operation operation = why_operation_of(&f->code[end]);
            doubles += operation == WHY_OP_F64 || operation == WHY_OP_CONVERT_F64;
            swaps |= (f->code[end].record.opcode & 0x1ff) == SHARED_SWAP && f->nodes[end].loop;
        } while (++end < f->count && !f->nodes[end].begins_block);
        for (uint32_t i = first; i < end; i++) {
            f->code[i].is_beside_f64 = 8 * doubles >= end - first && !is_visible(f, i);
            f->code[i].is_retrying = swaps;
        }
    }
}

bool why_complete_executions(why_sample *sample) {
    const uint32_t count = (uint32_t)WHY_LENGTH(sample->code, why_instruction);
    const flow f = {WHY_AT(sample->code, why_instruction, 0), count,
                    calloc(count + 1, sizeof(node)),
                    !(sample->record.flags & WHY_SAMPLE_GLOBAL_ONLY)};
    if (!f.nodes)
        return false;
    trace_flow(&f);
    if (!sample->counting_process)
        estimate_executions(&f, (executions){sample->blocks * ceil(sample->threads / WHY_WARP),
                                             sample->blocks * sample->threads});
    place_subroutines(&f);
    mark_blocks(&f);
    if (sample->threads >= WHY_WARP)
        find_serial_sections(sample, &f);
    free(f.nodes);
    return true;
}
