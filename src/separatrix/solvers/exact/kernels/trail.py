"""The trail: an explicit stack of fixed cases, which replaces recursion."""

from separatrix.solvers.exact.kernels.pricing import append_entry, clear_entry
from separatrix.solvers.exact.kernels.state import (
    FIXED_CORRECT,
    FIXED_ERROR,
    FREE,
    IMPLIED_ERROR,
    Case,
    SearchTree,
)
from separatrix.solvers.jit import inline_step, step


@inline_step
def get_constraint(case: Case) -> tuple[float, float]:
    """Return (sign, margin) of the case's constraint, sign * score >= margin."""
    return (-1.0, case.strict_margin) if case.status == FIXED_ERROR else (1.0, case.margin)


@inline_step
def fix_case(tree: SearchTree, case_index: int, status: int) -> None:
    """Fix a free case. FIXED_ERROR branches: it leaves the opposite branch open."""
    state, case = tree.state[0], tree.cases[case_index]
    entry = tree.trail[state.trail_length]
    entry.case_index, entry.has_open_branch = case_index, status == FIXED_ERROR
    entry.fixed_count, entry.depth = state.fixed_count, state.depth
    entry.fixed_loss = state.fixed_loss
    state.trail_length += 1
    state.error_depth += status == FIXED_ERROR
    case.status = status
    if status != FIXED_CORRECT:
        state.fixed_loss += case.weight
    if status != IMPLIED_ERROR:
        sign, margin = get_constraint(case)
        append_entry(tree.fixed_table, state.fixed_count, tree.rows, case_index, sign, margin)
        state.fixed_count += 1


@step
def backtrack(tree: SearchTree) -> bool:
    """Move to the deepest open branch. Return False if there is none."""
    state = tree.state[0]
    while state.trail_length > 0:
        state.trail_length -= 1
        entry = tree.trail[state.trail_length]
        state.error_depth -= tree.cases[entry.case_index].status == FIXED_ERROR
        tree.cases[entry.case_index].status = FREE
        while state.fixed_count > entry.fixed_count:
            state.fixed_count -= 1
            clear_entry(tree.fixed_table, state.fixed_count)
        if entry.has_open_branch:
            state.fixed_loss, state.depth = entry.fixed_loss, entry.depth
            fix_case(tree, entry.case_index, FIXED_CORRECT)
            return True
    return False
