// Substitution with a triangle that is in threadgroup memory.
#include "dense/teams.metal"

// A thread overwrites a column of its own. With None for the pivots, the diagonal is ones.
template <bool IS_LOWER, class T, int SIZE, class Pivots>
void solve_own_column(Square<T, SIZE> triangle, Pivots pivots, thread Array<T, SIZE>& column, int order) {
    UNROLL for (int count = 0; count < SIZE; count++) {
        int step = IS_LOWER ? count : SIZE - 1 - count;
        if (step >= order) continue;
        if constexpr (!is_same<Pivots, None>()) {
            Pivot<T> pivot = pivots[step];
            column.at[step] = divided(column.at[step], pivot);
        }
        int start = IS_LOWER ? step + 1 : 0, stop = IS_LOWER ? SIZE : step;
        column = less_multiple(column, column.at[step], triangle.column(step), start, stop);
    }
}

template <class T> T divided(T x, None) { return x; }

// Each member has one row's pivot, or None, and right-hand side, and gets that row of the solution.
template <bool IS_LOWER, class T, int SIZE, class OwnPivot>
T solve_one_column(SmallTeam<SIZE> team, Square<T, SIZE> triangle, OwnPivot pivot, T side, int order) {
    for (int count = 0; count < order; count++) {
        int step = IS_LOWER ? count : order - 1 - count;
        T entry = triangle.at(team.member, step), found = team.broadcast(divided(side, pivot), step);
        if (IS_LOWER ? team.member > step : team.member < step) side = multiply_add(-entry, found, side);
    }
    return divided(side, pivot);
}
